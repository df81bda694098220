# The ATM agent under MAPPO, with its paper's settings for LBF.

name: atm_mappo  # names the results folder
agent: atm  # the per-agent network; rnn is its control
learner: ppo_learner  # from the learner registry
runner: parallel  # batch_size_run environments side by side
agent_output_type: pi_logits  # what the agent's outputs mean
action_selector: soft_policies  # how actions are drawn from them
batch_size_run: 10  # episodes played at once
buffer_size: 10  # episodes kept
batch_size: 10  # episodes per update
t_max: 5000000  # environment steps to train for
critic_type: cv_critic  # reads the global state
hidden_dim: 128  # width of the networks
lr: 0.0003  # learning rate
entropy_coef: 0.001  # weight of the entropy bonus
q_nstep: 5  # rewards summed before a value takes over
target_update_interval_or_tau: 0.01  # how far the target moves per update
epochs: 4  # passes over each batch
eps_clip: 0.2  # PPO's clipping range
obs_last_action: False  # whether the agent sees its previous action
