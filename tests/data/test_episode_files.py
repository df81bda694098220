import tracemalloc

import h5py
import numpy as np
import pytest
from episode_files import REAL_3M, door_fields, store
from numpy.testing import assert_array_equal

from mact import UsageError
from mact.data import episode_file
from mact.data.logs import Logs


@pytest.fixture
def read(tmp_path):
    return lambda fields: list(Logs(store(tmp_path / "logs.h5", fields)).episodes())


def assert_same(episodes, others):
    for episode, other in zip(episodes, others, strict=True):
        assert episode.keys() == other.keys()
        for name in episode:
            assert_array_equal(episode[name], other[name], strict=True)


def test_each_episode_comes_at_its_own_length(read, monkeypatch):
    monkeypatch.setattr(episode_file, "BLOCK_BYTES", 1000)
    fields = door_fields()
    episodes = read(fields)
    assert [len(episode["obs"]) for episode in episodes] == [4, 3, 4, 4, 2, 4]
    for name in ("obs", "state", "avail_actions", "reward", "terminated"):
        assert_array_equal(episodes[4][name], fields[name][4, :2])
    assert_array_equal(episodes[4]["actions"][0], fields["actions"][4, 0])


def test_a_file_as_people_save_it_equals_a_clean_one(read):
    clean = door_fields()
    loose = {name: values.astype(np.float64) for name, values in clean.items()}
    padding = clean["filled"][..., 0] == 0
    loose["obs"][padding], loose["actions"][padding], loose["terminated"][padding] = np.nan, -1, 1
    loose |= {name: loose[name][:, :-1, ..., 0] for name in ("actions", "reward")}
    loose |= {"filled": ~padding, "obs": loose["obs"].reshape(6, 4, 2, 2, 2), "notes": [b"text"]}
    assert_same(read(loose), read(clean))


def test_an_episode_without_its_last_slot_keeps_its_last_step(read):
    fields = door_fields(lengths=[2])
    fields["filled"][0, 2] = 0
    (episode,) = read(fields | {"corrected_terminated": np.ones((1, 4, 1))})
    assert_array_equal(episode["reward"], fields["reward"][0, :3])
    assert episode["terminated"].ravel().tolist() == [0, 1, 0]


def test_a_folder_is_read_as_one_file_and_known_by_its_contents(tmp_path):
    store(tmp_path / "a" / "medium" / "run" / "part_0.h5", door_fields([1, 2]))
    store(tmp_path / "a" / "part_1.HDF5", door_fields([5], n_slots=9))
    (tmp_path / "a" / "._part_1.h5").write_text("a resource fork")
    (tmp_path / "a" / "config.json").write_text("{}")
    logs = Logs(tmp_path / "a")
    assert [len(episode["obs"]) - 1 for episode in logs.episodes()] == [1, 2, 5]
    digest, moved = logs.digest(), (tmp_path / "a").rename(tmp_path / "b")
    assert Logs(moved).digest() == digest != Logs(moved / "medium").digest()


@pytest.mark.parametrize(
    ("field", "place", "value", "message"),
    [
        ("obs", (2, 3, 1, 2), np.nan, "obs, episode 2, step 3, agent 1: column 2 holds nan"),
        ("state", (1, 0, 5), 1e300, r"state, episode 1, step 0: column 5 holds 1e\+300"),
        ("reward", (5, 2), -np.inf, "reward, episode 5, step 2: column 0 holds -inf"),
        ("actions", (3, 1, 0), 3, "actions, episode 3, step 1, agent 0: avail_actions forbids 3"),
        ("actions", (3, 1, 0), -1, "actions, episode 3, .* -1 is not a whole number from 0 to 3"),
        ("actions", (0, 0, 1), 0.5, "actions, episode 0, .* 0.5 is not a whole number"),
        ("avail_actions", (4, 0, 1, 1), 2, "avail_actions, episode 4, .* 2 is not 0 or 1"),
        ("filled", (2, 1), 0, "filled, episode 2, step 1: it is 0 here, and 1 later"),
        ("filled", 5, 0, "filled, episode 5: it has no step"),
        ("terminated", (3, 0), 1, "terminated, episode 3, step 0: the episode ends here"),
        ("terminated", (3, 0), np.nan, "terminated, episode 3, step 0: nan is not 0 or 1"),
    ],
)
def test_a_bad_value_is_named_with_its_place(read, field, place, value, message):
    fields = door_fields()
    fields[field] = fields[field].astype(float)
    fields[field][place] = value
    with pytest.raises(UsageError, match=f"logs.h5: {message}"):
        read(fields)


@pytest.mark.parametrize(
    ("field", "change", "message"),
    [
        ("reward", lambda x: x[:4], "reward, episode 4: it is missing. obs has 6 episodes"),
        ("obs", lambda x: x[:, :3], "obs, episode 0: it is cut short, at 3 of 4 rows"),
        ("actions", lambda x: x[:, :, :1], "actions, episode 0: it has 1 agents, and obs has 2"),
        ("reward", lambda x: x.repeat(3, 2), "reward, episode 0: it has 3 numbers a step"),
        ("obs", lambda x: x.astype("S4"), "obs must hold numbers"),
        ("obs", lambda x: x[:, :, 0, 0], r"obs must hold numbers of shape \(episodes, steps"),
        ("terminated", lambda x: x.repeat(2, 2), "terminated must have one flag a step"),
    ],
)
def test_a_misshapen_field_is_named(read, field, change, message):
    fields = door_fields()
    with pytest.raises(UsageError, match=message):
        read(fields | {field: change(fields[field])})


def test_files_that_cannot_be_read(tmp_path):
    def refusal(path):
        with pytest.raises(UsageError) as error:
            list(Logs(path).episodes())
        return str(error.value)

    assert "holds no .h5" in refusal(tmp_path)
    path = tmp_path / "logs.h5"
    assert "no file or folder" in refusal(path)
    path.write_bytes(store(path, door_fields()).read_bytes()[:-100])
    assert "cut short" in refusal(path)
    path.write_text("version https://git-lfs.github.com/spec/v1")
    assert "not an HDF5 file" in refusal(path)

    with h5py.File(store(path, door_fields()), "a") as file:
        del file["obs"]
    assert "lacks the field obs" in refusal(path)
    with h5py.File(path, "a") as file:
        file["obs"] = h5py.ExternalLink(store(tmp_path / "other.h5", door_fields()), "obs")
    assert "obs must be an array that is stored in the file itself" in refusal(path)

    with h5py.File(path, "a") as file:
        del file["obs"]
        obs = file.create_dataset(
            "obs", data=door_fields()["obs"], chunks=(1, 4, 2, 4), compression=1
        )
        obs.id.write_direct_chunk((4, 0, 0, 0), b"noise")
    assert "obs, episode 4: the file is damaged" in refusal(path)
    with h5py.File(path, "a") as file:
        file.attrs["mact"] = "[1]"
    assert "attribute mact is damaged" in refusal(path)


def test_memory_follows_the_steps_and_not_the_padding(tmp_path):
    with h5py.File(path := tmp_path / "logs.h5", "w") as file:
        for name, values in door_fields([2] * 20).items():
            shape = (20, 10_000, *values.shape[2:])
            file.create_dataset(name, shape, values.dtype, chunks=values.shape)[:, :4] = values
    logs = Logs(path)
    tracemalloc.start()
    episodes = list(logs.episodes())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(episodes) == 20
    assert peak < 500_000  # the padded observations alone are 6,400,000 bytes


@pytest.mark.skipif(not REAL_3M.exists(), reason="needs the real games")
def test_the_real_games_load_unchanged():
    logs = Logs(REAL_3M)
    returns = np.array([episode["reward"].sum() for episode in logs.episodes()])
    assert (len(returns), logs.lengths.sum(), logs.lengths.max()) == (2000, 50_450, 60)
    assert np.mean(returns > 19.9) == pytest.approx(0.54, abs=0.01)
