# QMIX with EPyMARL's faults fixed, tuned for 50,000 steps.

name: qmix_tuned  # names the results folder
learner: q_learner  # from the learner registry
runner: episode  # one environment at a time
agent_output_type: q  # what the agent's outputs mean
action_selector: epsilon_greedy  # how actions are drawn from them
epsilon_start: 1.0  # exploration at first
epsilon_finish: 0.05  # and at last
epsilon_anneal_time: 5000  # steps between the two
buffer_size: 5000  # episodes kept
target_update_interval_or_tau: 50  # updates between copies to the targets
gamma: 0.9  # at 0.99 it fell late on simple_spread; raise it for rewards that come long after
double_q: True  # the live network picks the action that the target values
mixer: qmix  # how agents' values make the team's
mixing_embed_dim: 32  # the mixer's width
hypernet_layers: 2  # depth of the networks that give its weights
t_max: 50000  # environment steps to train for
test_interval: 2000  # steps between tests
updates_per_iteration: 2  # updates after each episode
td_lambda: 0.3  # of the target's λ-return
lr: 0.001  # learning rate
standardise_rewards: True  # by their running statistics
unbiased_statistics: True  # rewards are scaled, not shifted
bootstrap_time_outs: True  # values look past a time-out
calibrate_units: True  # results do not depend on the task's units
