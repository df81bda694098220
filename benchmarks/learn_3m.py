"""MACT on the simulator's 3m with the shipped defaults: the README's figures and its curve.

python benchmarks/learn_3m.py train --seeds 1 2 3 [--steps 50000]
python benchmarks/learn_3m.py report
"""

import argparse
import json
from itertools import groupby
from statistics import median
from typing import Any

import matplotlib.pyplot as plt
from curves import WINS, draw_seeds
from matplotlib.ticker import PercentFormatter
from training_runs import RESULTS, measure_run, save

FOLDER = RESULTS / "3m"
FULL_BUDGET = 50_000


def train(seeds: list[int], steps: int) -> None:
    for seed in seeds:
        result = measure_run("env_args.map_name=3m", f"seed={seed}", f"t_max={steps}")
        save(result, FOLDER / f"{steps}_steps_seed{seed}.json")


def report() -> None:
    runs = [json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json"))]
    print("| Steps | Seeds | Final win rate | Median | CPU-minutes | Peak memory (GB) |")
    print("|---|---|---|---|---|---|")
    for steps, grouped in groupby(runs, lambda run: run["config"]["t_max"]):
        group = list(grouped)
        finals = [run["curves"][WINS]["values"][-1] for run in group]
        cells = [
            f"{steps:,}",
            ", ".join(str(run["config"]["seed"]) for run in group),
            ", ".join(f"{final:.0%}" for final in finals),
            f"{median(finals):.0%}",
            ", ".join(f"{run['cpu_minutes']:.1f}" for run in group),
            f"{max(run['peak_memory_gb'] for run in group):.2f}",
        ]
        print(f"| {' | '.join(cells)} |")
        if steps == FULL_BUDGET:
            draw(group)


def draw(runs: list[dict[str, Any]]) -> None:
    figure, axes = plt.subplots(figsize=(7, 3.4), layout="constrained")
    draw_seeds(axes, [run["curves"][WINS] for run in runs], f"median of {len(runs)} seeds", "C0")
    axes.set_title("MACT on 3m: simulator results, not StarCraft II")
    axes.set_ylabel("Test win rate (100 episodes)")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(FOLDER / "curve.png", dpi=130)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("job", choices=["train", "report"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--steps", type=int, default=FULL_BUDGET)
    options = parser.parse_args()
    if options.job == "train":
        train(options.seeds, options.steps)
    else:
        report()
