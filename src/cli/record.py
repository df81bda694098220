"""`record`: play a trained team, and write its episodes as a file for `data`."""

from argparse import ArgumentParser
from pathlib import Path

from ..api import load


def main(argv: list[str]) -> None:
    parser = ArgumentParser(
        prog="mact record",
        description="Play a run's team and write an episode file, to train on with data=FILE.h5.",
    )
    parser.add_argument("folder", metavar="RUN_DIR", type=Path, help="results/sacred/NAME/MAP/ID")
    parser.add_argument("--episodes", metavar="N", type=int, default=100, help="default: 100")
    parser.add_argument("--out", metavar="FILE", required=True, help="a new file, ending in .h5")
    parser.add_argument("--seed", type=int, help="chooses the episodes; default: the run's")
    parser.add_argument("--sample", action="store_true", help="draw actions, and not the best ones")
    given = parser.parse_args(argv)

    results = load(given.folder).record(given.out, given.episodes, given.seed, not given.sample)
    n_steps = round(results["ep_length_mean"] * given.episodes)
    mean_return = results.get("return_mean", results.get("total_return_mean"))
    wins = f", {results['battle_won_mean']:.0%} won" if "battle_won_mean" in results else ""
    print(
        f"Wrote {given.out}: {given.episodes:,} episodes, {n_steps:,} steps, "
        f"mean return {mean_return:.3g}{wins}"
    )
