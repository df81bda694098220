# The simulator's battles with and without their entity layout.
algorithms:
  - mact
  - {config: mact, use_entity_layout: False}
environments:
  - {config: sc2sim, env_args.map_name: [2s3z, 8m, 3s_vs_3z]}
overrides:
  t_max: 50000
  test_interval: 5000
  test_nepisode: 100
seeds: [11, 12, 13]
