# MBVD, with its published settings, which are otherwise pymarl's QMIX.

name: mbvd # names the results folder
learner: mbvd_learner # Q-learning, and the model
mac: mbvd_mac # basic_mac, which also shows its agents' memories
runner: episode # one environment at a time
agent_output_type: q # what the agent's outputs mean
action_selector: epsilon_greedy # how actions are drawn from them
epsilon_start: 1.0 # exploration at first
epsilon_finish: 0.05 # and at last
epsilon_anneal_time: 50000 # steps between the two
buffer_size: 5000 # episodes kept
target_update_interval_or_tau: 200 # updates between copies to the targets
double_q: True # the live network picks the action that the target values
optimiser: rmsprop # pymarl's
use_rnn: True # the model is one of the GRU's states
obs_last_action: True # the agent sees its previous action
t_max: 50000 # the MACT paper's budget
test_interval: 2000 # steps between tests
mixer: qmix # it reads the state and the imagined future
mixing_embed_dim: 32 # the mixer's width
hypernet_layers: 2 # depth of the networks that give its weights
hypernet_embed: 64 # their hidden width

# As in default.yaml. They are here for a stock EPyMARL, whose own may lack them.
td_lambda: 0 # the one-step target
evaluation_epsilon: 0 # exploration in tests
standardise_rewards: False # by their running statistics
standardise_returns: False # likewise the targets
unbiased_statistics: False # of those two
mask_before_softmax: True # it has no effect on Q-values

# The model
model_width: 128 # of its hidden layers
agent_latent_width: 16 # dimensions of each agent's Gaussian latent
action_width: 4 # of each agent's embedded action
horizon: 3 # imagined steps from each real one
kl_balance: 0.7 # the share of the KL's gradient that goes to the prior
predict_masks: True # False imagines with the real step's available actions throughout
