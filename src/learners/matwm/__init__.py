"""MATWM: a transformer world model of each agent alone, and REINFORCE in its imagination."""
