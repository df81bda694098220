# SMAC's hard maps, in about a tenth of the steps that model-free methods need.
algorithms:
  - mact
  - {config: mappo_entity, test_nepisode: 104}  # or else 100 is rounded down to 96
  - {config: mappo_tuned, test_nepisode: 104}
  - qmix_tuned
environments:
  - {config: sc2sim, env_args.map_name: [5m_vs_6m, 8m_vs_9m], t_max: 100000, test_interval: 10000}
  - {config: sc2sim, env_args.map_name: [MMM2, corridor, 6h_vs_8z, 3s5z_vs_3s6z]}
overrides:
  t_max: 200000
  test_interval: 20000
  test_nepisode: 100
seeds: [11, 12, 13]
