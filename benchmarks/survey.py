"""MACT on the ten maps with a tuning seed: where it lags, and what a change does there.

python benchmarks/survey.py NAME MAP... [KEY=VALUE ...]
python benchmarks/survey.py

The first trains, and stores the runs under NAME. The second prints all that are stored.
"""

import json
import sys

from training_runs import RESULTS, measure_run, save

FOLDER = RESULTS / "survey"
DEFAULTS = ("seed=101", "t_max=15000", "test_interval=2500")
WINS, RETURNS = "test_battle_won_mean", "test_return_mean"
CURVES = (WINS, RETURNS, "test_obs_error_5", "test_obs_error_5_repeat", "test_return_gap")


def train(name: str, map_name: str, settings: list[str]) -> None:
    run = measure_run(*DEFAULTS, *settings, f"env_args.map_name={map_name}")
    config, curves = run.pop("config"), run.pop("curves")
    run |= {"settings": settings, "curves": {key: curves[key] for key in CURVES}}
    save(run, FOLDER / name / f"{map_name}_seed{config['seed']}.json")


def report() -> None:
    print("| Name | Run | Steps | Win rates (%) | Final return | CPU-minutes | Peak GB |")
    print("|---" * 7 + "|")
    for path in sorted(FOLDER.glob("*/*.json")):
        run = json.loads(path.read_text())
        wins, returns = run["curves"][WINS], run["curves"][RETURNS]
        cells = [
            *(path.parent.name, path.stem, f"{wins['steps'][-1]:,}"),
            " ".join(f"{100 * rate:.0f}" for rate in wins["values"]),
            *(
                f"{x:.1f}"
                for x in (returns["values"][-1], run["cpu_minutes"], run["peak_memory_gb"])
            ),
        ]
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    words = sys.argv[2:]
    for map_name in (word for word in words if "=" not in word):
        train(sys.argv[1], map_name, [word for word in words if "=" in word])
    report()
