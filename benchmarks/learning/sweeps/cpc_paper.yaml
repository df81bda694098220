# The paper's claim: AC-CPC in the paper's own design, on the map where its gain is largest.
algorithms:
  - mact_paper_small
  - {config: mact_paper_small, cpc_coef: 0}
environments:
  - {config: sc2sim, env_args.map_name: 8m}
overrides:
  t_max: 50000
  test_interval: 5000
  test_nepisode: 100
seeds: [11, 12, 13, 14, 15]
