import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from stored_runs import WINS, after, column, store_run
from support import EPYMARL_SAMPLES

from mact.analysis import figure_files
from mact.analysis.curves import summarise
from mact.analysis.runs import load_runs
from mact.cli import main
from mact.config.layers import shipped_names

STORED_SWEEPS = sorted(Path(__file__).parents[2].glob("benchmarks/results/*/curves.jsonl"))
HOSTILE = '=1+1 <script>alert("x")</script> 50% $x_1^$ a|b \\input{c} [d](e)\nnext'


def by_task(**settings):
    return settings | {"keys_set_by_task": list(settings)}


def test_the_table_by_hand(runs, compare, written):
    for final in (0.2, 0.3, 0.7):
        store_run(runs, [0, final])
    store_run(runs, [0, 0.25], name="qmix")
    compare()
    assert written("summary.csv").splitlines() == [
        "algorithm,env,map,metric,step,seeds,median,mean,std",
        f"mact,sc2sim,3m,{WINS},100,3,0.3,0.4,0.2645751311",  # the root of 0.14 / 2
        f"qmix,sc2sim,3m,{WINS},100,1,0.25,0.25,",
    ]
    assert "| 3m | 100 | 30.0 (26.5), n=3 | 25.0, n=1 |" in written("summary.md")
    assert "| mact | qmix | 1 | 0.67 [too few seeds] |" in written("summary.md")
    assert r"3m & 100 & 30.0 (26.5), n=3 & 25.0, n=1 \\" in written("summary.tex")
    assert "simulator, rules version 2" in written("report.html")
    assert "real-game" not in written("report.html")


def test_seeds_are_aligned_by_step(runs):
    store_run(runs, [0, 1], steps=[0, 100])
    store_run(runs, [0, 0, 0, 0.4], steps=[10, 20, 50, 150])
    steps, (_, median, _) = summarise(load_runs([runs], None, None)[0])
    assert steps.tolist() == [10, 20, 50, 100]
    assert median == pytest.approx([0.05, 0.1, 0.25, 0.6])


def test_the_closing_test_stands_for_the_budget(runs, compare):
    store_run(runs, [0, 0.5, 0.9], steps=[0, 90, 130], t_max=100)
    assert [(row["step"], row["median"]) for row in compare()] == [("100", "0.9")]


def test_methods_are_read_at_one_step(runs, compare, written):
    store_run(runs, [0, 0.5])
    store_run(runs, [0, 0.8], steps=[0, 200], name="qmix")
    assert [(row["step"], row["median"]) for row in compare()] == [("100", "0.5"), ("100", "0.4")]
    assert "where its shortest ends" in written("summary.md")
    assert column(compare("--at", "1.5e2"), "median") == ["0.6"]
    assert "ends at step 100, before 150" in written("summary.md")


def test_variants_are_labelled_by_what_differs(runs, compare):
    for task, budget in (("3m", 100), ("8m", 200)):
        for depth in (12, 4):
            same = {"steps": [0, budget], "map": task, "K_cpc": depth}
            store_run(runs, [0, 1], **same, gamma=1)
            store_run(runs, [0, 1], **same, gamma=1.0, threads=4, save_replay=True)
    rows = compare()
    assert column(rows, "algorithm") == ["mact (K_cpc=4)"] * 2 + ["mact (K_cpc=12)"] * 2
    assert column(rows, "seeds") == ["2"] * 4


@pytest.mark.parametrize(
    ("name", "on_3m", "on_2s3z", "n_methods"),
    [
        ("mact", {"use_entity_layout": True}, {"use_entity_layout": False}, 2),
        ("mact", {"horizon": 8}, {"horizon": 5}, 2),
        ("mact", {"train_interval": None}, {"train_interval": 50}, 2),
        ("mact", by_task(train_interval=200), {"train_interval": 50}, 2),
        ("mine", {"lr": 0.1}, by_task(lr=0.2), 1),
        ("mact_paper", {"horizon": 12}, by_task(horizon=8), 2),
        ("mact_paper", {"horizon": 15, "K_cpc": 8}, {"horizon": 8, "K_cpc": 5}, 1),
        ("mact_paper", {"horizon": 15}, {"horizon": 12}, 2),
        ("mact_paper", {"K_cpc": 5}, {"K_cpc": 8}, 2),
        ("mact_paper_small", {"K_cpc": 8}, {"K_cpc": 5}, 2),
    ],
)
def test_a_method_is_one_only_if_its_own_rules_explain_each_difference(
    runs, compare, written, name, on_3m, on_2s3z, n_methods
):
    store_run(runs, [0, 0.2], name=name, **on_3m)
    store_run(runs, [0, 0.4], name=name, map="2s3z", **on_2s3z)
    assert len(set(column(compare(), "algorithm"))) == n_methods
    for said in ("Mean of medians |  | 30.0", f"From map to map, {name} differs in"):
        assert (said in written("summary.md")) == (n_methods == 1)


def test_runs_of_every_shipped_config_can_be_compared(runs, compare):
    names = shipped_names("algs")
    for name in names:
        store_run(runs, [0, 1], name=name)
    assert set(column(compare(), "algorithm")) == set(names)


def test_what_newer_runs_spell_out_makes_no_variant(runs, compare):
    newer = {"critic_type": "team_critic", "extra_losses": []}
    store_run(runs, [0, 1], train_interval=None)
    store_run(runs, [0, 1], **newer, **by_task(train_interval=200, segment_length=12))
    store_run(runs, [0, 1], map="8m", **newer, **by_task(train_interval=260, segment_length=12))
    store_run(runs, [0, 1], extra_losses=["mine"])
    assert [(row["algorithm"], row["seeds"]) for row in compare()] == [
        ("mact", "2"),
        ("mact", "1"),
        ("mact (extra_losses=['mine'])", "1"),
    ]


def test_variants_stand_in_the_order_of_their_values(runs, compare):
    for rate in (0.2, 10, 5e-5, 0.03, 2):
        store_run(runs, [0, 1], lr=rate)
    assert column(compare(), "algorithm") == [f"mact (lr={lr})" for lr in (5e-5, 0.03, 0.2, 2, 10)]


def test_returns_of_different_tasks_are_never_averaged(runs, compare, written):
    for task, score in (("a", 5645), ("b", 13.3), ("c", 13.0)):
        on_task = {"metric": "test_return_mean", "env": "gymma", "map": task}
        store_run(runs, [0, score], **on_task)
        store_run(runs, [0, 14], name="qmix", **on_task)
    compare()
    assert "1,890" not in written("summary.md")
    assert "of medians" not in written("summary.md") and "Across" not in written("summary.md")
    assert "| mact | qmix | 3 | 0.33 [too few seeds] |" in written("summary.md")


def test_the_leader_of_many_methods_owes_nothing_to_a_tasks_scale(runs, compare, written):
    for rank in range(9):
        for task, score in (("a", 1000 * rank), ("b", -rank), ("c", -rank)):
            store_run(runs, [0, score], name=f"m{rank}", map=task, metric="test_return_mean")
    compare()
    assert written("summary.md").count("| m0 | m") == 1 + 8  # the header, and each of its rivals


def test_different_tasks_are_never_pooled(runs, compare):
    store_run(runs, [0, 1], seed=1)
    store_run(runs, [0, 1], seed=1, env="sc2")
    store_run(runs, [0, 1], seed=1, simulator_version=1)
    store_run(runs, [0, 1], seed=1, resumed_under_simulator_version=3)
    store_run(runs, [0, 1], seed=1, name="qmix", env_args={"reward_sparse": True})
    assert sorted((row["env"], row["map"]) for row in compare()) == [
        ("sc2", "3m"),
        ("sc2sim (simulator_version=1)", "3m"),
        ("sc2sim (simulator_version=2)", "3m"),
        ("sc2sim (simulator_version=2)", "3m (reward_sparse=True)"),
        ("sc2sim (simulator_version=2, then 3)", "3m"),
    ]


def test_a_method_that_lacks_a_map_is_not_aggregated(runs, compare, written):
    store_run(runs, [0, 0.2])
    store_run(runs, [0, 0.4], map="8m")
    store_run(runs, [0, 1], name="qmix")
    compare()
    assert "| Mean of medians |  | 30.0 |  |" in written("summary.md")
    assert "Left out for lack of a map: qmix." in written("summary.md")


def test_every_run_that_is_left_out_is_listed(runs, compare, written):
    older = store_run(runs, [0, 1], seed=9)
    store_run(runs, [0, 0.5], seed=9, entry={"start_time": after(1)})
    torn, bare = store_run(runs, [0, 1]), store_run(runs, [0, 1])
    (torn / "metrics.json").write_text('{"test_')
    (bare / "config.json").unlink()
    reasons = {
        older: "duplicate",
        torn: "Cannot read metrics.json",
        bare: "Cannot read config.json",
        store_run(runs, [0, 1], entry={"status": "FAILED"}): "FAILED",
        store_run(runs, [0, 1], entry={"status": "RUNNING"}): "unfinished",
        store_run(runs, [0, 1], entry={"status": "INTERRUPTED"}): "unfinished",
        store_run(runs, [0, 1], evaluate=True, checkpoint_path="models"): "only tested",
        store_run(runs, [0, float("nan")]): "not finite",
        store_run(runs, [0, "high"]): "not finite",
        store_run(runs, [0]): "do not pair up",
        store_run(runs, [0, 1], steps=[100, 0]): "goes back",
        store_run(runs, [0, 1], metric="loss"): "no test",
        store_run(runs, [0, 1], seed=[1]): "at seed",
    }
    assert [(row["seeds"], row["median"]) for row in compare()] == [("1", "0.5")]
    for folder, reason in reasons.items():
        (line,) = [row for row in written("summary.md").splitlines() if f"/{folder.name} |" in row]
        assert reason in line


def test_an_unfinished_run_counts_at_a_step_that_it_has_reached(runs, compare, written):
    store_run(runs, [0, 1], t_max=500, entry={"status": "RUNNING"})
    assert column(compare("--at", 50), "median") == ["0.5"]
    assert "Counted. It is unfinished (RUNNING) at step 100 of 500." in written("summary.md")


def test_a_folder_that_is_reached_twice_is_one_run(runs, compare, written):
    folder = store_run(runs, [0, 1])
    (runs / "loop").symlink_to(runs)
    assert column(compare(folder), "seeds") == ["1"]
    assert "Remarks" not in written("summary.md")


def test_wall_clock_time_leaves_out_pauses(runs):
    resumes = {"resume_times": [after(1000), after(2000), after(3000)]}
    store_run(runs, [0] * 4, steps=[0, 1, 2, 3], seconds=[5, 20, 1030, 3007], entry=resumes)
    np.testing.assert_allclose(load_runs([runs], None, None)[0][0].seconds, [5, 20, 50, 57])


def test_a_pack_stands_for_its_runs(runs, compare, written, tmp_path):
    resumed = {"resume_times": [after(1000)], "host": {"hostname": "private"}}
    store_run(runs, [0, 0.2, 0.4], steps=[0, 50, 100], seconds=[5, 20, 1030], entry=resumed)
    store_run(runs, [0, 1], name="qmix", entry={"meta": {}})
    store_run(runs, [0, 1], entry={"status": "FAILED"})
    from_folders = compare("--pack")
    pack = shutil.move(tmp_path / "out" / "curves.jsonl", tmp_path)
    shutil.rmtree(runs)
    runs.mkdir()
    assert compare(pack) == from_folders
    ours, theirs = load_runs([Path(pack)], None, None)[0]
    assert (ours.code, theirs.code, ours.seconds.tolist()) == ("mact", "epymarl", [5, 20, 50])
    text = Path(pack).read_text()
    assert "private" not in text

    Path(pack).write_text(text[:-20])
    assert column(compare(pack), "algorithm") == ["mact"]
    assert "curves.jsonl:2 | Left out. Cannot read the line" in written("summary.md")


@pytest.mark.parametrize("pack", STORED_SWEEPS, ids=lambda pack: pack.parent.name)
def test_every_stored_sweep_can_be_compared(pack):
    runs, _ = load_runs([pack], None, 0)
    assert len(runs) == len(pack.read_bytes().splitlines())


def test_the_original_pymarls_runs(runs, compare, written):
    for last_test in (95, 60):
        entry = {"status": "RUNNING", "meta": {}}
        config = {"env": "sc2", "t_max": 100, "test_interval": 10, "rnn_hidden_dim": 64}
        folder = store_run(runs, [], entry=entry, **config)
        (folder / "metrics.json").write_text("{}")
        scalar = {"py/object": "numpy.float64", "dtype": "float64", "value": 0.75}
        info = {WINS: [0, scalar], f"{WINS}_T": [10, last_test]}
        (folder / "info.json").write_text(json.dumps(info))
    assert [(row["seeds"], row["step"], row["median"]) for row in compare()] == [
        ("1", "95", "0.75")
    ]
    assert "its points have no times" in written("summary.md")


@pytest.mark.skipif(not EPYMARL_SAMPLES.exists(), reason="needs the sample runs")
def test_epymarls_runs_are_told_from_ours(runs, compare):
    shutil.copytree(EPYMARL_SAMPLES, runs)
    theirs = json.loads((runs / "qmix/sacred/1/config.json").read_text())
    ours = store_run(runs, [0, 1], steps=[0, 20000], metric="test_return_mean")
    (ours / "config.json").write_text(json.dumps(theirs | {"td_lambda": 0}))
    rows = compare()
    assert column(rows, "algorithm") == ["mappo", "qmix (code=epymarl)", "qmix (code=mact)"]
    assert {(row["metric"], row["step"]) for row in rows} == {("test_return_mean", "20000")}


def test_names_stay_text(runs, compare, written, tmp_path, monkeypatch):
    monkeypatch.setattr(figure_files, "FIGURES_WORTH_A_PROCESS", 2)
    store_run(runs, [0, 1], name=HOSTILE, map="../$\\frac$")
    store_run(runs, [0, 1], name="_hidden", map="..:$\\frac$")
    rows = compare("--paper", draw=True)
    assert rows[0]["algorithm"] == "'" + HOSTILE.replace("\n", " ")
    assert "<script" not in written("report.html")
    assert "&lt;script&gt;alert(&quot;x&quot;)" in written("report.html")
    assert r"50\% \$x\_1\textasciicircum{}\$ a\textbar{}b \textbackslash{}input\{c\}" in written(
        "summary.tex"
    )
    assert r"a\|b \\input{c} [d\](e) next" in written("summary.md")
    assert "| Mean of medians |  | 73.3 | 68.0 | 63.1 | 53.1 | 20.8 | 20.5 |" in written(
        "summary.md"
    )
    assert "real-game results" in written("report.html")
    for kind, magic in (("png", b"\x89PNG"), ("pdf", b"%PDF")):
        figures = list((tmp_path / "out" / "curves").glob(f"*.{kind}"))
        assert [figure.read_bytes()[:4] for figure in figures] == [magic] * 5


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("runs --metric test_batle_won_mean", f"Nearest valid choices: {WINS}"),
        ("runs --at 101", "ends at step 100"),
        ("nowhere", "nowhere is not a folder"),
        ("empty", "no run to compare in empty"),
    ],
)
def test_mistakes_write_nothing(runs, tmp_path, monkeypatch, capsys, words, message):
    store_run(runs, [0, 1])
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    assert main(["compare", *words.split(), "--out", "out"]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
