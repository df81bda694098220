"""MAMBA: a recurrent world model through which agents communicate, and PPO in its imagination."""
