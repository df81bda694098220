# The ATM paper's tasks, with ATM beside its GRU control. Each run takes millions of steps.
environments:
  - config: sc2
    env_args.map_name: [4m_vs_5m, 5m_vs_6m, 6h_vs_8z, corridor]
    env_args.state_last_action: True
    algorithms: [atm_qmix]
  - config: sc2
    env_args.map_name: [4m_vs_5m, 5m_vs_6m]
    env_args.state_last_action: True
    algorithms: [atm_vdn, atm_iql]
  - config: gymma
    env_args.key:
      - lbforaging:Foraging-7s-15x15-3p-5f-v3
      - lbforaging:Foraging-7s-15x15-4p-5f-v3
      - lbforaging:Foraging-7s-15x15-4p-6f-v3
    algorithms: [atm_mappo, atm_maa2c]
overrides:
  agent: [atm, rnn]
  local_results_path: results/atm
seeds: [1, 2, 3, 4, 5, 6]
