env: sc2v2  # SMACv2, which needs StarCraft II (docs/environments.md)

env_args:  # further entries replace the scenario's keywords for the smacv2 package
  map_name: null  # the scenario, such as "protoss_5_vs_5"
  time_limit: 200  # the most steps in an episode; EPyMARL's file says 150, but its runs use 200

t_max: 2050000  # environment steps to train for
worker_timeout_seconds: 300  # a reset may have to launch the game
test_greedy: True  # take the best action in tests instead of sampling
test_nepisode: 100  # episodes in each test
test_batch_size: 1  # test episodes played at once; each needs a copy of the game
test_interval: 50000  # steps between tests
log_interval: 50000  # steps between printed summaries
runner_log_interval: 10000  # steps between logs of training episodes
learner_log_interval: 10000  # steps between logs of losses
