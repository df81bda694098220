"""Prints the tables of what logs.py has stored, and draws its curves.

python -m benchmarks.learning.logs_report
"""

from collections.abc import Iterable
from typing import Any

from matplotlib.figure import Figure

from mact.analysis.curves import COLOURS

from ..training_runs import read_saved
from .logs import CLONE, FROM_LOGS, NO_CPC, NO_LOGS, SEEDS, STORED, title

RUNS = read_saved(STORED)
SCORES = {"3m": "test_battle_won_mean", "routing": "test_return_mean"}
GOALS = {"3m": (0.85, 0.95), "routing": (-184.6, -172)}  # the heuristic's return, and a good team's
AXES = {"3m": ("Win rate on the simulator's 3m", (0, 1.02)), "routing": ("Return", (-650, -150))}
FORECASTS = ("obs_error_1", "obs_error_5", "reward_error_1", "reward_error_5", "end_error_1")
SETTLED_FROM = 40  # the round


def seeds(method: str, task: str) -> list[dict[str, Any]]:
    return [RUNS[title(method, task, seed)] for seed in SEEDS]


def print_row(*labels: str, **cells: Iterable[str]) -> None:
    print(*labels, *(f"{name}: {', '.join(cell)}" for name, cell in cells.items()), sep=" | ")


def settled_range(rounds: list[int], scores: list[float]) -> str:
    settled = scores[rounds.index(SETTLED_FROM) :]
    return f"{min(settled):.4g} to {max(settled):.4g}"


def steps_to(goal: float, steps: list[int], scores: list[float]) -> str:
    """The first test at or above it."""
    reached = (f"{step:,}" for step, score in zip(steps, scores, strict=True) if score >= goal)
    return next(reached, f">{steps[-1]:,}")


def print_tables() -> None:
    for task, score in SCORES.items():
        for method in (FROM_LOGS, CLONE):
            runs = seeds(method, task)
            singles = ("on_the_examples_jobs", "wins_when_sampling", "cpu_minutes")
            print_row(
                task,
                method,
                final=(f"{run[f'offline_{score}'][1][-1]:.4g}" for run in runs),
                settled=(settled_range(*run[f"offline_{score}"]) for run in runs),
                **{name: [str(run[name]) for run in runs] for name in singles if name in runs[0]},
            )
    for name in FORECASTS:
        errors = {
            label: [f"{run[f'held_out_{name}{suffix}'][1][-1]:.4f}" for run in seeds(method, "3m")]
            for label, method, suffix in [
                ("with", FROM_LOGS, ""),
                ("without", NO_CPC, ""),
                ("repeating", FROM_LOGS, "_repeat"),
            ]
        }
        print_row(name, **errors)
    for task, score in SCORES.items():
        for method in (FROM_LOGS, NO_LOGS):
            curves = [run[score] for run in seeds(method, task)]
            steps = {f"to {goal}": [steps_to(goal, *c) for c in curves] for goal in GOALS[task]}
            print_row(task, method, **steps, final=(f"{curve[1][-1]:.4g}" for curve in curves))


def draw() -> None:
    figure = Figure((9, 6), layout="constrained")
    colours, lines = dict(zip((FROM_LOGS, NO_LOGS, CLONE), COLOURS, strict=False)), {}
    panels = {
        "Offline rounds": ("offline_", (FROM_LOGS, CLONE)),
        "Real steps": ("", (FROM_LOGS, NO_LOGS)),
    }
    for row, (task, score) in zip(figure.subplots(2, 2, sharey="row"), SCORES.items(), strict=True):
        for axes, (x_name, (prefix, methods)) in zip(row, panels.items(), strict=True):
            for method in methods:
                for run in seeds(method, task):
                    (lines[method],) = axes.plot(*run[prefix + score], color=colours[method], lw=1)
            axes.set(title=task, xlabel=x_name, ylim=AXES[task][1])
        row[0].set_ylabel(AXES[task][0])
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(STORED.with_name("curves.png"), dpi=100)


if __name__ == "__main__":
    print_tables()
    draw()
