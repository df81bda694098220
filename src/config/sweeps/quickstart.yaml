# MACT beside QMIX and MAPPO on one small battle. It takes under 15 minutes on two cores.
algorithms: [mact, qmix_tuned, mappo_tuned]
environments:
  - config: sc2sim
    env_args.map_name: 3m
overrides:
  t_max: 10000
  test_interval: 1000
  local_results_path: results/quickstart
seeds: [1, 2, 3]
