"""What the ATM paper's run on 5m_vs_6m costs, beside its GRU control's.

python -m benchmarks.speed.atm

The agents take turns at an update on one batch, played by an untrained team. "layers" is ATM
without its compiled loops, and "stepped" also runs on the padding, as pymarl does. Hours are scaled
up from that, and count only the updates.
"""

import time
from statistics import median
from typing import Any

import torch

from mact import controllers
from mact.cli.allocator import keep_freed_memory
from mact.controllers.basic_controller import BasicMAC
from mact.modules import agents
from mact.modules.agents.atm import ATMAgent
from mact.run import Training

from ..in_process import start_training
from ..training_runs import RESULTS, add_to_saved, describe_machine

STORED = RESULTS / "atm_speed.json"  # by machine
TURNS, PUBLISHED_STEPS = 5, 2_000_000
CHOICES = {
    "rnn": "agent=rnn",
    "atm": "agent=atm",
    "layers": "agent=layers",
    "stepped": "mac=stepped",
}


class LayersAgent(ATMAgent):
    """A subclass does without the compiled loops."""


class SteppedMAC(BasicMAC):
    """A controller with a `forward` of its own is called at every step."""

    def forward(self, *args: Any, **kwargs: Any) -> torch.Tensor:
        return super().forward(*args, **kwargs)


def start(choice: str) -> Training:
    return start_training("atm_vdn", "env_args.map_name=5m_vs_6m", "batch_size_run=32", choice)


if __name__ == "__main__":
    torch.set_num_threads(1)
    keep_freed_memory()
    agents.REGISTRY["layers"], controllers.REGISTRY["stepped"] = LayersAgent, SteppedMAC
    runs = {name: start(choice) for name, choice in CHOICES.items()}
    batch = runs["rnn"].runner.run()
    batch = batch[:, : int(batch.max_t_filled())]
    n_updates = PUBLISHED_STEPS / (runs["rnn"].runner.t_env / batch.batch_size)
    seconds: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(TURNS):
        for name, run in runs.items():
            began = time.process_time()
            run.learner.train(batch, 0, 0)
            seconds[name].append(time.process_time() - began)
    results = {
        name: {
            "seconds": round(median(times), 3),
            "hours": round(median(times) * n_updates / 3600, 1),
        }
        for name, times in seconds.items()
    }
    print(*results.items(), sep="\n")
    measured = results | {"updates": round(n_updates)} | describe_machine()
    add_to_saved({measured.pop("machine"): measured}, STORED)
