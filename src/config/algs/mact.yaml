name: mact # names the results folder
banner: MACT sized to learn in minutes on a CPU, not the published setting. # printed first
learner: mact_learner # Algorithm 1
mac: mact_mac # the tokenizer and the actor
runner: episode # one environment, in this process
buffer_size: null # must follow batch_size_run, so that the learner sees each episode once
batch_size: null # likewise
calibrate_units: True # results do not depend on the task's units
precision: float32 # the world model's: float32, bfloat16, or auto for bfloat16 where it is native
compile_on_cuda: False # compile the transformer and the Perceiver; it pays only for large ones

# Schedule
t_max: 50000 # the paper's budget
test_interval: 2000 # steps between tests
log_interval: 10000 # steps between printed summaries
runner_log_interval: 1000 # steps between points of the training episodes' statistics
learner_log_interval: 1000 # steps between points of the losses
replay_capacity: 250000 # steps kept
replay_recency: 2 # a drawn step's age is u to this power, for uniform u; 1 draws evenly
event_share: 0.2 # of the draws come shortly before a high reward, while those are rare
warmup_steps: 400 # steps collected before the first round
train_interval: null # steps between rounds; null is 200, or 100 + agents * observation size / 4 if more
tokenizer_updates: 2 # minibatches per round
world_model_updates: 36 # minibatches per round
policy_updates: 6 # batches of imagined rollouts per round
settle_after: 50000 # steps until a second model checks the first and noise is eased; null is never

# Tokenizer
tokenizer: vq # from the tokenizer registry
use_entity_layout: True # tokens and the policy follow the task's units; False sees one flat row
relative_positions: True # where the layout says how, entities' positions are counted from the agent's
piece_width: 1 # each unit's row is cut into pieces of this many columns, a token each
n_tokens: null # or, with piece_width null, the whole observation into this many even pieces
code_width: null # width of a code, if more than a piece's
codebook_size: 256 # words per codebook
tokenizer_width: 8 # hidden width of encoder and decoder
codebook_decay: 0.98 # of the codes' moving average, per update
commitment_coef: 0.25 # pull of the encoder towards its code
tokenizer_batch_size: 256 # observations per minibatch
tokenizer_lr: 0.0001 # learning rate
tokenizer_grad_clip: 10 # largest gradient norm

# World model
world_model: transformer # one position a step; token_transformer has the paper's K + 2
token_width: 48 # width of a unit's embedded tokens; with token_transformer, of each token's
message_rounds: 2 # between the agents and the units that they see, in each step
skewed_moves: True # a unit's feature may spread further one way, which keeps its mean true
flat_width: 128 # where a task has no entities, the width of the layers that read all columns
transformer_width: 64 # width of h and e
transformer_layers: 1 # depth
transformer_heads: 2 # attention heads
feed_forward_ratio: 2 # width of the feed-forward layers, in transformer widths
dropout: 0 # of the transformer's inputs and residual branches
perceiver_heads: 2 # attention heads per agent's query
perceiver_layers: 1 # the cross-attention, then self-attention among agents
use_ce_for_reward: True # two-hot rewards; False regresses symlog rewards with SmoothL1
two_hot_limit: 100000000 # the largest two-hot reward or value, in calibrated units
symlog_reward: True # there, False regresses raw rewards
context_steps: 1 # real steps that the model reads before it imagines
token_coef: 6 # weight of the mean token loss; reward, discount and availability have 1
extra_losses: [] # further losses on h and e, by their names in the registry
world_model_batch_size: 10 # segments per minibatch
segment_length: null # their steps; null is context_steps + horizon, or K_cpc if AC-CPC needs more
world_model_lr: 0.003 # AdamW's learning rate
world_model_muon_lr: 0.012 # Muon's, on the hidden matrices; null leaves them to AdamW
world_model_grad_clip: 10 # largest gradient norm
weight_decay: 0.1 # of the world model
world_model_averaging: 0.98 # rollouts use a moving average of its weights: the decay per update

# Action-conditioned contrastive prediction
cpc_coef: 0.1 # weight of the loss; 0 turns it off and skips its cost
K_cpc: 8 # offsets predicted, 0 to K_cpc - 1
lambda_cpc: 0.75 # each offset weighs this much of the one before
cpc_dropout: 0.03 # share of features zeroed in the positives
cpc_mode: per_agent # per_agent, or team to pool agents before predicting
action_agg: mean # how team mode pools: mean, sum or max
detach_keys: False # keep the loss's gradient out of the positives' Perceiver pass
cpc_width: 32 # width of the projections
cpc_candidates: 64 # most keys that a query is compared with; null for the whole batch

# Policy
actor_input: obs # the agent's own observations; latent adds h and e, which need communication
stacked_observations: 1 # how many of the latest it sees
use_recall: True # it also reads each unit's change and bearing, its last actions, its id and the time
critic_type: team_critic # from the critic registry
policy_width: 64 # width of actor and critic
entity_width: 32 # width of their per-entity features
horizon: 12 # imagined steps per rollout
n_rollouts: 96 # rollouts per batch
td_lambda: 0.8 # of the λ-return
ppo_epochs: 1 # passes over each batch
ppo_minibatches: 8 # minibatches per pass
eps_clip: 0.2 # PPO's clipping range
entropy_coef: 0 # weight of the entropy bonus
uniform_kl_coef: 0.016 # weight of KL(uniform, policy), which keeps every action in use
behaviour_kl_coef: 0.05 # with data, it first gives way to KL(policy, a clone of the logged one)
disagreement_coef: 0.25 # with data or once settled, the price of a second model's doubt, in deviations of the reward
joint_exploration: 0.5 # share of real steps on which all agents sample with one random number
use_ce_for_value: True # two-hot values; False regresses symlog values
standardise_values: True # the critic predicts in units of the recent returns' mean and deviation
actor_lr: 0.001 # AdamW's learning rate
critic_lr: 0.002 # likewise
policy_muon_lr: 0.005 # Muon's, on the hidden matrices of both; null leaves them to AdamW
actor_averaging: 0.95 # tests play the actor's moving average: its decay per batch of rollouts
tie_ratio: 2 # in a greedy test, actions within this ratio of the likeliest take turns; 1 for none
policy_grad_clip: 1 # largest gradient norm, of actor and of critic
