# The MACT paper's Figure 3c, and two controls. For a CPU, add: with config=mact
algorithms:
  - {config: mact_paper, cpc_mode: [per_agent, team]}
  - {config: mact_paper, cpc_coef: 0}
  - {config: mact_paper, K_cpc: 1}
environments:
  - {config: sc2, env_args.map_name: 8m}
overrides:
  local_results_path: results/ablation_conditioning
seeds: [1, 2, 3, 4]
