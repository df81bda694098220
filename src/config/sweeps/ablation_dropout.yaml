# The MACT paper's Figure 3b, and two controls. For a CPU, add: with config=mact
algorithms:
  - {config: mact_paper, cpc_dropout: [0, 0.03, 0.1]}
  - {config: mact_paper, cpc_coef: 0}
  - {config: mact_paper, K_cpc: 1}
environments:
  - {config: sc2, env_args.map_name: 8m}
overrides:
  local_results_path: results/ablation_dropout
seeds: [1, 2, 3, 4]
