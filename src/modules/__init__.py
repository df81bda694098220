"""Networks.

Tensor axes always come in this order, and docstrings use these letters:

    B episodes, segments or rollouts    T time steps          N agents
    S stacked observations              E entities            K tokens per observation
    O observation size                  A actions             W columns per token
    V words per codebook                G token width         D model width
"""
