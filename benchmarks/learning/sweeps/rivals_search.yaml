# The same four candidates for each world model at a CPU's size. marie_small shares
# mact_paper_small's, since the two must differ only as marie and mact_paper do.
algorithms: [mact_paper_small, mamba_small, matwm_small]
environments:
  - {config: sc2sim, env_args.map_name: 3m}
overrides:
  entropy_coef: [0.003, 0.03]
  actor_lr: [0.0003, 0.001]
  t_max: 20000
  test_interval: 4000
  test_nepisode: 100
seeds: [101]
