# MACT as published. Each comment gives the value's source, and docs/paper.md the reasons.
extends: mact # which explains each key
name: mact_paper # names the results folder
banner: MACT at its published size, which is meant for a GPU. # printed first
calibrate_units: False # none in the paper
precision: auto # bfloat16 where it is native
compile_on_cuda: True # needs Triton and a C compiler

test_interval: 1000 # section 4
test_nepisode: 30 # section 4
replay_capacity: 250000 # Table 2
replay_recency: 1 # Algorithm 1
event_share: 0 # Algorithm 1
warmup_steps: 1000 # the authors' code
train_interval: 100 # Table 2
tokenizer_updates: 200 # Table 2
world_model_updates: 200 # Table 2
policy_updates: 4 # Appendix B
settle_after: null # none in the paper

use_entity_layout: False # section 3
relative_positions: False # section 3
n_tokens: 8 # section 3
piece_width: null # section 3
codebook_size: 256 # section 3
code_width: 128 # the authors' code
tokenizer_width: 512 # MARIE's code
codebook_decay: 0.8 # MARIE's code
commitment_coef: 0.25 # assumed
tokenizer_batch_size: 256 # Table 2
tokenizer_lr: 0.0003 # Table 2
tokenizer_grad_clip: 10 # Table 2

world_model: token_transformer # section 3
message_rounds: 1 # only world_model=transformer reads it
skewed_moves: False # likewise
flat_width: null # none in the paper
token_width: 256 # section 3
transformer_width: 256 # section 3
transformer_layers: 10 # the authors' code
transformer_heads: 4 # the authors' code
feed_forward_ratio: 4 # MARIE's code
dropout: 0.1 # the authors' code
perceiver_heads: 1 # equation 3
perceiver_layers: 1 # equation 3
use_ce_for_reward: False # Appendix B
two_hot_limit: 1095 # ample for SMAC's returns of 20
symlog_reward: True # Appendix B
context_steps: 0 # Algorithm 1
token_coef: 1 # equation 7
world_model_batch_size: 30 # Table 2
world_model_lr: 0.0003 # Table 2
world_model_muon_lr: null # Table 2
world_model_grad_clip: 1 # Table 2
weight_decay: 0.01 # Table 2
world_model_averaging: 0 # none in the paper

cpc_coef: 1 # equation 7
K_cpc: 8 # Table 2
lambda_cpc: 0.75 # Table 2
cpc_dropout: 0.03 # Table 2
cpc_mode: per_agent # Table 2
detach_keys: False # assumed
cpc_width: 512 # Table 2
cpc_candidates: null # Table 2

actor_input: obs # Algorithm 1
stacked_observations: 5 # Table 2
use_recall: False # Table 2
policy_width: 256 # the authors' code
horizon: 15 # Appendix B
n_rollouts: 600 # Table 2; which teams get 600 is assumed
gamma: 0.99 # Table 2
td_lambda: 0.95 # Table 2
ppo_epochs: 5 # Table 2
ppo_minibatches: 4 # assumed
eps_clip: 0.2 # Table 2
entropy_coef: 0.001 # Table 2
uniform_kl_coef: 0 # section 3
joint_exploration: 0 # none in the paper
use_ce_for_value: False # section 3
standardise_values: False # section 3
actor_lr: 0.0005 # Table 2
critic_lr: 0.0005 # Table 2
policy_muon_lr: null # Table 2
actor_averaging: 0 # section 3
tie_ratio: 1 # none in the paper
policy_grad_clip: 1 # Table 2

per_team_size: # Appendix B: from this many agents up
  4: {horizon: 8, policy_updates: 10, n_rollouts: 400}
  6: {horizon: 5, policy_updates: 30}
per_map: # Table 2, Appendix B and section 4
  2m_vs_1z: {use_ce_for_reward: True}
  2s3z: {K_cpc: 5}
  so_many_baneling: {K_cpc: 5}
  2c_vs_64zg: {K_cpc: 5}
  3s_vs_5z: {train_interval: 200, t_max: 200000}
