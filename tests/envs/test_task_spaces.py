"""From a task's dicts to the team's arrays and back, with no environment."""

import json

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.spaces import Box, Dict, Discrete

from mact.components.entity_layout import NO_TARGET, EntityGroup
from mact.envs.pettingzoo.spaces import TaskSpaces
from mact.utils.errors import UsageError

SPACES = [
    Box(-np.inf, np.inf, (2, 3)),
    Box(np.array([0, -np.inf]), np.array([np.inf, 0.1]), dtype=np.float64),
    Box(0, 255, (), np.uint8),
    Box(0, 1, (2,), bool),
    Discrete(4, start=-2),
    spaces.MultiDiscrete([[2, 3], [4, 2]], start=[[1, 0], [0, -1]]),
    spaces.MultiBinary(3),
    spaces.MultiBinary([2, 2]),
    spaces.Text(5, min_length=2, charset="cab"),
    spaces.OneOf([Discrete(2), Box(0, 1, (3,))]),
    spaces.Tuple([Discrete(2), Dict(a=Box(0, 1, (2,)))]),
    Dict([("z", Dict({2: Discrete(3), 1: Box(0, 1, (1,))})), ("a", spaces.MultiBinary(2))]),
]


def stored(task_spaces):
    return TaskSpaces.from_json(json.loads(json.dumps(task_spaces.to_json(), allow_nan=False)))


def layout_of(observed, entities, actions=None):
    return stored(TaskSpaces("ab", [observed] * 2, actions or [Discrete(4)] * 2, None, entities))


@pytest.mark.filterwarnings("ignore:.*Casting input")  # Gymnasium, on a Box of shape ()
@pytest.mark.parametrize("space", SPACES, ids=lambda space: type(space).__name__)
def test_any_space_flattens_as_in_gymnasium_and_comes_back(space):
    space.seed(0)
    both = stored(TaskSpaces([7, "b"], [space] * 2, [Discrete(2)] * 2))
    assert both.observation_spaces[0] == space and both.agents == [7, "b"]
    for observation in (space.sample() for _ in range(5)):
        obs, masks = both.to_arrays({7: observation})
        np.testing.assert_allclose(obs[0], spaces.flatten(space, observation), rtol=1e-6)
        again, _ = both.to_arrays(both.to_dicts(obs, masks, [7])[0])
        assert (again == obs).all() and not obs[1].any()
    predicted = np.random.default_rng(0).normal(0, 300, obs.shape)
    assert both.to_dicts(predicted, masks, ["b"])[0]["b"] in space


def test_entries_of_one_name_share_columns():
    observed = [Dict(a=Box(0, 9, (1,)), c=Box(0, 9, (1, 2))), Dict(c=Box(0, 9, (2, 2)))]
    both = TaskSpaces("xy", observed, [Discrete(3)] * 2, entities={})
    obs, _ = both.to_arrays({"y": {"c": [[4, 5], [6, 7]]}, "x": {"a": [1], "c": [[2, 3]]}})
    assert obs.tolist() == [[1, 2, 3, 0, 0], [0, 4, 5, 6, 7]]
    assert both.layout.groups == (EntityGroup("c", 1, 2, ("0", "1"), ordered=True),)


def test_actions_go_both_ways():
    both = stored(TaskSpaces("xy", [Discrete(2)] * 2, [Discrete(3, start=5), Discrete(2)], "info"))
    assert both.task_actions(np.array([2, 1]), "x") == {"x": 7}
    assert both.team_actions({"x": np.int64(7)}).tolist() == [2, 0]
    _, masks = both.to_arrays({"x": 0, "y": 1}, {"x": {"action_mask": [0, 0, 0]}})
    assert masks.tolist() == [[True, False, False], [True, True, False]]
    with pytest.raises(UsageError, match="action 4 is not in"):
        both.team_actions({"x": 4})
    with pytest.raises(UsageError, match="masks in `infos`"):
        both.to_arrays({"x": 0})
    with pytest.raises(UsageError, match="'z' is not among possible_agents"):
        both.to_arrays({"z": 0}, {})


def test_a_flat_vector_is_given_entities():
    declared = {
        "job": {"start": 7, "count": 2, "features": 1, "first_action": 3},
        "server": {"start": 1, "count": 2, "features": ["load", "speed"], "first_action": 1},
    }
    actions = [Discrete(4, start=1), Discrete(2)]
    layout = layout_of(Box(0, 1, (9,)), declared, actions).layout
    assert layout.own_columns == (0, 5, 6)
    assert layout.groups[0] == EntityGroup("server", 1, 2, ("load", "speed"), ordered=True)
    assert layout.action_targets == ((0, 1, 2, 3), (NO_TARGET, 0, NO_TARGET, NO_TARGET))
    assert layout_of(Box(0, 1, (9,)), {}).layout is None


@pytest.mark.parametrize(("declared", "in_common"), [({}, 2), ({"jobs": {"shared": False}}, 0)])
def test_agents_see_the_same_entities_unless_told_otherwise(declared, in_common):
    layout = layout_of(Dict(jobs=Box(0, 1, (2, 3))), declared).layout
    assert len(set(layout.identities(0)) & set(layout.identities(1))) == in_common


def test_a_row_for_each_action_is_what_that_action_picks():
    observed = Dict(jobs=Box(0, 1, (2, 3)), servers=Box(0, 1, (4, 2)))
    assert layout_of(observed, {}).layout.action_targets[0] == (2, 3, 4, 5)
    unaimed = layout_of(observed, {"servers": {"first_action": None}}).layout
    assert unaimed.action_targets[0] == (NO_TARGET,) * 4
    assert layout_of(observed, None).layout is None


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"job": {"count": 2}}, "entities.job: give its start, count and features"),
        ({"job": {"start": 5, "count": 2, "features": 3}}, "needs 11 columns.* has 9"),
        ({"job": {"start": 0, "count": 2, "features": 2}}, "overlaps job"),
        ({"job": {"begin": 0}}, "entities.job.begin.*start, count, features"),
        ({"job": 3}, "entities.job=3"),
        ({"rows": {"measured_from": [2, 3, 9]}}, r"own columns, not \[3, 9\]"),
        ({"rows": {"measured_from": [0, 1, 2, 0]}}, "more columns than a row, which has 3"),
        ({"rows": {"features": ["x", "y"]}}, r"2 features do not make up its shape, \(2, 3\)"),
        ({"rows": {"first_action": 3}}, "row 1 needs action 4"),
    ],
)
def test_a_wrong_declaration_is_explained(declared, message):
    with pytest.raises(UsageError, match=message):
        layout_of(Dict(own=Box(0, 1, (3,)), rows=Box(0, 1, (2, 3))), declared)
