# MAPPO with EPyMARL's faults fixed, tuned for 50,000 steps.

name: mappo_tuned  # names the results folder
learner: ppo_learner  # from the learner registry
runner: parallel  # batch_size_run environments side by side
agent_output_type: pi_logits  # what the agent's outputs mean
action_selector: multinomial  # samples in training, and is greedy in tests
batch_size_run: 8  # episodes played at once
buffer_size: null  # follows batch_size_run
batch_size: null  # likewise
t_max: 50000  # environment steps to train for
critic_type: cv_critic  # reads the global state
hidden_dim: 128  # width of the networks
use_rnn: False  # the agents have no memory
lr: 0.001  # learning rate
entropy_coef: 0.01  # weight of the entropy bonus
target_update_interval_or_tau: 1  # returns use the latest critic
epochs: 10  # passes over each batch
eps_clip: 0.2  # PPO's clipping range
test_interval: 2000  # steps between tests
gae_lambda: 0.6  # of the λ-return
minibatches: 2  # per epoch
recompute_advantages: False  # once per batch
standardise_advantages: True  # within each batch
standardise_returns: True  # the critic's targets, by their running statistics
unbiased_statistics: True  # which skip padding
value_clip: 0.2  # how far a value gains from moving during one batch
bootstrap_time_outs: True  # values look past a time-out
calibrate_units: True  # results do not depend on the task's units
