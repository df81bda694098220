"""Which runs are seeds of one method on one task, and what to call them."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple, TypeVar

from ..experiment.folders import task_name
from ..utils.settings import dotted
from .runs import Remark, Run

# They change neither the task nor what is learnt.
BOOKKEEPING = re.compile(
    r"name|env|simulator_version|sc2_fallback|seed|repeat_id|hypergroup|banner|threads|use_cuda"
    r"|buffer_cpu_only|local_results_path|render|checkpoint_seconds|worker_timeout_seconds"
    r"|test_(nepisode|batch_size|interval)|(\w+_)?log_interval|save_model\w*|use_tensorboard"
    r"|use_wandb|wandb_\w+|env_args\.(map_name|key|seed|replay_\w+|window_size_\w+|debug)"
)
# The global state is only an input to training, so its make-up belongs to the method.
OF_THE_TASK = re.compile(r"reward_scalarisation|env_args\.(?!state_|obs_instead_of_state).*")

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


class Suite(NamedTuple):
    """The runs that may share a table."""

    env: str
    rules: str  # the simulator's version, and empty elsewhere
    metric: str

    @property
    def title(self) -> str:
        return f"{self.env}: simulator, rules version {self.rules}" if self.rules else self.env


Task = dict[str, list[Run]]  # each method's seeds
Tasks = dict[str, Task]


def group_runs(runs: list[Run]) -> tuple[dict[Suite, Tasks], list[Remark]]:
    suites, remarks = {}, []
    for suite, members in _grouped(runs, _suite).items():
        settings = {run: _settings(run) for run in members}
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


def _suite(run: Run) -> Suite:
    rules = run.config.get("simulator_version", "unknown" if run.config["env"] == "sc2sim" else "")
    metric = run.metric.replace("total_return", "return")  # both are the team's
    return Suite(str(run.config["env"]), str(rules), metric)


def _settings(run: Run) -> dict[str, str]:
    found = {key: _as_text(value) for key, value in dotted(run.config).items() if value is not None}
    found["code"] = run.code
    found["checkpoint_path"] = "set" if run.config.get("checkpoint_path") else "unset"
    found.setdefault("reward_scalarisation", "sum")
    return {key: text for key, text in found.items() if not BOOKKEEPING.fullmatch(key)}


def _as_text(value: Any) -> str:
    """7, 7.0 and "7" are one setting."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _task_names(settings: dict[Run, dict[str, str]]) -> dict[Run, str]:
    names: dict[Run, str] = {}
    for name, runs in _grouped(settings, lambda run: task_name(run.config)).items():
        keys = filter(OF_THE_TASK.fullmatch, set().union(*map(settings.__getitem__, runs)))
        varying = {key for key in keys if len({settings[run].get(key) for run in runs}) > 1}
        names |= {run: _label(name, settings[run], varying) for run in runs}
    return names


def _method_names(settings: dict[Run, dict[str, str]], tasks: dict[Run, str]) -> dict[Run, str]:
    """A setting that differs only from one task to the next makes no variant."""
    names: dict[Run, str] = {}
    for name, runs in _grouped(settings, lambda run: str(run.config["name"])).items():
        varying = set()
        for on_task in _grouped(runs, tasks.__getitem__).values():
            varying |= _varying([settings[run] for run in on_task])
        varying = {key for key in varying if not OF_THE_TASK.fullmatch(key)}
        names |= {run: _label(name, settings[run], varying) for run in runs}
    return names


def _varying(runs: list[dict[str, str]]) -> set[str]:
    """A key that one program has and another lacks is no difference: `code` tells those apart."""
    varying = set()
    for key in set().union(*runs):
        codes = {run["code"] for run in runs if key in run}
        if len({run.get(key) for run in runs if run["code"] in codes}) > 1:
            varying.add(key)
    return varying


def _label(name: str, settings: dict[str, str], keys: set[str]) -> str:
    shown = [f"{key}={settings[key]}" for key in sorted(keys) if key in settings]
    return f"{name} ({', '.join(shown).replace('env_args.', '')})" if shown else name


def _one_per_seed(runs: list[Run]) -> tuple[list[Run], list[Remark]]:
    """The newest is kept, never the best."""
    kept, remarks = [], []
    for seed, repeats in _grouped(runs, lambda run: int(run.config["seed"])).items():
        kept.append(newest := max(repeats, key=lambda run: (run.started, run.steps[-1])))
        reason = f"Left out. It is a duplicate: {newest.folder} has its settings and seed {seed}."
        remarks += [(run.folder, reason) for run in repeats if run is not newest]
    return kept, remarks


def _grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return {name: groups[name] for name in sorted(groups, key=_natural_order)}


def _natural_order(name: object) -> list[Any]:
    """K_cpc=4 comes before K_cpc=12."""
    parts = re.split(r"([0-9]+)", str(name))
    return [(len(part), part) if index % 2 else part for index, part in enumerate(parts)]
