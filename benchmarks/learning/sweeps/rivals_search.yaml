# The candidates for each world model at a CPU's size, in the order tried, as departures from the
# one that ships. marie_small follows mact_paper_small, since it may differ only as marie does.
algorithms:
  - config: mact_paper_small
    t_max: 20000
    tokenizer_updates: 30
    tokenizer_lr: 0.001
    codebook_decay: 0.8
    transformer_layers: 2
    world_model_updates: 16
    world_model_lr: 0.002
    n_rollouts: 56
    ppo_epochs: 5
  - {config: mact_paper_small, t_max: 20000, n_rollouts: 56, ppo_epochs: 5}
  - mact_paper_small
  - {config: mact_paper_small, actor_lr: 0.0004}
  - config: mact_paper_small
    codebook_size: 256
    transformer_layers: 2
    world_model_updates: 40
    world_model_lr: 0.002
  - {config: mact_paper_small, policy_updates: 5}
  - {config: mact_paper_small, codebook_size: 512}
  - {config: mact_paper_small, entropy_coef: 0.1}
  - {config: mact_paper_small, n_tokens: 15, horizon: 4, K_cpc: 4, n_rollouts: 128}
  # This fits the 45 minutes on 3m alone.
  - config: mact_paper_small
    horizon: 15
    world_model_updates: 40
    world_model_batch_size: 12
    world_model_lr: 0.002
  # These two change the reward's head, so they are diagnoses and not candidates.
  - {config: mact_paper_small, symlog_reward: False}
  - marie_small

  - config: mamba_small
    t_max: 20000
    train_interval: 130
    model_width: 64
    world_model_lr: 0.002
    n_rollouts: 108
    ppo_epochs: 5
    ppo_minibatch_size: 378
  - config: mamba_small
    t_max: 20000
    train_interval: 130
    model_width: 64
    world_model_lr: 0.002
    entropy_coef: 0.01
  - {config: mamba_small, train_interval: 130, model_width: [64, 128]}

  - {config: matwm_small, t_max: 20000, horizon: 8, actor_lr: 0.001, entropy_coef: [0.003, 0.01]}
  - matwm_small
  - {config: matwm_small, model_width: 128, transformer_width: 128}
environments:
  - {config: sc2sim, env_args.map_name: 3m}
overrides:
  test_interval: 4000
  test_nepisode: 100
seeds: [101]
