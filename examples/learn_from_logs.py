"""Log random play on routing.py, and train a team from that file with no environment.

python examples/learn_from_logs.py [EPISODES [ROUNDS [TEST_EPISODES]]]
"""

import sys
from pathlib import Path

import numpy as np
from routing import Routing, soonest_done
from train_routing import mean_return

import mact


def log_random_play(path: Path, episodes: int, seed: int) -> None:
    random = np.random.default_rng(seed)
    with mact.Recorder(Routing(), path) as env:
        for _ in range(episodes):
            _, infos = env.reset(seed=int(random.integers(1000, 2**31)))  # not the tests' jobs
            while env.agents:
                allowed = {agent: infos[agent]["action_mask"].nonzero()[0] for agent in env.agents}
                *_, infos = env.step({agent: random.choice(allowed[agent]) for agent in allowed})


if __name__ == "__main__":
    given = [int(word) for word in sys.argv[1:]]
    episodes, rounds, tests = [*given, *(125, 100, 100)[len(given) :]]
    logs = Path(f"routing_{episodes}.h5")
    if not logs.exists():
        log_random_play(logs, episodes, seed=1)
    run = mact.train("mact", data=logs, offline_rounds=rounds, gamma=0.9, seed=1)

    team = run.team()
    print(f"MACT: {mean_return(team.act, team.reset, tests):.1f}")
    print(f"Heuristic: {mean_return(soonest_done, episodes=tests):.1f}")
