"""MAMBA's world model: a recurrent state-space model whose agents attend to each other."""
