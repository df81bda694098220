# Short runs of a battle with no layout.
algorithms: [mact]
environments:
  - {config: sc2sim, env_args.map_name: 3s_vs_3z, use_entity_layout: False}
overrides:
  t_max: 12500
  test_interval: 2500
  test_nepisode: 100
seeds: [111, 112, 113]
