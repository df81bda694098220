# The first layer of every config. The environment's file, the algorithm's file and the values
# after `with` follow, and later ones win.

# Set-up
runner: episode  # episode: environments in this process; parallel: a worker each, unless cheap
mac: basic_mac  # the controller
env: sc2  # the environment
env_args: {}  # its keyword arguments
sc2_fallback: True  # use the simulator when StarCraft II is not installed
common_reward: True  # one team reward, not one per agent
reward_scalarisation: sum  # how individual rewards become the team's: sum or mean
bootstrap_time_outs: False  # store a time-out as unfinished, so that learners look past it
calibrate_units: False  # learn in units taken from the first episodes, whatever the task's own
batch_size_run: 1  # training episodes played at once
t_max: 10000  # environment steps to train for
seed: null  # null draws one; every random stream is derived from it
use_cuda: True  # use a GPU if there is one
buffer_cpu_only: True  # keep the episode buffer off the GPU
threads: 1  # torch's CPU threads
worker_timeout_seconds: 60  # a worker that takes longer over one step or reset is restarted

# Logged episodes (docs/data.md)
data: null  # an episode file, or a folder of them, that fills the replay before training
offline_rounds: 100  # rounds of training on it before the first real step; with t_max=0 there is none
offline_test_interval: 10  # rounds between tests, and between scores on the held-out episodes
held_out_share: 0.05  # of its episodes, up to 200, on which a world model is scored and never trained

# Testing and logging
test_nepisode: 20  # episodes per test, rounded down to a multiple of batch_size_run
test_batch_size: 1  # test episodes played at once
test_greedy: True  # test with the likeliest action, where the selector supports it
test_interval: 2000  # steps between tests
log_interval: 2000  # steps between printed summaries
runner_log_interval: 2000  # steps between points of the training episodes' statistics
learner_log_interval: 2000  # steps between points of the learner's statistics
local_results_path: results  # where runs and models go
use_tensorboard: False  # also log to TensorBoard
use_wandb: False  # also log to Weights & Biases
wandb_team: null  # its team
wandb_project: null  # its project
wandb_mode: offline  # online, offline or disabled
wandb_save_model: False  # give it the saved models too

# Checkpoints
checkpoint_seconds: 300  # time between saves of the state that `resume` continues from
save_model: False  # also save models during the run; the final models are always saved
save_model_interval: 50000  # steps between saves
checkpoint_path: ""  # start from the models here: the folder that holds the step folders
load_step: 0  # the nearest saved step is loaded; 0 takes the last
evaluate: False  # test the checkpoint and exit
save_replay: False  # the same, and have the environment save a replay
render: False  # draw test episodes

# Learning
gamma: 0.99  # discount
batch_size: 32  # episodes handed to the learner per call; null follows batch_size_run
buffer_size: 32  # episodes kept; null follows batch_size_run
updates_per_iteration: 1  # calls to the learner after each batch of episodes

# Model-free learners. MACT reads none of these from here.
optimiser: adam  # adam, or rmsprop as in the original pymarl
lr: 0.0005  # learning rate
optim_alpha: 0.99  # RMSprop's smoothing
optim_eps: 0.00001  # RMSprop's epsilon
grad_norm_clip: 10  # largest gradient norm
standardise_rewards: False  # by their running mean and deviation
standardise_returns: False  # likewise the targets that values are fitted to
unbiased_statistics: False  # those two skip padding, and rewards are scaled but not shifted

# Q-learning
td_lambda: 0  # of the target's λ-return; 0 is the one-step target
evaluation_epsilon: 0  # exploration in tests
hypernet_layers: 1  # depth of the networks that give QMIX's weights: 1 or 2
hypernet_embed: 64  # their hidden width

# Actor-critics
mask_before_softmax: True  # give unavailable actions no probability
q_nstep: 5  # rewards summed before a value takes over
add_value_last_step: True  # bootstrap n-step returns from a batch's last slot
mask_last_value: False  # bootstrap from each episode's own end instead, and not if that is terminal
gae_lambda: null  # if set, λ-returns replace n-step returns
standardise_advantages: False  # within each batch
recompute_advantages: True  # PPO: in every epoch, not once per batch
minibatches: 1  # PPO: per epoch, each of whole episodes
value_clip: null  # PPO: how far a value gains from moving during one batch

# Their agents
agent: rnn  # the per-agent network: rnn, atm, atm_relational or amrl
hidden_dim: 64  # width of rnn and of the critics
use_rnn: True  # rnn has a GRU; False makes it feed-forward
atm_width: 64  # width of the other three
atm_heads: 4  # attention heads of atm and atm_relational
atm_memory_slots: 3  # their memory tokens
obs_agent_id: True  # append the agent's one-hot id to its input
obs_last_action: True  # append its previous action
obs_individual_obs: False  # the central critic also reads every agent's observation

# Labels, stored with the run
banner: ""  # a line printed at the start
label: default_label  # free text
repeat_id: 1  # free number
hypergroup: null  # free text that ties runs together
