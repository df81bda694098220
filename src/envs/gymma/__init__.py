"""Gymnasium tasks with one observation, action and reward for each agent."""
