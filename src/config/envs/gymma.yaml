env: gymma  # Gymnasium tasks: LBF, RWARE, MPE or your own (docs/environments.md)

env_args:  # further entries go to the task's constructor
  key: null  # the task, such as "lbforaging:Foraging-8x8-2p-2f-coop-v3"
  time_limit: 100  # the most steps in an episode; a task's own limit also applies
  pretrained_wrapper: null  # EPyMARL's pretrained opponents; only null is supported

t_max: 2050000  # environment steps to train for
test_greedy: True  # take the best action in tests instead of sampling
test_nepisode: 100  # episodes in each test
test_batch_size: 50  # test episodes played at once
test_interval: 50000  # steps between tests
log_interval: 50000  # steps between printed summaries
runner_log_interval: 10000  # steps between logs of training episodes
learner_log_interval: 10000  # steps between logs of losses
