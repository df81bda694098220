"""What the ATM paper's run on 5m_vs_6m costs, beside its GRU control's.

python -m benchmarks.speed.atm

The agents take turns at an update on one batch, played by an untrained team. "stepped" is ATM run
on the padding too, as in pymarl. Hours are scaled up from that, and count only the updates.
"""

import time
from statistics import median
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from mact import controllers
from mact.cli.allocator import keep_freed_memory
from mact.controllers.basic_controller import BasicMAC
from mact.run import Training

from ..in_process import start_training
from ..training_runs import RESULTS, describe_machine, save

TURNS, PUBLISHED_STEPS = 5, 2_000_000


class SteppedMAC(BasicMAC):
    """A controller with a `forward` of its own is called at every step."""

    def forward(self, *args: Any, **kwargs: Any) -> torch.Tensor:
        return super().forward(*args, **kwargs)


def start(choice: str) -> Training:
    return start_training("atm_vdn", "env_args.map_name=5m_vs_6m", "batch_size_run=32", choice)


if __name__ == "__main__":
    torch.set_num_threads(1)
    keep_freed_memory()
    controllers.REGISTRY["stepped"] = SteppedMAC
    runs = {"rnn": start("agent=rnn"), "atm": start("agent=atm"), "stepped": start("mac=stepped")}
    batch = runs["rnn"].runner.run()
    batch = batch[:, : int(batch.max_t_filled())]
    n_updates = PUBLISHED_STEPS / (runs["rnn"].runner.t_env / batch.batch_size)
    seconds: dict[str, list[float]] = {agent: [] for agent in runs}
    for _ in range(TURNS):
        for agent, run in runs.items():
            began = time.process_time()
            run.learner.train(batch, 0, 0)
            seconds[agent].append(time.process_time() - began)
    results = {}
    for agent, run in runs.items():
        with FlopCounterMode(display=False) as counter:
            run.learner.train(batch, 0, 0)
        results[agent] = {
            "seconds": round(median(seconds[agent]), 3),
            "gigaflops": round(counter.get_total_flops() / 1e9, 1),
            "hours": round(median(seconds[agent]) * n_updates / 3600, 1),
        }
    print(*results.items(), sep="\n")
    save(results | {"updates": round(n_updates)} | describe_machine(), RESULTS / "atm_speed.json")
