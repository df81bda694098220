# MATWM, with sizes, counts and rates at which a CPU finishes. They were tuned on 3m.
extends: matwm # which explains each key
name: matwm_small # names the results folder
banner: MATWM, scaled down for a CPU. # printed first
per_team_size: null # one setting for every team
per_map: null # and every map

train_interval: 8 # steps between rounds, each of one update of the model and one of the agents

latent_groups: 16 # categoricals in z
latent_classes: 16 # classes of each
model_width: 64 # of the encoder, the decoder and the heads
transformer_width: 64 # of h
transformer_layers: 1 # depth
transformer_heads: 2 # attention heads
dropout: 0 # a model this small has no need of it
teammate_width: 32 # of that transformer
world_model_batch_size: 12 # sequences of each agent per minibatch
segment_length: 32 # their steps
world_model_lr: 0.001 # learning rate

policy_width: 64 # of each actor and critic
horizon: 12 # the paper's for teams of 4 to 6
n_rollouts: 64 # of each agent per batch
entropy_coef: 0.003 # weight of the entropy bonus
actor_lr: 0.0005 # learning rate
critic_lr: 0.001 # likewise
