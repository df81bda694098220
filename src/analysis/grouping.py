"""Which runs are seeds of one method on one task, and what to call them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from pathlib import PurePath
from typing import Any, NamedTuple, TypeVar

from ..envs.absent import NO_ENV
from ..experiment.folders import task_name
from ..utils.logging import BY_ROUND, OFFLINE
from .differences import OF_THE_TASK, settings_of, varying_between_tasks, varying_keys
from .runs import Remark, Run

MAKERS = ("parallel_env", "env", "raw_env")  # what every PettingZoo module calls its task

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


class Suite(NamedTuple):
    """The runs that may share a table."""

    env: str
    rules: str  # the simulator's version, and empty elsewhere
    metric: str

    @property
    def score(self) -> str:
        """What is measured, whether by step or by round."""
        return self.metric.removeprefix(OFFLINE)

    @property
    def unit(self) -> str:
        return "rounds" if self.metric.startswith(BY_ROUND) else "steps"

    @property
    def title(self) -> str:
        if self.env == NO_ENV:
            return "no environment"
        return f"{self.env}: simulator, rules version {self.rules}" if self.rules else self.env


Task = dict[str, list[Run]]  # each method's seeds
Tasks = dict[str, Task]


def group_runs(runs: list[Run]) -> tuple[dict[Suite, Tasks], list[Remark]]:
    suites, remarks = {}, []
    for suite, members in _grouped(runs, _suite).items():
        settings = {run: settings_of(run) for run in members}
        for run, name in _data_names(members).items():
            settings[run]["data"] = name
        task_names = _task_names(settings)
        method_names = _method_names(settings, task_names)
        tasks: Tasks = {}
        for task, on_task in _grouped(members, task_names.__getitem__).items():
            tasks[task] = {}
            for method, seeds in _grouped(on_task, method_names.__getitem__).items():
                tasks[task][method], duplicates = _one_per_seed(seeds)
                remarks += duplicates
        suites[suite] = tasks
    return suites, remarks


def method_names(tasks: Tasks) -> list[str]:
    return sorted({method for task in tasks.values() for method in task}, key=_natural_order)


def short_task_name(name: str) -> str:
    """Without its package or file: "lbforaging:Foraging-8x8" is "Foraging-8x8"."""
    if not (key := re.fullmatch(r"([\w.]+):(\w[^:]*)", name)):
        return name
    maker, bracket, settings = key[2].partition(" (")
    short = key[1].removesuffix(".py").rpartition(".")[2] if maker in MAKERS else maker
    return short + bracket + settings


def differences_between_tasks(tasks: Tasks, method: str) -> list[str]:
    """The method's settings that are not the same on all its tasks, besides the budget."""
    runs = [settings_of(task[method][0]) for task in tasks.values() if method in task]
    return sorted(varying_keys(runs) - {"t_max"})


def _suite(run: Run) -> Suite:
    rules = run.config.get("simulator_version", "unknown" if run.config["env"] == "sc2sim" else "")
    if later := run.config.get("resumed_under_simulator_version"):
        rules = f"{rules}, then {later}"
    metric = run.metric.replace("total_return", "return")  # both are the team's
    return Suite(str(run.config["env"]), str(rules), metric)


def _data_names(runs: list[Run]) -> dict[Run, str]:
    """By its file's name. Data sets that share one are told apart by their digests."""
    logged = (run for run in runs if run.config.get("data_digest"))
    by_digest = _grouped(logged, lambda run: str(run.config["data_digest"]))
    stems = {key: PurePath(str(same[0].config.get("data"))).stem for key, same in by_digest.items()}
    uses = Counter(stems.values())
    return {
        run: stem if uses[stem] == 1 else f"{stem} {digest[:6]}"
        for digest, stem in stems.items()
        for run in by_digest[digest]
    }


def _task_names(settings: dict[Run, dict[str, str]]) -> dict[Run, str]:
    names: dict[Run, str] = {}
    for name, runs in _grouped(settings, lambda run: task_name(run.config)).items():
        keys = filter(OF_THE_TASK.fullmatch, set().union(*map(settings.__getitem__, runs)))
        varying = {key for key in keys if len({settings[run].get(key) for run in runs}) > 1}
        names |= {run: _label(name, settings[run], varying) for run in runs}
    return names


def _method_names(settings: dict[Run, dict[str, str]], tasks: dict[Run, str]) -> dict[Run, str]:
    """Any difference makes a variant, unless the algorithm itself sets that value by task."""
    names: dict[Run, str] = {}
    for name, runs in _grouped(settings, lambda run: str(run.config["name"])).items():
        varying = varying_between_tasks({run: settings[run] for run in runs})
        for on_task in _grouped(runs, tasks.__getitem__).values():
            varying |= varying_keys([settings[run] for run in on_task])
        if any("data_digest" in run.config for run in runs):
            varying.add("data")
        names |= {run: _label(name, settings[run], varying) for run in runs}
    return names


def _label(name: str, settings: dict[str, str], keys: set[str]) -> str:
    shown = [f"{key}={settings[key]}" for key in sorted(keys) if key in settings]
    return f"{name} ({', '.join(shown).replace('env_args.', '')})" if shown else name


def _one_per_seed(runs: list[Run]) -> tuple[list[Run], list[Remark]]:
    """The newest is kept, never the best."""
    kept, remarks = [], []
    for seed, repeats in _grouped(runs, lambda run: int(run.config["seed"])).items():
        kept.append(newest := max(repeats, key=lambda run: (run.started, run.steps[-1])))
        reason = f"It is a duplicate: {newest.folder} has its settings and seed {seed}."
        remarks += [
            Remark(run.folder, reason, is_left_out=True) for run in repeats if run is not newest
        ]
    return kept, remarks


def _grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return {name: groups[name] for name in sorted(groups, key=_natural_order)}


def _natural_order(name: object) -> list[Any]:
    """K_cpc=4 comes before K_cpc=12, and lr=5e-05 before lr=0.03 before lr=0.2."""
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?(?:e-[0-9]+)?)", str(name))
    return [(float(part), part) if index % 2 else part for index, part in enumerate(parts)]
