# MATWM as published. Where its paper gives no value, the comment says whence it comes.

name: matwm # names the results folder
banner: MATWM at its published size, which is meant for a GPU. # printed first
learner: matwm_learner # the model, then REINFORCE in its imagination
mac: matwm_mac # each agent runs the model on its own steps
runner: episode # one environment, in this process
buffer_size: null # must follow batch_size_run, so that the learner sees each episode once
batch_size: null # likewise
test_greedy: True # tests take the likeliest latent and action

# Schedule
t_max: 50000 # the paper's budget
test_interval: 2000 # steps between tests
log_interval: 10000 # steps between printed summaries
runner_log_interval: 1000 # steps between points of the training episodes' statistics
learner_log_interval: 1000 # steps between points of the losses
replay_capacity: 50000 # steps kept
replay_decay: 0.9998 # the model draws a sequence in proportion to this to the power of its age
warmup_steps: 1000 # random steps before the first round
train_interval: 1 # steps between rounds; null is a round after each episode
world_model_updates: 1 # minibatches per round
policy_updates: 1 # batches of imagined rollouts per round
offline_rounds: 5000 # with data; so many, since a round is one update. It is not tuned.
offline_test_interval: 500 # rounds between their tests

# World model
latent_groups: 32 # categoricals in z
latent_classes: 32 # classes of each
model_width: 512 # of the encoder, and of the decoder and heads (assumed)
transformer_width: 512 # of h
transformer_layers: 2 # depth
transformer_heads: 8 # attention heads
feed_forward_ratio: 2 # width of the feed-forward layers, in transformer widths (STORM)
dropout: 0.1 # of the transformers' inputs and residual branches (STORM)
predict_teammates: True # False is the paper's ablation
teammate_width: 512 # of that transformer, which is otherwise like the model's (assumed)
two_hot_limit: 100000000 # the largest two-hot reward or value (assumed)
avail_coef: 0.5 # weight of the action mask's loss
dynamics_coef: 0.5 # weight of the KL that trains the prior
representation_coef: 0.1 # weight of the KL that trains the encoder
kl_floor: 1 # in nats: below it neither has a gradient
world_model_batch_size: 16 # sequences of each agent per minibatch
segment_length: 64 # their steps
world_model_lr: 0.00003 # Adam's learning rate
world_model_grad_clip: 1000 # largest gradient norm

# Policy
policy_width: 512 # of each actor and critic (STORM)
context_steps: 8 # real steps that the model reads before it imagines, or acts (assumed)
horizon: 16 # imagined steps per rollout
n_rollouts: 512 # of each agent per batch
gamma: 0.985 # discount (STORM)
td_lambda: 0.95 # of the λ-return (STORM)
entropy_coef: 0.0003 # weight of the entropy bonus (STORM)
critic_averaging: 0.98 # decay per update of the critic's moving average (STORM)
actor_lr: 0.0003 # Adam's learning rate
critic_lr: 0.0003 # likewise
policy_grad_clip: 100 # largest gradient norm, of all actors and of all critics

per_team_size: # from this many agents up
  4: {horizon: 12, n_rollouts: 768}
  7: {horizon: 8, n_rollouts: 1024}
per_map: # which has two agents, and large observations
  2c_vs_64zg: {horizon: 12, n_rollouts: 768}
