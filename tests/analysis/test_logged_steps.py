"""`compare` on runs that were given logged episodes."""

from stored_runs import store_run

KEYS = {"offline_rounds": 100, "held_out_share": 0.05}


def logged(n_steps, path="/a/logs.h5", digest="abc"):
    return KEYS | {"data": path, "data_steps": n_steps, "data_digest": digest}


def cells(rows):
    return [
        (row["algorithm"], int(row["step"]), float(row["median"]), row["seeds"]) for row in rows
    ]


def test_logged_steps_come_first_on_the_axis(runs, compare, written):
    store_run(runs, [0, 0.5], data=None, **KEYS)
    store_run(runs, [0, 0.5])  # from before there were such keys
    store_run(runs, [0.4, 0.9], **logged(60))
    store_run(runs, [0.4, 0.9], **logged(60, "/moved/renamed.h5"))
    assert cells(compare()) == [("mact", 100, 0.5, "2"), ("mact (data=logs)", 100, 0.6, "2")]
    assert "mact (data=logs) was given 60 logged steps" in written("summary.md")
    assert cells(compare("--at", 50)) == [("mact", 50, 0.25, "2")]
    assert "learnt from 60 logged steps, which is more than 50" in written("summary.md")


def test_a_run_on_logs_alone_is_read_at_their_size_and_cuts_no_other_short(runs, compare, written):
    store_run(runs, [0, 0.5], name="online")
    store_run(runs, [0.7], steps=[0], name="few", **logged(20))
    store_run(runs, [0.9], steps=[0], name="many", **logged(500, digest="def"))
    assert cells(compare()) == [
        ("few (data=logs abc)", 20, 0.7, "1"),
        ("many (data=logs def)", 500, 0.9, "1"),
        ("online", 100, 0.5, "1"),
        ("online", 20, 0.1, "1"),
    ]
    duels = written("summary.md").partition("Probability of improvement")[2]
    assert "few" in duels
    assert "many" not in duels


def test_the_logs_behind_a_checkpoint_count_once(runs, compare):
    earlier = {"checkpoint_path": "models", "data_of_checkpoint": {"abc": 60}}
    store_run(runs, [0, 1], name="a", **earlier)
    store_run(runs, [0, 1], name="b", **earlier, **logged(60))
    assert [step for _, step, *_ in cells(compare())] == [160, 160]


def test_runs_with_no_environment_are_compared_by_round(runs, compare, written):
    error = {"metric": "held_out_obs_error_1", "env": "none", "env_args": {"name": "plant"}}
    store_run(runs, [0.3, 0.2], steps=[10, 20], t_max=0, **error, **logged(60))
    store_run(runs, [0.3, 0.3], steps=[10, 20], t_max=0, name="worse", **error, **logged(60))
    assert cells(compare())[0] == ("mact (data=logs)", 20, 0.2, "1")
    assert "Rounds" in written("summary.md")
    assert "1.00 " in written("summary.md").partition("Probability of improvement")[2]


def test_win_rates_by_round_are_percentages_and_are_not_shifted(runs, compare, written):
    wins = "offline_test_battle_won_mean"
    store_run(runs, [0.5, 0.875], steps=[10, 20], metric=wins, t_max=15, **logged(60))
    assert cells(compare("--metric", wins)) == [("mact (data=logs)", 20, 0.875, "1")]
    assert "87.5" in written("summary.md")
