# MAMBA, with sizes, counts and rates at which a CPU finishes. They were tuned on 3m.
extends: mamba # which explains each key
name: mamba_small # names the results folder
banner: MAMBA, scaled down for a CPU. # printed first

train_interval: 145 # steps between rounds, so that the cost does not depend on episodes' length
world_model_updates: 24 # minibatches per round
policy_updates: 2 # batches of imagined rollouts per round

latent_groups: 16 # categoricals in z
latent_classes: 16 # classes of each
model_width: 128 # of h and of every hidden layer
transformer_layers: 1 # of attention among the agents
transformer_heads: 2 # there and in the critic
dropout: 0 # a model this small has no need of it
world_model_batch_size: 16 # sequences per minibatch
world_model_lr: 0.001 # learning rate

policy_width: 64 # of actor and critic
n_rollouts: 216 # per batch: the 18 states of each of 12 sequences
ppo_epochs: 2 # passes over each batch
ppo_minibatch_size: 756 # a quarter of a batch
entropy_coef: 0.03 # weight of the entropy bonus at first
actor_lr: 0.0003 # learning rate
