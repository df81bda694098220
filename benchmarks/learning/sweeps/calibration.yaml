# The original pymarl's QMIX, to set beside its published runs on the real game.
algorithms:
  - {config: atm_qmix, agent: rnn}
environments:
  - {config: sc2sim, env_args.map_name: [8m, 2s3z], t_max: 500000}
  - {config: sc2sim, env_args.map_name: 2s_vs_1sc, t_max: 1100000}
overrides:
  env_args.state_last_action: true  # pymarl's environment file differs from EPyMARL's in this
seeds: [1, 2, 3]
