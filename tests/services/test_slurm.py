"""Against a real Slurm of one node, in a network namespace of its own. It needs root."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from forked_runs import logged_values
from support import LBF, read, wait_for

from mact.cli import main

pytestmark = pytest.mark.services

CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
CommunicationParameters=NoInAddrAny
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
NodeName={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=low Nodes=ALL PriorityTier=1 Default=YES
PartitionName=high Nodes=ALL PriorityTier=2 PreemptMode=OFF
"""
# Slurm resolves no address unless there is one besides 127.0.0.1.
DAEMONS = """
ip link set lo up && ip address add 127.0.0.2/8 dev lo && mungekey --create --keyfile="$PWD/key"
munged -F -f -S "$PWD/munge.socket" --key-file=key --pid-file=munge.pid --seed-file=seed &
until [ -S munge.socket ]; do sleep 0.1; done
slurmctld -D & slurmd -D & wait
"""
SETTINGS = "t_max=10000 test_nepisode=2 batch_size=2 test_interval=500"
SWEEP = f"""
algorithms: [iql]
environments: [{{config: gymma, {LBF.replace("=", ": ")}}}]
seeds: [1, 2]
slurm:
  partition: low
  time: 1:00:00
"""


class Cluster:
    def __init__(self, pid):
        self.inside = ["nsenter", f"--target={pid}", "--net"]

    def ask(self, *command):
        return subprocess.run([*self.inside, *command], capture_output=True, text=True).stdout

    def sweep(self, *settings):
        command = [*self.inside, sys.executable, "-m", "mact", "sweep", "sweep.yaml", "with"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen([*command, *SETTINGS.split(), *settings], **pipes)

    def release(self):
        """A requeued job would wait two minutes. One that restarts within a second is refused."""
        wait_for(lambda: self.ask("squeue", "-h", "--array", "-o", "%T").split() == ["PENDING"] * 2)
        for job in self.ask("squeue", "-h", "--array", "-o", "%i").split():
            self.ask("scontrol", "update", f"JobId={job}", "StartTime=now+2")


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sweep.yaml").write_text(SWEEP)
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        config = Path(folder, "slurm.conf")
        config.write_text(CONFIG.format(folder=folder, host=socket.gethostname().split(".")[0]))
        monkeypatch.setenv("SLURM_CONF", str(config))
        command = ["unshare", "--net", "sh", "-c", DAEMONS]
        daemons = subprocess.Popen(command, cwd=folder, start_new_session=True)
        cluster = Cluster(daemons.pid)
        try:
            wait_for(Path(folder, "munge.socket").exists)
            wait_for(lambda: "idle" in cluster.ask("sinfo"))
            yield cluster
            cluster.ask("scancel", "--me")
            wait_for(lambda: not cluster.ask("squeue", "-h"))
        finally:
            os.killpg(daemons.pid, signal.SIGKILL)
            daemons.wait()


def test_jobs_outlive_the_sweep_a_pre_emption_and_their_time_limit(cluster, tmp_path):
    def entries():
        return [read(path.parent, "run") for path in tmp_path.glob("results/sacred/*/*/*/run.json")]

    def are_all(status, resumes):
        states = [(e["status"], len(e.get("resume_times", []))) for e in entries()]
        return states == [(status, resumes)] * 2

    def release_until(status, resumes):
        cluster.release()
        wait_for(lambda: are_all(status, resumes))

    refused = cluster.sweep("slurm.partition=none")
    assert "invalid partition" in refused.communicate(timeout=120)[0].lower()
    assert refused.returncode == 2

    first = cluster.sweep()
    wait_for(lambda: are_all("RUNNING", 0))
    first.send_signal(signal.SIGINT)
    assert "The jobs go on" in first.communicate(timeout=60)[0]
    second = cluster.sweep()

    cluster.ask("sbatch", "--partition=high", "--cpus-per-task=2", "--wrap=true")
    wait_for(lambda: are_all("INTERRUPTED", 0))
    release_until("RUNNING", 1)
    cluster.ask("scancel", "--signal=USR1", "--name=mact-sweep")  # as Slurm warns of the limit
    wait_for(lambda: are_all("INTERRUPTED", 1))
    release_until("COMPLETED", 2)
    assert "2 complete" in second.communicate(timeout=60)[0]
    assert len(list(tmp_path.glob("results/sweeps/sweep/*_log.out"))) == 2

    words = f"--config=iql --env-config=gymma with {LBF} {SETTINGS} seed=1 local_results_path=whole"
    assert main(words.split()) == 0
    runs = tmp_path.glob("*/sacred/*/*/[0-9]")
    whole, broken = (logged_values(run) for run in runs if read(run, "config")["seed"] == 1)
    assert whole == broken
