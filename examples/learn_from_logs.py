"""Log random play on routing.py, and train a team from that file with no environment.

python examples/learn_from_logs.py [EPISODES [ROUNDS [TEST_EPISODES]]]
"""

import sys
from pathlib import Path

from routing import Routing, soonest_done
from train_routing import mean_return

import mact

given = [int(word) for word in sys.argv[1:]]
episodes, rounds, tests = [*given, *(125, 100, 100)[len(given) :]]
logs = Path(f"routing_{episodes}.h5")

if not logs.exists():
    with mact.Recorder(Routing(), logs) as env:
        for seed in range(1000, 1000 + episodes):
            observations, infos = env.reset(seed=seed)
            while env.agents:
                actions = {
                    a: env.action_space(a).sample(infos[a]["action_mask"]) for a in env.agents
                }
                observations, _, _, _, infos = env.step(actions)

run = mact.train("mact", data=logs, offline_rounds=rounds, gamma=0.9, seed=1)

team = run.team()
print(f"MACT: {mean_return(team.act, team.reset, tests):.1f}")
print(f"Heuristic: {mean_return(soonest_done, episodes=tests):.1f}")
