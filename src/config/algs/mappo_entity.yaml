# MACT's actor, critic and inputs, trained by PPO on real episodes and with no world model.
name: mappo_entity # names the results folder
learner: real_ppo_learner # from the learner registry
mac: mact_mac # the tokenizer and the actor
world_model: null # there is none
transformer_width: 64 # only a latent actor would read it
runner: episode # one environment, in this process
calibrate_units: True # results do not depend on the task's units

tokenizer: vq # as in mact
use_entity_layout: True # as in mact
relative_positions: True # as in mact
piece_width: 1 # as in mact
n_tokens: null # as in mact
code_width: null # as in mact
codebook_size: 256 # as in mact
tokenizer_width: 8 # as in mact
codebook_decay: 0.98 # as in mact
commitment_coef: 0.25 # as in mact
tokenizer_updates: 2 # as in mact
tokenizer_batch_size: 256 # as in mact
tokenizer_lr: 0.0001 # as in mact
tokenizer_grad_clip: 10 # as in mact
actor_input: obs # as in mact
stacked_observations: 1 # as in mact
use_recall: True # as in mact
policy_width: 64 # as in mact
entity_width: 32 # as in mact
tie_ratio: 2 # as in mact
policy_grad_clip: 1 # as in mact
critic_type: team_critic # as in mact
use_ce_for_value: True # as in mact
standardise_values: True # as in mact
two_hot_limit: 100000000 # as in mact

batch_size_run: 8 # episodes played for each update
buffer_size: null # follows batch_size_run
batch_size: null # likewise
t_max: 50000 # environment steps to train for
test_interval: 2000 # steps between tests
bootstrap_time_outs: True # values look past a time-out
td_lambda: 0.5 # of the λ-return
ppo_epochs: 4 # passes over each batch
ppo_minibatches: 2 # minibatches per pass
eps_clip: 0.2 # PPO's clipping range
entropy_coef: 0 # weight of the entropy bonus
uniform_kl_coef: 0.016 # weight of KL(uniform, policy), which keeps every action in use
actor_lr: 0.001 # AdamW's learning rate
critic_lr: 0.002 # likewise
policy_muon_lr: 0.005 # Muon's, on the hidden matrices of both
actor_averaging: 0.8 # tests play the actor's moving average: its decay per batch
