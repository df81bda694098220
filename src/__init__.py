"""MACT: a multi-agent transformer world model, in a pymarl-style host."""
