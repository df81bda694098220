"""The ATM paper's Table 7: the token that each action's own token attends to most."""

from typing import Any

import torch

from ..components.episode_buffer import EpisodeBatch
from .documents import Table

SMAC_MOVES = ("no-op", "stop", "north", "south", "east", "west")
CAPTION = "Averaged over heads. Allies are numbered as in the observation, which skips the agent."


@torch.no_grad()
def attention_tables(mac: Any, batch: EpisodeBatch, env: str) -> list[Table]:
    """One for each agent, through the first episode of `batch`."""
    actions = [f"action {index}" for index in range(batch["avail_actions"].shape[-1])]
    if env in ("sc2", "sc2sim", "sc2v2", "smaclite"):
        actions = [*SMAC_MOVES, *(f"target {i}" for i in range(len(actions) - len(SMAC_MOVES)))]
    header = ["Step", "Taken", *actions]
    tables = [Table(f"Agent {i}", CAPTION, header, [], len(header)) for i in range(mac.n_agents)]

    mac.init_hidden(batch.batch_size)
    for t in range(int(batch["filled"][0].sum()) - 1):
        favourites = mac.attention(batch, t)[0].argmax(-1).tolist()  # (N, A)
        for table, tokens, taken in zip(tables, favourites, batch["actions"][0, t], strict=True):
            names = (mac.agent.tokens.names[token] for token in tokens)
            table.rows.append([str(t), actions[int(taken)], *names])
        mac.forward(batch, t)  # moves the memory on
    return tables
