# Behaviour cloning: MACT's actor, taught to take the actions in `data`.
name: bc # names the results folder
learner: cloning_learner # from the learner registry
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
replay_capacity: 250000 # as in mact
policy_updates: 6 # as in mact
actor_lr: 0.001 # as in mact
policy_muon_lr: 0.005 # as in mact
actor_averaging: 0.95 # as in mact

t_max: 0 # it takes no real step
