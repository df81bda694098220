"""Against a real mongod."""

import json
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from pymongo import MongoClient
from stored_runs import after, store_run
from support import EPYMARL_SAMPLES, LBF, read, wait_for

from mact.cli import main
from mact.experiment.mongo import servers
from mact.experiment.mongo.copying import copy_run, prepare

pytestmark = pytest.mark.services

TRAIN = f"--config=iql --env-config=gymma with {LBF} test_nepisode=1 test_interval=100 batch_size=2"


class Mongo(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.port = folder, servers.free_port()
        self.url = f"mongodb://127.0.0.1:{self.port}/sacred"
        self.database = MongoClient(self.url).sacred

    def start(self):
        self.enter_context(servers.mongod(self.folder, self.port))

    def contents(self):
        return {name: list(self.database[name].find()) for name in ("runs", "metrics")}

    def assert_holds(self, folder):
        (run,) = self.database.runs.find({"config": read(folder, "config")})
        assert run["status"] == read(folder, "run")["status"]
        assert {
            metric["name"]: (metric["steps"], metric["values"])
            for metric in self.database.metrics.find({"run_id": run["_id"]})
        } == {name: (c["steps"], c["values"]) for name, c in read(folder, "metrics").items()}


@pytest.fixture
def mongo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Mongo(tmp_path / "server") as server:
        server.start()
        yield server


def only_run(tmp_path):
    (run,) = tmp_path.glob("results/sacred/*/*/1")
    return run


def test_a_run_that_is_resumed_elsewhere_stays_one_run(mongo, tmp_path, monkeypatch):
    mongo.database.runs.insert_many([{"_id": 7}, {"_id": "left by another tool"}])
    assert main(["-m", f"127.0.0.1:{mongo.port}:sacred", *TRAIN.split(), "t_max=250"]) == 0
    mongo.assert_holds(only_run(tmp_path))
    mongo.database.runs.update_one({"_id": 8}, {"$set": {"omniboard.notes": "mine"}})

    moved = shutil.copytree(only_run(tmp_path), tmp_path / "moved")
    monkeypatch.setenv("MACT_MONGO_URL", mongo.url)
    assert main(["resume", str(moved), "with", "t_max=500"]) == 0
    assert main(["sync", "results"]) == 0  # the old copy must not undo that
    mongo.assert_holds(moved)
    assert mongo.database.runs.count_documents({}) == 3
    assert mongo.database.runs.find_one({"_id": 8})["omniboard"] == {"notes": "mine"}


def test_outages_at_the_start_in_the_middle_and_at_the_end_lose_nothing(mongo, tmp_path):
    def latest_step():
        metric = mongo.database.metrics.find_one({"name": "test_return_mean"})
        return metric["steps"][-1] if metric else 0

    mongo.close()
    log = tmp_path / "log"
    words = ["-m", mongo.url, "--beat-interval=0.5", *TRAIN.split(), "t_max=1e9"]
    with log.open("w") as file:
        process = subprocess.Popen([sys.executable, "-m", "mact", *words], stdout=file)
    try:
        reached = 0
        for outages in (1, 2):
            wait_for(lambda n=outages: log.read_text().count("does not answer") == n)
            mongo.start()
            wait_for(lambda earlier=reached: latest_step() > earlier + 500)
            reached = latest_step()
            mongo.close()
    finally:
        process.terminate()
    assert process.wait(25) == 128 + signal.SIGTERM
    assert "mact sync" in log.read_text()

    mongo.start()
    assert main(["sync", "results", "-m", mongo.url]) == 0
    mongo.assert_holds(only_run(tmp_path))


def test_sync_fills_gaps_and_otherwise_writes_nothing(mongo, tmp_path, capsys):
    folders = [store_run(tmp_path / "runs", [0, final]) for final in (0.5, 1)]
    (store_run(tmp_path / "runs", [0, 1]) / "run.json").write_text("{")
    if EPYMARL_SAMPLES.exists():
        folders += shutil.copytree(EPYMARL_SAMPLES, tmp_path / "runs/theirs").glob("*/sacred/1")
    sync = ["sync", "runs", "-m", mongo.url]
    assert main(sync) == 0
    assert "Skipped runs/3. Cannot read" in capsys.readouterr().out
    first = mongo.contents()
    assert main(sync) == 0
    assert f"{len(folders)} unchanged" in capsys.readouterr().out
    assert mongo.contents() == first

    mongo.database.metrics.delete_one({})
    mongo.database.runs.delete_one({"_id": 2})
    assert main(sync) == 0
    for folder in folders:
        mongo.assert_holds(folder)
    assert mongo.database.metrics.count_documents({}) == len(first["metrics"])


def test_runs_copied_at_once_get_one_id_each(mongo, tmp_path):
    folders = [
        store_run(tmp_path / "runs", [0, 1], entry={"heartbeat": after(9)}) for _ in range(20)
    ]
    prepare(mongo.database)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda folder: copy_run(mongo.database, folder), sorted(folders * 2)))
    assert sorted(mongo.database.runs.distinct("_id")) == list(range(1, 21))
    for folder in folders:
        mongo.assert_holds(folder)


def test_a_password_is_used_and_never_kept(mongo, tmp_path, capsys):
    mongo.database.command("createUser", "me", pwd="hunter2", roles=["readWrite"])
    url = mongo.url.replace("//", "//me:hunter2@")
    assert main(["-m", url, *TRAIN.split(), "t_max=60"]) == 0
    mongo.assert_holds(only_run(tmp_path))
    assert main(["sync", "results", "-m", url.replace("hunter2", "hunter22")]) == 1
    output = "".join(capsys.readouterr())
    assert "MongoDB refused (AuthenticationFailed)" in output
    assert "hunter2" not in output + json.dumps(mongo.contents(), default=str)
