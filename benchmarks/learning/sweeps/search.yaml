# The search for the three tuned baselines' settings. Every searched key is given in every candidate.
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
environments:
  - {config: gymma, env_args.key: pz-mpe-simple-spread-v3, env_args.time_limit: 25}
  - {config: sc2sim, env_args.map_name: 2s3z}
overrides:
  t_max: 50000
  test_interval: 10000
  test_nepisode: 96
seeds: [101]
