import json
import re
from pathlib import Path

import pytest

from mact.cli import main
from mact.config import shipped_names
from mact.sweeps.executors import slurm_parameters
from mact.sweeps.plan import read_plan

SMALL = "algorithms: [qmix]\nenvironments: [sc2sim]\nseeds: [1]\n"


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(text, *updates):
        (tmp_path / "sweep.yaml").write_text(text, encoding="utf-8")
        return read_plan("sweep.yaml", updates)

    return read


def test_lists_make_a_grid_and_later_settings_win(plan):
    text = """
    algorithms:
      - iql
      - {config: qmix, lr: [1e-3, 3e-4], gamma: 0.7}
    environments:
      - {config: sc2sim, env_args: {map_name: [3m, 8m]}, gamma: 0.8, t_max: 7}
      - {config: sc2sim, env_args.map_name: 2s3z, algorithms: vdn}
    overrides: {gamma: 0.9, t_max: 5, batch_size: 3}
    seeds: [4, 5]
    """
    configs = [job.config for job in plan(text, "t_max=9").jobs]
    assert [(c["name"], c["env_args"]["map_name"], c["lr"], c["gamma"]) for c in configs[::2]] == [
        ("iql", "3m", 3e-4, 0.8),
        ("iql", "8m", 3e-4, 0.8),
        ("qmix", "3m", 1e-3, 0.7),
        ("qmix", "3m", 3e-4, 0.7),
        ("qmix", "8m", 1e-3, 0.7),
        ("qmix", "8m", 3e-4, 0.7),
        ("vdn", "2s3z", 5e-4, 0.9),
    ]
    assert [(c["seed"], c["t_max"], c["batch_size"]) for c in configs] == [(4, 9, 3), (5, 9, 3)] * 7


def test_the_shipped_sweeps(no_game):
    plans = {name: read_plan(name, ["seeds=[1]"]).jobs for name in shipped_names("sweeps")}
    assert {name: len(plans[name]) for name in ("quickstart", "table1", "atm")} == {
        "quickstart": 3,
        "table1": 3 * 10,
        "atm": 2 * (4 + 2 * 2 + 2 * 3),
    }
    assert [len(plans[f"ablation_{n}"]) for n in ("horizon", "dropout", "conditioning")] == [
        5,
        5,
        4,
    ]
    longer = {job.cells[1] for job in plans["table1"] if job.config["t_max"] != 50_000}
    assert longer == {"3s_vs_5z"}


def test_a_config_file_is_found_beside_the_sweep(tmp_path, door):
    (tmp_path / "sweep.yaml").write_text(SMALL.replace("sc2sim", "door.yaml"))
    assert read_plan(str(tmp_path / "sweep.yaml"), []).jobs[0].config["env"] == "door"


def test_slurm_settings_reach_sbatch_as_typed(plan):
    text = SMALL + "slurm: {time: 4:00:00, gpus-per-node: 1, partition: a, setup: module load x}"
    parameters = slurm_parameters(plan(text, "slurm.partition=b", "threads=3"))
    given = {"time": "4:00:00", "gpus_per_node": 1, "partition": "b"}
    assert parameters["additional_parameters"].items() > given.items()
    assert (parameters["setup"][0], parameters["cpus_per_task"]) == ("module load x", 3)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds", "sedes", "Nearest valid choices: seeds"),
        ("[1]", "3", "seeds=3"),
        ("[1]", "[1, 1]", "twice for qmix on 3m, seed 1"),
        ("[1]", "[1]\nseeds: [2]", "sets 'seeds' twice"),
        ("[1]", "[1]\noverrides: {seed: 2}", "takes no 'seed'"),
        ("[1]", "[1]\noverrides: {lr: []}", "'lr' is empty"),
        ("[1]", "[1]\noverrides: {lr: [0.1, -1]}", "lr=-1"),
        ("[1]", "[1]\noverrides: {horizon: 4}", "never read 'horizon'"),
        ("[1]", f"[1]\noverrides: {{a: &n {[*range(99)]}, b: *n, c: *n}}", "970,299 jobs"),
        ("[1]", "[1]\nslurm: {partition: a}", "need a time limit"),
        ("[1]", '[1]\nslurm: {time: "1\\nrm x"}', "takes one value"),
        ("[1]", "[1]\nslurm: {time: 9, array: 1-2}", "sets this itself"),
        ("[qmix]", "[qmix, mapo]", "Nearest valid choices: mappo"),
        ("[qmix]", "[{lr: 1}]", "a mapping with a 'config'"),
        ("[qmix]", "[]", "needs 'algorithms'"),
        ("[sc2sim]", "[{config: sc2sim, env_args.map_name: [3m, 8n]}]", "Unknown map '8n'"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_mistake_starts_nothing(tmp_path, monkeypatch, capsys, old, new, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sweep.yaml").write_text(SMALL.replace(old, new))
    assert main(["sweep", "sweep.yaml"]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "results").exists()


def test_a_dry_run_lists_the_jobs_and_writes_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["sweep", "quickstart", "--dry-run", "with", "seeds=[7]"]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["qmix_tuned", "3m", "7", "new", "0/10,000"] in rows
    assert not list(tmp_path.iterdir())


def test_the_manuals_example(plan):
    manual = (Path(__file__).parents[2] / "docs" / "sweeps.md").read_text(encoding="utf-8")
    example = plan("".join(re.findall(r"```yaml\n(.*?)```", manual, re.S)))
    assert len(example.jobs) == 21
    assert slurm_parameters(example)["array_parallelism"] == 20


def test_a_runs_config_json_is_an_algorithm(plan, tmp_path):
    (job,) = plan(SMALL.replace("qmix", "mact"), "horizon=7").jobs
    (tmp_path / "config.json").write_text(json.dumps(job.config | {"data_steps": 5}))
    (again,) = plan(SMALL.replace("qmix", "config.json")).jobs
    assert again.config["horizon"] == 7
    assert "data_steps" not in again.config
