"""The world model of `mact` where a task has no entities: wide layers over all columns."""
