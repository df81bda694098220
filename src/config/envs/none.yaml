env: none  # no environment: the run learns from `data` alone (docs/data.md)

env_args:  # the task's sizes are read from the data
  name: null  # what folders and reports call the task; null takes it from the data
