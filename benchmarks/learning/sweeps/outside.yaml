# Six tasks that others wrote. It needs the mpe, smax and mamujoco extras, and pettingzoo[sisl].
algorithms:
  - mact
  - {config: mappo_entity, test_nepisode: 104}  # or else 100 is rounded down to 96
  - {config: mappo_tuned, test_nepisode: 104}
  - qmix_tuned
environments:
  - {config: gymma, env_args.key: pz-mpe-simple-spread-v3, env_args.time_limit: 25}
  - {config: gymma, env_args.key: pz-mpe-simple-speaker-listener-v4, env_args.time_limit: 25}
  - {config: gymma, env_args.key: "lbforaging:Foraging-8x8-2p-2f-coop-v3"}
  - {config: smax, env_args.map_name: smacv2_5_units}
  # Episodes are long here, so the baselines' batches hold fewer, and QMIX updates more after each.
  - config: pettingzoo
    env_args.key: "pettingzoo.sisl.pursuit_v6:env"
    env_args.entities: False
    test_interval: 10000
    test_nepisode: 8  # a test of 100 costs as many steps as the whole run: see stored_sweep.py
    algorithms:
      - mact
      - {config: mappo_entity, batch_size_run: 2}
      - {config: mappo_tuned, batch_size_run: 2, runner: episode}
      - {config: qmix_tuned, batch_size: 2, updates_per_iteration: 32}
  - config: pettingzoo
    env_args.key: "gymnasium_robotics.envs.multiagent_mujoco.mamujoco_v1:parallel_env"
    env_args.scenario: HalfCheetah
    env_args.agent_conf: 2x3
    test_interval: 12500
    algorithms:
      - mact
      - {config: mappo_entity, batch_size_run: 2}
      - {config: mappo_tuned, batch_size_run: 2, runner: episode}
overrides:
  t_max: 50000
  test_interval: 5000
  test_nepisode: 100
seeds: [11, 12, 13]
