# MAMBA, with its authors' settings for StarCraft.

name: mamba # names the results folder
banner: MAMBA at its published size, which is meant for a GPU. # printed first
learner: mamba_learner # the model, then PPO in its imagination
mac: mamba_mac # it runs the model, through which agents communicate
runner: episode # one environment, in this process
buffer_size: null # must follow batch_size_run, so that the learner sees each episode once
batch_size: null # likewise
test_greedy: True # tests take the likeliest latent and action; its authors sample both

# Schedule
t_max: 50000 # the MACT paper's budget
test_interval: 2000 # steps between tests
log_interval: 10000 # steps between printed summaries
runner_log_interval: 1000 # steps between points of the training episodes' statistics
learner_log_interval: 1000 # steps between points of the losses
replay_capacity: 250000 # steps kept
warmup_steps: 500 # steps collected before the first round
train_interval: null # steps between rounds; null is a round after each episode
world_model_updates: 60 # minibatches per round
policy_updates: 4 # batches of imagined rollouts per round

# World model
latent_groups: 32 # categoricals in z
latent_classes: 32 # classes of each
model_width: 256 # of h and of every hidden layer
transformer_layers: 3 # of attention among the agents
transformer_heads: 8 # there and in the critic
dropout: 0.1 # in the model's attention layers
kl_balance: 0.8 # the share of the KL's gradient that goes to the prior
world_model_batch_size: 40 # sequences per minibatch
segment_length: 20 # their steps, of which all but the first and the last have losses
world_model_lr: 0.0002 # Adam's learning rate
world_model_grad_clip: 100 # largest gradient norm

# Policy
policy_width: 256 # of actor and critic
horizon: 15 # states in a rollout, of which the last only gives its value
n_rollouts: 720 # per batch: the 18 states of each of 40 sequences
gamma: 0.99 # discount
td_lambda: 0.95 # of the λ-return
ppo_epochs: 5 # passes over each batch
ppo_minibatch_size: 2000 # steps of the whole team
eps_clip: 0.2 # PPO's clipping range
entropy_coef: 0.001 # weight of the entropy bonus at first
entropy_decay: 0.99998 # its factor per minibatch
actor_lr: 0.0005 # Adam's learning rate
actor_weight_decay: 0.00001 # added to the gradient
critic_lr: 0.0005 # Adam's learning rate
policy_grad_clip: 100 # largest gradient norm, of actor and of critic
