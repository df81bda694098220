# The search for the three tuned baselines' settings. The last five keep qmix_tuned's epsilon_anneal_time.
algorithms:
  - config: mappo_entity
    batch_size_run: [4, 8]
    ppo_epochs: [4, 10]
    td_lambda: [0.5, 0.8]
  - config: mappo_tuned
    use_rnn: [True, False]
    hidden_dim: [64, 128]
    gae_lambda: [0.6, 0.9]
  - config: qmix_tuned
    td_lambda: [0.3, 0.6]
    epsilon_anneal_time: [5000, 20000]
    use_rnn: [True, False]
    gamma: 0.99
    target_update_interval_or_tau: 50
  # Those can fall late on simple_spread. The rest try two remedies for overestimated values.
  - config: qmix_tuned
    td_lambda: [0.3, 0.6]
    use_rnn: False
    gamma: 0.9
    target_update_interval_or_tau: 50
  - config: qmix_tuned
    td_lambda: [0.3, 0.6]
    use_rnn: False
    gamma: 0.99
    target_update_interval_or_tau: 200
  - config: qmix_tuned
    td_lambda: 0.3
    use_rnn: True
    gamma: 0.9
    target_update_interval_or_tau: 50
environments:
  - {config: gymma, env_args.key: pz-mpe-simple-spread-v3, env_args.time_limit: 25}
  - {config: sc2sim, env_args.map_name: 2s3z}
overrides:
  t_max: 50000
  test_interval: 10000
  test_nepisode: 96
seeds: [101]
