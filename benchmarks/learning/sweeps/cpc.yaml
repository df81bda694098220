# Does AC-CPC help? The budgets end while learning is under way, which leaves room for a gain.
algorithms:
  - mact
  - {config: mact, cpc_coef: 0}
environments:
  - {config: gymma, env_args.key: pz-mpe-simple-spread-v3, t_max: 10000}
  - {config: gymma, env_args.key: pz-mpe-simple-speaker-listener-v4, t_max: 15000}
overrides:
  env_args.time_limit: 25
  test_interval: 2500
  test_nepisode: 100
seeds: [11, 12, 13, 14, 15]
