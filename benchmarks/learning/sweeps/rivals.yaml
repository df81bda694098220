# Every method of the MACT paper's table, at a CPU's size. `mact` shares runs with layouts.yaml.
algorithms:
  - mact
  - {config: mact, use_entity_layout: False}
  - mact_paper_small
  - marie_small
  - mamba_small
  - matwm_small
  - mbvd
environments:
  - {config: sc2sim, env_args.map_name: [3m, 8m, 2s3z]}
overrides:
  t_max: 50000
  test_interval: 5000
  test_nepisode: 100
seeds: [11, 12, 13]
