env: smaclite  # SMAClite, a NumPy rewrite of SMAC's battles (docs/environments.md)

env_args:
  map_name: null  # the battle, such as "2s3z" or "MMM2"
  time_limit: 150  # the most steps in an episode
  use_cpp_rvo2: False  # avoid collisions with the C++ library, which is a separate install

t_max: 2050000  # environment steps to train for
test_greedy: True  # take the best action in tests instead of sampling
test_nepisode: 100  # episodes in each test
test_batch_size: 20  # test episodes played at once
test_interval: 50000  # steps between tests
log_interval: 50000  # steps between printed summaries
runner_log_interval: 10000  # steps between logs of training episodes
learner_log_interval: 10000  # steps between logs of losses
