"""MACT: a world model learnt from replay, and a policy learnt in its imagination."""
