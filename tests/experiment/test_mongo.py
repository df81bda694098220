"""What needs no server. tests/services has the rest."""

import json
import socket

import bson
import pytest
from stored_runs import WINS, store_run
from support import LBF, read

from mact.cli import main
from mact.experiment.mongo import address
from mact.experiment.mongo.documents import metric_document, run_document
from mact.experiment.records import read_record

TRAIN = f"--config=iql --env-config=gymma with {LBF} t_max=60 test_nepisode=1"


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("127.0.0.1:27017:mine", "mine"),
        ("mine", "mine"),
        ("127.0.0.1:27017", "sacred"),
        ("mongodb://me:p%40ss@127.0.0.1:27017/mine?authSource=admin", "mine"),
        (" mongodb://127.0.0.1\r\n", "sacred"),
    ],
)
def test_both_forms_of_address(typed, name):
    assert address.choose_database(typed).name == name


@pytest.mark.parametrize(
    "words",
    [
        "-m mongodb://me:hunter2@x@127.0.0.1/db",
        "-m mongodb://me:hunter2/x@127.0.0.1/db",
        "-m mongodb://127.0.0.1/db?appname=a&pasword=hunter2",
        "-m me:hunter2@127.0.0.1:1:db",
        "mongodb://me:hunter2@127.0.0.1/db",
        "-m mongodb://me:hunter2@127.0.0.1/db --no-such-flag",
    ],
)
def test_a_mistake_does_not_repeat_the_password(tmp_path, monkeypatch, capsys, words):
    monkeypatch.chdir(tmp_path)
    assert main([*TRAIN.split(), *words.split()]) == 2
    assert "hunter2" not in "".join(capsys.readouterr())


def test_a_server_that_never_answers_stops_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"mongodb://me:hunter2@127.0.0.1:{mute.getsockname()[1]}/db"
        assert main(["-m", url, *TRAIN.split()]) == 0
    (run,) = tmp_path.glob("results/sacred/*/*/1")
    output = "".join(capsys.readouterr())
    assert read(run, "run")["status"] == "COMPLETED"
    assert "To copy it later: mact sync" in output
    assert "hunter2" not in output
    assert not [
        path for path in tmp_path.rglob("*.*") if path.is_file() and b"hunter2" in path.read_bytes()
    ]


def test_no_document_nears_the_limit(tmp_path):
    steps = list(range(450_000))
    folder = store_run(tmp_path, [0, 1], entry={"fail_trace": ["x" * 17_000_000]})
    (folder / "metrics.json").write_text(json.dumps({WINS: {"steps": steps, "values": steps}}))
    (folder / "cout.txt").write_text("é" * 9_000_000 + "the end", encoding="utf-8")
    record = read_record(folder)
    run, metric = run_document(record), metric_document(record, WINS)
    assert max(len(bson.encode(document)) for document in (run, metric)) < 5_000_000
    assert run["captured_out"].endswith("the end")
    assert (metric["steps"][0], metric["steps"][-1]) == (0, steps[-1])
