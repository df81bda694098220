"""From a sweep file to its jobs, each with a checked config."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field, StrictInt

from ..config import config_from_files
from ..config.layers import Layer, find_file, merge, nested, read_updates
from ..config.yaml_files import read_yaml
from ..envs.pettingzoo.keys import key_beside
from ..experiment.folders import safe_name
from ..utils.errors import UsageError, unknown_choice
from ..utils.settings import Settings, dotted
from .job import Job

MAX_JOBS = 10_000
SHOWN_ELSEWHERE = {"config", "name", "env_args.map_name", "env_args.key", "local_results_path"}


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _entries(value: Any) -> list[Any]:
    return [entry if isinstance(entry, dict) else {"config": entry} for entry in _listed(value)]


Entries = Annotated[list[dict[str, Any]], BeforeValidator(_entries)]
Mapping = Annotated[dict[str, Any], BeforeValidator(lambda value: {} if value is None else value)]
Grid = dict[str, list[Any]]  # each dotted key's values


class SweepFile(Settings):
    algorithms: Entries = Field(default_factory=list)
    environments: Entries = Field(min_length=1)
    overrides: Mapping = Field(default_factory=dict)
    seeds: list[Annotated[StrictInt, Field(ge=0, lt=2**31)]] = Field(min_length=1)
    slurm: Mapping = Field(default_factory=dict)


class Plan(NamedTuple):
    name: str
    jobs: list[Job]
    slurm: dict[str, Any]  # empty for a sweep on this machine

    @property
    def folder(self) -> Path:
        """For the jobs' logs. The runs go where any others would."""
        return Path(self.jobs[0].config["local_results_path"], "sweeps", self.name)


def read_plan(name: str, updates: Sequence[str]) -> Plan:
    """`updates`, the words after `with`, come last. They may set `seeds` and `slurm` too."""
    path, typed = find_file("sweeps", name), read_updates(updates).values
    sweep = _read_sweep(path, {key: typed.pop(key) for key in ("seeds", "slurm") if key in typed})
    grids = list(_grids(sweep, typed))
    if (count := len(sweep.seeds) * sum(prod(map(len, g.values())) for g in grids)) > MAX_JOBS:
        raise UsageError(f"{path} makes {count:,} jobs, and a sweep may have {MAX_JOBS:,}.")

    points = [dict(zip(g, values, strict=True)) for g in grids for values in product(*g.values())]
    varying = {
        key
        for key in set().union(*points) - SHOWN_ELSEWHERE
        if len({repr(point.get(key)) for point in points}) > 1
    }
    jobs: dict[str, Job] = {}
    for point in points:
        for job in _jobs(point, sweep.seeds, path, varying):
            if jobs.setdefault(job.key, job) is not job:
                raise UsageError(f"{path} asks twice for {job.title}.")
    return Plan(safe_name(path.stem), list(jobs.values()), sweep.slurm)


def _read_sweep(path: Path, typed: dict[str, Any]) -> SweepFile:
    values, repeated = read_yaml(path)
    if repeated:
        raise UsageError(f"{path} sets {repeated[0]!r} twice. For several values, give a list.")
    for key in values:
        if key not in SweepFile.model_fields:
            raise unknown_choice("key", key, SweepFile.model_fields, f"in {path}")
    try:
        return SweepFile.from_args(SimpleNamespace(**merge([values, typed])))
    except UsageError as error:
        raise UsageError(f"{error}\nIn {path}.") from None


def _grids(sweep: SweepFile, typed: dict[str, Any]) -> Iterator[Grid]:
    """One for each algorithm on each environment. The algorithm's settings win, as in a run."""
    for entry in sweep.environments:
        env = dict(entry)
        algorithms = _entries(env.pop("algorithms", sweep.algorithms))
        if not algorithms or not all("config" in each for each in (env, *algorithms)):
            raise UsageError(
                "A sweep needs 'algorithms' and 'environments'. Each of their entries is a name, "
                "or a mapping with a 'config'."
            )
        env["env-config"] = env.pop("config")
        for algorithm in algorithms:
            layers = map(dotted, (sweep.overrides, env, algorithm, typed))
            grid = {key: _listed(value) for layer in layers for key, value in layer.items()}
            if "seed" in grid:
                raise UsageError("A sweep takes no 'seed'. List them, as in: seeds: [1, 2, 3]")
            if empty := [key for key, values in grid.items() if not values]:
                raise UsageError(f"The list for {empty[0]!r} is empty, so there would be no job.")
            yield grid


def _jobs(point: dict[str, Any], seeds: list[int], path: Path, varying: set[str]) -> Iterator[Job]:
    settings = dict(point)
    alg, env = str(settings.pop("config")), str(settings.pop("env-config"))
    if isinstance(task := settings.get("env_args.key"), str):
        settings["env_args.key"] = key_beside(task, path.parent)
    try:
        layer = Layer(f"by the sweep {path}", nested(settings.items()))
        config, notices = config_from_files(
            alg, env, layer, allow_new_keys=False, beside=path.parent
        )
    except UsageError as error:
        raise UsageError(f"{error}\nThat is in {alg} on {env}. No job was started.") from None
    shown = " ".join(f"{key}={value}" for key, value in settings.items() if key in varying)
    for seed in seeds:
        yield Job(config | {"seed": seed}, notices, shown)
