# The ATM agent under VDN, with its paper's settings for SMAC.

name: atm_vdn  # names the results folder
agent: atm  # the per-agent network; rnn is its control
learner: q_learner  # from the learner registry
runner: episode  # one environment at a time
agent_output_type: q  # what the agent's outputs mean
action_selector: epsilon_greedy  # how actions are drawn from them
epsilon_start: 1.0  # exploration at first
epsilon_finish: 0.05  # and at last
epsilon_anneal_time: 50000  # steps between the two
buffer_size: 5000  # episodes kept
target_update_interval_or_tau: 200  # updates between copies to the targets
double_q: True  # the live network picks the action that the target values
mixer: vdn  # how agents' values make the team's
optimiser: rmsprop  # pymarl's
test_nepisode: 32  # episodes per test
test_interval: 10000  # steps between tests
