"""Data structures shared by environments, controllers and learners."""
