"""Measures the simulator against the real game, and writes the figures of docs/simulator.md.

python benchmarks/simulator.py [--recordings FILE] [--hardware TEXT] [--out FILE]
"""

import argparse
import json
import math
import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import scripted_policies as scripts
from simulator_replay import load_episodes, replay_agreement, targeting_agreement
from simulator_speed import foraging_speed, simulator_speed

from mact.envs import REGISTRY, rules_version

RESULTS = Path(__file__).parent / "results" / "simulator" / "figures.json"
# None of these was used while the rules were being fitted.
SEEDS = (101, 102, 103, 104, 105)
EPISODES = 100  # for each seed


@dataclass(frozen=True)
class RealReturn:
    """Random play in the real game: the first episodes of pymarl logs published on GitHub."""

    mean: float
    std: float
    episodes: int
    length: float

    @property
    def tolerance(self) -> float:
        return max(0.15 * self.mean, 2 * self.std / math.sqrt(self.episodes))


REAL_RETURNS = {
    "3m": RealReturn(1.57, 0.69, 65, 28.0),
    "8m": RealReturn(1.91, 0.52, 71, 37.2),
    "25m": RealReturn(1.94, 0.34, 7, 36.7),
    "5m_vs_6m": RealReturn(1.35, 0.41, 39, 29.5),
    "8m_vs_9m": RealReturn(1.60, 0.33, 18, 30.1),
    "MMM": RealReturn(2.31, 0.0, 12, 44.8),  # one batch, so its spread is unknown
    "MMM2": RealReturn(1.81, 0.29, 43, 39.3),
    "2s3z": RealReturn(3.82, 0.84, 95, 51.9),
    "3s5z": RealReturn(4.56, 0.79, 77, 51.9),
    "3s5z_vs_3s6z": RealReturn(3.68, 0.66, 35, 47.2),
    "3s_vs_3z": RealReturn(5.30, 1.15, 14, 63.1),
    "3s_vs_5z": RealReturn(3.17, 0.57, 5, 37.6),
    "1c3s5z": RealReturn(6.77, 1.15, 6, 51.8),
    "corridor": RealReturn(3.24, 0.64, 13, 34.3),
    "6h_vs_8z": RealReturn(5.26, 0.75, 28, 23.6),
    "2s_vs_1sc": RealReturn(1.35, 1.14, 25, 122.2),
    "2c_vs_64zg": RealReturn(8.96, 1.48, 21, 32.1),
}
# Win rates of the nearest-enemy script in the real game, as quoted from the QMIX paper.
REAL_NEAREST_ENEMY = {
    "2s3z": 0.90,
    "3s5z": 0.42,
    "10m_vs_11m": 0.12,
    **dict.fromkeys(("5m_vs_6m", "27m_vs_30m", "2s_vs_1sc", "3s_vs_5z", "6h_vs_8z", "corridor"), 0),
}
TACTICS = {
    "3s_vs_3z": scripts.kite,
    "2m_vs_1z": scripts.alternate_against_melee,
    "2s_vs_1sc": scripts.alternate_against_turret,
}
SPEED_STEPS = {"3m": 20_000, "2s3z": 5_000, "MMM2": 2_000, "corridor": 1_000, "2c_vs_64zg": 1_000}


@dataclass(frozen=True)
class Score:
    """Means over episodes."""

    win_rate: float
    team_return: float
    length: float


def play(map_name: str, policy: scripts.Policy, episodes: int, seed: int, **env_args: Any) -> Score:
    env = REGISTRY["sc2sim"](map_name=map_name, seed=seed, **env_args)
    total, steps = 0.0, 0
    for _ in range(episodes):
        env.reset()
        terminated = False
        while not terminated:
            _, reward, terminated, _, _ = env.step(policy(env))
            total += reward
            steps += 1
    return Score(env.get_stats()["win_rate"], total / episodes, steps / episodes)


def play_nearest_enemy(map_name: str, episodes: int, seed: int) -> Score:
    return play(map_name, scripts.stand_still, episodes, seed, heuristic_ai=True)


def summary(by_seed: list[float]) -> dict[str, Any]:
    return {
        "mean": round(mean(by_seed), 4),
        "standard_error": round(stdev(by_seed) / math.sqrt(len(by_seed)), 4),
        "by_seed": [round(value, 4) for value in by_seed],
    }


def measure_random_play(map_name: str, real: RealReturn) -> dict[str, Any]:
    scores = [play(map_name, scripts.uniform_random(seed), EPISODES, seed) for seed in SEEDS]
    returns = summary([score.team_return for score in scores])
    return {
        "return": returns,
        "length": summary([score.length for score in scores]),
        "real": vars(real),
        "in_band": abs(returns["mean"] - real.mean) <= real.tolerance,
    }


def measure_nearest_enemy(map_name: str, real: float) -> dict[str, Any]:
    rates = [play_nearest_enemy(map_name, EPISODES, seed).win_rate for seed in SEEDS]
    return {"win_rate": summary(rates), "real": real}


def measure_tactic(map_name: str, policy: scripts.Policy) -> dict[str, Any]:
    return {
        "script": policy.__name__,
        "win_rate": summary([play(map_name, policy, EPISODES, seed).win_rate for seed in SEEDS]),
        "nearest_enemy_win_rate": summary(
            [play_nearest_enemy(map_name, EPISODES, seed).win_rate for seed in SEEDS]
        ),
    }


def measure_speed() -> dict[str, Any]:
    """The two sides of the ratio take turns, so that both meet the same load on the machine."""
    speeds: dict[str, list[float]] = {name: [] for name in ("lbforaging", *SPEED_STEPS)}
    for seed in SEEDS:
        speeds["lbforaging"].append(foraging_speed(SPEED_STEPS["3m"], seed))
        for map_name, n_steps in SPEED_STEPS.items():
            speeds[map_name].append(simulator_speed(map_name, n_steps, seed))
    pairs = zip(speeds["3m"], speeds["lbforaging"], strict=True)
    return {
        "steps_per_cpu_second": {name: summary(values) for name, values in speeds.items()},
        "3m_over_lbforaging": summary([ours / theirs for ours, theirs in pairs]),
    }


def measure_replay(recordings: Path) -> dict[str, Any]:
    episodes = load_episodes(recordings)
    runs = [
        replay_agreement(episodes, seed) | targeting_agreement(episodes, seed) for seed in SEEDS
    ]
    shares = {name: summary([run[name] for run in runs]) for name in runs[0]}
    return {"episodes": len(episodes), **shares}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--recordings", type=Path, help="real 3m games to replay (.json.gz)")
    parser.add_argument("--hardware", default=platform.machine(), help="stored with the figures")
    parser.add_argument("--out", type=Path, default=RESULTS)
    options = parser.parse_args()
    figures = {
        "rules_version": rules_version("sc2sim"),
        "seeds": SEEDS,
        "episodes_per_seed": EPISODES,
        "hardware": options.hardware,
        "python": platform.python_version(),
        "libraries": {name: version(name) for name in ("numba", "numpy", "lbforaging")},
        "replay": measure_replay(options.recordings) if options.recordings else None,
        "speed": measure_speed(),
        "random": {name: measure_random_play(name, real) for name, real in REAL_RETURNS.items()},
        "nearest_enemy": {
            name: measure_nearest_enemy(name, real) for name, real in REAL_NEAREST_ENEMY.items()
        },
        "tactics": {name: measure_tactic(name, policy) for name, policy in TACTICS.items()},
    }
    options.out.parent.mkdir(parents=True, exist_ok=True)
    options.out.write_text(json.dumps(figures, indent=1) + "\n")
    print(f"Wrote {options.out}")


if __name__ == "__main__":
    main()
