# Independent A2C, with EPyMARL's settings.

name: ia2c  # names the results folder
learner: actor_critic_learner  # from the learner registry
runner: parallel  # batch_size_run environments side by side
agent_output_type: pi_logits  # what the agent's outputs mean
action_selector: soft_policies  # how actions are drawn from them
batch_size_run: 10  # episodes played at once
buffer_size: 10  # episodes kept
batch_size: 10  # episodes per update
t_max: 20050000  # environment steps to train for
critic_type: ac_critic  # reads the agent's own observation
hidden_dim: 128  # width of the networks
lr: 0.0005  # learning rate
entropy_coef: 0.001  # weight of the entropy bonus
q_nstep: 5  # rewards summed before a value takes over
target_update_interval_or_tau: 0.01  # how far the target moves per update
obs_last_action: False  # whether the agent sees its previous action
standardise_rewards: True  # by their running statistics
