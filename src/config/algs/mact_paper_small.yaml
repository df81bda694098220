# The published MACT, with sizes, counts and rates at which a CPU finishes. They were tuned on 3m.
extends: mact_paper # its tokenizer, its K + 2 positions a step and its flat observation
name: mact_paper_small # names the results folder
banner: The published MACT, scaled down for a CPU. # printed first
precision: float32 # its layers are too narrow for bfloat16 to pay
compile_on_cuda: False # likewise
per_team_size: null # one setting for every team
per_map: null # and every map

test_interval: 2000 # steps between tests, as for mact
test_nepisode: 100 # as mact has on a battle
train_interval: 100 # steps between rounds
tokenizer_updates: 8 # minibatches per round
world_model_updates: 30 # minibatches per round
policy_updates: 2 # batches of imagined rollouts per round

codebook_size: 128 # words
code_width: 16 # of a code
tokenizer_width: 128 # of encoder and decoder
codebook_decay: 0.99 # so slow that words keep their meaning from one round to the next
tokenizer_lr: 0.0001 # likewise

token_width: 64 # of a token's embedding
transformer_width: 64 # of h and e
transformer_layers: 1 # depth
transformer_heads: 2 # attention heads
feed_forward_ratio: 2 # width of the feed-forward layers, in transformer widths
dropout: 0 # a model this small has no need of it
world_model_batch_size: 8 # segments per minibatch
world_model_lr: 0.003 # learning rate
cpc_width: 64 # of the projections

policy_width: 64 # of actor and critic
horizon: 8 # the paper's for teams of 4 and 5
n_rollouts: 96 # per batch
ppo_epochs: 2 # passes over each batch
entropy_coef: 0.03 # weight of the entropy bonus
actor_lr: 0.001 # learning rate
