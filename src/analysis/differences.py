"""Which settings tell one run's method or task from another's."""

import re
from functools import cache
from itertools import filterfalse

from ..experiment.compatibility import SET_BY_TASK
from ..experiment.folders import task_name
from ..experiment.records import EARLIER_DATA, RECORDS
from ..utils.settings import dotted
from .runs import Run
from .selection import as_text

# They change neither the task nor what is learnt.
BOOKKEEPING = re.compile(
    r"name|env|sc2_fallback|offline_test_interval|seed|repeat_id|hypergroup|banner|threads|use_cuda"
    r"|buffer_cpu_only|local_results_path|render|checkpoint_seconds|worker_timeout_seconds"
    r"|evaluate|save_replay"  # a run that trained has ignored them
    r"|test_(nepisode|batch_size|interval)|(\w+_)?log_\w*interval|save_model\w*|use_tensorboard"
    r"|use_wandb|wandb_\w+|env_args\.(map_name|key|seed|sizes\.episode_limit|replay_\w+|window_size_\w+|debug)"
)
# The global state is only an input to training, so its make-up belongs to the method.
OF_THE_TASK = re.compile(r"reward_scalarisation|env_args\.(?!state_|obs_instead_of_state).*")
# Newer runs spell these out. For an older run that lacks them, they were so too.
IMPLIED = {("critic_type", "team_critic"), ("extra_losses", "[]")}
OF_THE_DATA = ("offline_rounds", "held_out_share")
DERIVED = {"train_interval", "segment_length"}  # newer runs store the value that null came to


def settings_of(run: Run) -> dict[str, str]:
    """Those that make it the method and the task that it is."""
    found = {key: as_text(value) for key, value in dotted(run.config).items() if value is not None}
    found["code"] = run.code
    found["checkpoint_path"] = "set" if run.config.get("checkpoint_path") else "unset"
    if earlier := run.config.get(EARLIER_DATA):
        found["checkpoint_path"] = f"set, after {sum(map(int, earlier.values()))} logged steps"
    if not run.config.get("checkpoint_path"):
        found.pop("load_step", None)
    if "data_digest" in found:
        found["data"] = found["data_digest"]  # the same wherever its files lie
    elif "held_out_share" in found:
        found = {key: text for key, text in found.items() if key not in OF_THE_DATA}
    found.setdefault("reward_scalarisation", "sum")
    derived = (DERIVED & _listed(run)) - _preset_values(run).keys()
    return {
        key: text
        for key, text in found.items()
        if key.partition(".")[0] not in RECORDS
        and not (BOOKKEEPING.fullmatch(key) or key in derived or (key, text) in IMPLIED)
    }


def _listed(run: Run) -> set[str]:
    keys = run.config.get(SET_BY_TASK)
    return set(map(str, keys)) if isinstance(keys, list) else set()


def varying_between_tasks(settings: dict[Run, dict[str, str]]) -> set[str]:
    """Among one algorithm's runs, less what the algorithm itself sets by task."""
    ruled = set().union(*map(_listed, settings)) - DERIVED
    return varying_keys([_apart_from_task(run, own, ruled) for run, own in settings.items()])


def _apart_from_task(run: Run, settings: dict[str, str], ruled: set[str]) -> dict[str, str]:
    """With one stand-in value for each setting that only follows the run's task.

    A shipped file tells which values those are. Of a user's file, only the keys are known.
    """
    preset = _preset_values(run)
    keys = {key for key, values in preset.items() if settings.get(key) in values}
    return settings | dict.fromkeys({"t_max", *keys, *(ruled - preset.keys())}, "by task")


def _preset_values(run: Run) -> dict[str, set[str]]:
    if run.code != "mact":
        return {}
    return _values_by_rule(str(run.config["name"]), task_name(run.config))


@cache
def _values_by_rule(algorithm: str, task: str) -> dict[str, set[str]]:
    """What a shipped file's `per_map` and `per_team_size` may give on `task`, at any team size."""
    # They load torch, which the processes that draw the figures can do without.
    from ..config.layers import merge, read_file, shipped_names
    from ..config.task_rules import RULE_KEYS, with_rules_applied

    if algorithm not in shipped_names("algs"):
        return {}
    file = read_file("algs", algorithm)
    merged = merge(part.values for part in file.lineage())
    by_size, by_map = (merged.get(key) or {} for key in RULE_KEYS)  # null drops inherited rules
    keys = {key for values in [*by_size.values(), *by_map.values()] for key in values}
    layers = (with_rules_applied([file], size, task) for size in [1, *map(int, by_size)])
    choices = [merge(layer.values for layer in each) for each in layers]
    return {key: {as_text(choice.get(key)) for choice in choices} for key in keys}


def varying_keys(runs: list[dict[str, str]]) -> set[str]:
    """A key that one program has and another lacks is no difference: `code` tells those apart."""
    varying = set()
    for key in filterfalse(OF_THE_TASK.fullmatch, set().union(*runs)):
        codes = {run["code"] for run in runs if key in run}
        comparable = [run for run in runs if "data" in run] if key in OF_THE_DATA else runs
        if len({run.get(key) for run in comparable if run["code"] in codes}) > 1:
            varying.add(key)
    return varying
