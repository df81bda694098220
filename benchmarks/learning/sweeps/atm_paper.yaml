# ATM's claim: under VDN on 5m_vs_6m, with its appendix's settings, it beats the GRU.
algorithms:
  - atm_vdn
  - {config: atm_vdn, agent: rnn}
environments:
  - {config: sc2sim, env_args.map_name: 5m_vs_6m}
overrides:
  env_args.state_last_action: true  # as in pymarl
  t_max: 2000000
  test_interval: 50000
  test_nepisode: 100
seeds: [11, 12, 13]
