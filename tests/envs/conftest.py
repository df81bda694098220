import ast
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest

Step = namedtuple("Step", "state_before obs reward terminated truncated info")


@pytest.fixture
def reference_data():
    """Vectors, tables and recordings from the real game, which lie outside the repository."""
    folder = Path(__file__).parents[3] / "shared" / "smac"
    if not folder.is_dir():
        pytest.skip("the SMAC reference data is not on this machine")
    return folder


@pytest.fixture
def play():
    """Plays one episode of random actions, the same each time, and returns its steps."""

    def play_episode(env, seed=None):
        rng, steps = np.random.default_rng(0), []
        env.reset(seed=seed)
        while not steps or not (steps[-1].terminated or steps[-1].truncated):
            seen = env.get_state().tolist()
            actions = [rng.choice(np.flatnonzero(mask)) for mask in env.get_avail_actions()]
            obs, *results = env.step(actions)
            steps.append(Step(seen, np.array(obs).tolist(), *results))
        return steps

    return play_episode


@pytest.fixture
def check_random_stream(play):
    """A seed decides the episodes, and `state_dict` carries them on in another environment."""

    def check(build):
        env, twin, other = build(seed=1), build(seed=1), build(seed=2)
        first = play(env)
        assert play(twin) == first != play(other)
        assert play(env, seed=3) == play(other, seed=3)
        for _ in range(3):
            twin.load_state_dict(ast.literal_eval(repr(env.state_dict())))
            assert play(twin) == play(env)
            play(twin)

    return check
