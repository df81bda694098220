"""ATM over whole episodes on a CPU, in compiled loops. `unroll.py` is the way in.

One agent's step fits in the processor's cache, and a batch of them does not. So the block runs row
by row, keeps nothing, and runs again for the gradients. `../atm.py` is the definition.

R counts rows, K tokens, E entities, S slots and H heads, and D is the width. A token's embedding is
linear in its features, and so are its query, key and value. Those are its four *parts*. The name of
a gradient begins with d_.
"""
