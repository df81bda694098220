# Variants of AC-CPC. The default's runs are the ten-map table's, which `compare` reads at 25,000 steps.
algorithms:
  - {config: mact, t_max: 50000}
  - {config: mact, cpc_coef: 0}
  - {config: mact, K_cpc: 1}
environments:
  - {config: sc2sim, env_args.map_name: [3m, 8m]}
  - {config: sc2sim, env_args.map_name: 8m, algorithms: [{config: mact, cpc_mode: team}]}
overrides:
  t_max: 25000
  test_interval: 2500
  test_nepisode: 100
seeds: [11, 12, 13]
