import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import generator

from mact.components.entity_layout import EntityLayout
from mact.components.episode_buffer import EpisodeBatch
from mact.components.task import build_scheme
from mact.data.sequence_replay import Events, SequenceReplay, unseen_for

SCHEME = build_scheme({"state_shape": 1, "obs_shape": 1, "n_actions": 2}, common_reward=True)


def episode(number, length, terminated=True):
    """Step t of it sees and earns 100 * number + t."""
    batch = EpisodeBatch(SCHEME, {"agents": 1}, 1, 12)
    marks = 100.0 * number + torch.arange(length + 1)
    batch.update({"obs": marks, "reward": marks}, ts=slice(length + 1))
    batch.update({"actions": 1 + torch.arange(length + 1)}, ts=slice(length + 1))
    batch.update({"terminated": terminated}, ts=length - 1)
    return batch


def replay_of(lengths, capacity, recency=1):
    replay = SequenceReplay(capacity, recency, EntityLayout.flat(1, 1, 2), "cpu")
    for number, length in enumerate(lengths, 1):
        replay.add(episode(number, length))
    return replay


@given(st.lists(st.integers(1, 11), min_size=1, max_size=6), st.integers(2, 40))
def test_segments_surround_every_held_step_and_are_zero_outside_its_episode(lengths, capacity):
    slots = [100 * n + t for n, length in enumerate(lengths, 1) for t in range(length + 1)]
    held = set(slots[-capacity:])
    steps = {slot for slot in held if slot + 1 in held}
    segments = replay_of(lengths, capacity).sample(1000, before=2, length=5, generator=generator())
    assert set(segments.rewards[:, 2].tolist()) == steps
    for row, drawn in enumerate(segments.rewards[:50, 2].tolist()):
        around = [drawn + offset for offset in range(-2, 4)]
        assert segments.obs[row].flatten().tolist() == [slot * (slot in held) for slot in around]
        assert segments.valid[row].tolist() == [slot in steps for slot in around[:-1]]
        assert segments.rewards[row].tolist() == [slot * (slot in steps) for slot in around[:-1]]
        assert segments.continues[row].tolist() == [{s, s + 1} <= steps for s in around[:-1]]
        earlier = [around[0] - back for back in (4, 3, 2, 1)]
        assert segments.last_seen[row].item() == earlier[-1] * (earlier[-1] in held)
        assert segments.last_actions[row, 0].tolist() == [
            (s % 100 + 1) * (s in held) for s in earlier
        ]
        assert segments.clock[row] == drawn % 100 - 2


def test_a_sighting_is_remembered_for_as_long_as_a_byte_can_count():
    obs = torch.zeros(300, 1, 1)
    obs[[2, 4]] = 1
    ages = unseen_for(EntityLayout.flat(1, 1, 2), obs).flatten().tolist()
    assert ages == [0, 0, 0, 1, 2, *range(1, 256), *[0] * 40]


@pytest.mark.parametrize(("recency", "share"), [(1, 0.25), (2, 0.5)])
def test_recency_sets_how_often_the_newest_quarter_is_drawn(recency, share):
    drawn = replay_of([11] * 40, 1000, recency).sample(10_000, 0, 1, generator()).rewards
    assert (drawn >= 3100).float().mean().item() == pytest.approx(share, abs=0.02)


@pytest.mark.parametrize(("capacity", "share"), [(100, 0.5 + 0.5 * 0.1), (10, 1)])
def test_half_of_the_draws_pass_over_the_logs(capacity, share):
    replay, resumed = replay_of([], capacity), replay_of([], capacity)
    for number in range(1, 10):
        replay.add_logged(episode(number, 9))
    replay.add(episode(10, 9))
    resumed.load_state_dict(replay.state_dict())
    drawn = resumed.sample(4000, before=0, length=1, generator=generator()).rewards
    assert (drawn >= 1000).float().mean() == pytest.approx(share, abs=0.02)


def test_the_deviation_of_rewards_skips_the_slots_that_have_none():
    assert replay_of([1, 1], capacity=9).reward_deviation() == 50  # of 100 and 200


@pytest.mark.parametrize("terminated", [True, False])
def test_episodes_are_copied_and_a_time_out_continues(terminated):
    replay, batch = replay_of([], 10), episode(1, 1, terminated)
    replay.add(batch)
    batch["obs"].zero_()
    segments = replay.sample(1, 0, 1, generator())
    assert segments.obs.flatten().tolist() == [100, 101]
    assert segments.continues.item() != terminated


def first_steps_drawn(paid, events):
    """From three episodes of eight steps, the first of which has lost five slots."""
    replay = replay_of([8, 8, 8], capacity=22)
    rewards, marks = replay.slots["rewards"], replay.slots["obs"].flatten()
    rewards.fill_(-2)
    for mark, reward in paid.items():
        rewards[marks == mark] = reward
    return replay.sample_with_events(20_000, 0, 1, events, generator()).obs[:, 0].flatten()


def test_rare_high_rewards_draw_the_steps_that_lead_up_to_them_within_their_episodes():
    """Excesses of 1 and 3 count as (1 + 3)² / (1² + 3²) = 1.6 of the 22 slots."""
    paid = {106: -1, 307: 1, 204: -50, 208: 99}  # no step was taken in an episode's last slot
    even, drawn = (first_steps_drawn(paid, Events(share, lead=3)) for share in (0, 1))
    favoured = {105: 2 / 12, 106: 1 / 12, 305: 1 / 4, 306: 1 / 4, 307: 1 / 4}
    share = 1 - 3 * 1.6 / 22
    for step in drawn.unique().tolist():
        expected = (
            share * favoured.get(step, 0) + (1 - share) * (even == step).float().mean().item()
        )
        assert (drawn == step).float().mean().item() == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("paid", [{}, dict.fromkeys(range(300, 308), 1)])
def test_rewards_that_are_not_rare_change_nothing(paid):
    assert torch.equal(*(first_steps_drawn(paid, Events(share, lead=3)) for share in (0, 1)))
