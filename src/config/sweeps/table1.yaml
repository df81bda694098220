# The protocol of the MACT paper's Table 1, on StarCraft II if it is installed.
algorithms: [mact, qmix_tuned, mappo_tuned]
environments:
  - config: sc2
    env_args.map_name:
      [2m_vs_1z, 2s_vs_1sc, 2s3z, 3m, 3s_vs_3z, 3s_vs_4z, 8m, MMM, so_many_baneling]
  - config: sc2
    env_args.map_name: 3s_vs_5z
    t_max: 200000
overrides:
  t_max: 50000
  test_interval: 1000
  test_nepisode: 30
  local_results_path: results/table1
seeds: [1, 2, 3, 4]
