# Short runs on two kinds of task that the recipe is made for: a rare reward, and no layout.
algorithms: [mact]
environments:
  - {config: gymma, env_args.key: "lbforaging:Foraging-8x8-2p-2f-coop-v3"}
  - {config: sc2sim, env_args.map_name: 3s_vs_3z, use_entity_layout: False}
overrides:
  t_max: 12500
  test_interval: 2500
  test_nepisode: 100
seeds: [111, 112, 113]
