# MAMBA, with sizes, counts and rates at which a CPU finishes. They are not tuned.
extends: mamba # which explains each key
name: mamba_small # names the results folder
banner: MAMBA, scaled down for a CPU and not tuned. # printed first

train_interval: 130 # steps between rounds, so that the cost does not depend on episodes' length
world_model_updates: 24 # minibatches per round
policy_updates: 2 # batches of imagined rollouts per round

latent_groups: 16 # categoricals in z
latent_classes: 16 # classes of each
model_width: 64 # of h and of every hidden layer
transformer_layers: 1 # of attention among the agents
transformer_heads: 2 # there and in the critic
dropout: 0 # a model this small has no need of it
world_model_batch_size: 16 # sequences per minibatch
world_model_lr: 0.002 # learning rate

policy_width: 64 # of actor and critic
n_rollouts: 108 # per batch: the 18 states of each of 6 sequences
ppo_minibatch_size: 378 # a quarter of a batch
