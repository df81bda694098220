"""One test episode of a stored run, and the files that show it."""

from contextlib import closing
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from .. import envs
from ..components.task import Task
from ..envs.absent import NO_ENV, NOTHING_TO_PLAY
from ..envs.frames import build_for_frames
from ..envs.vector.groups import call
from ..experiment.caller import borrowed_process
from ..experiment.stored_run import read_run
from ..learners.mact.learner import MACTLearner
from ..learners.model_based.learner import ModelBasedLearner
from ..trained import untrained_training
from ..utils.errors import UsageError
from . import documents
from .attention import attention_tables
from .battles import Battle
from .recording import record


@borrowed_process()
def watch(folder: Path, seed: int) -> tuple[dict[str, bytes], list[str]]:
    """Each file's content by its name, and notices."""
    stored = read_run(folder)
    if stored.config["env"] == NO_ENV:
        raise UsageError(NOTHING_TO_PLAY)
    training = untrained_training(stored, test_nepisode=1, seed=seed)
    args, mac = training.args, training.mac
    attends = hasattr(getattr(mac, "agent", None), "attention")
    files: dict[str, bytes] = {}
    notices = list(training.notices)
    with closing(training):
        learner = training.learner  # only MACT's holds a model that its controller does not
        models = {"world_model": learner.world_model} if isinstance(learner, MACTLearner) else {}
        step = stored.load_newest(mac, training.units, **models)
        notices.append(f"The team is that of step {step:,}.")
        if args.env != "sc2sim":
            try:
                files = _as_the_task_renders(args, training.runner.mac, training.task, seed)
            except UsageError as reason:
                if not attends:
                    raise
                notices.append(str(reason))
            if not attends:
                return files, notices
        training.runner.fleet.groups[True].map(call, {0: ("seed", seed)})
        batch = training.runner.run(test_mode=True)

    if args.env == "sc2sim":
        battle = Battle(args, batch)
        notices.append(f"The team {'won' if battle.won else 'lost'} battle {seed} (--seed).")
        files["battle.gif"] = battle.animation()
        if isinstance(learner, ModelBasedLearner):
            files["imagined.gif"] = battle.beside_imagination(learner)
    if attends:
        tables = attention_tables(mac, training.units.standard_batch(batch), args.env)
        section = documents.Section("What each action attends to", tables)
        files["attention.md"] = documents.markdown([section]).encode()
    return files, notices


def _as_the_task_renders(
    args: SimpleNamespace, mac: Any, task: Task, seed: int
) -> dict[str, bytes]:
    if args.env in ("sc2", "sc2v2", "smax"):
        raise UsageError(
            f"{args.env} gives no pictures to record. To see the game, evaluate the run's models "
            "with render=True or save_replay=True."
        )
    rewards = {key: getattr(args, key) for key in ("common_reward", "reward_scalarisation")}
    drawing = {"render_mode": "rgb_array"} if args.env == "smaclite" else {}
    build = partial(envs.REGISTRY[args.env], **args.env_args | {"seed": seed} | drawing, **rewards)
    with closing(build_for_frames(build)) as env:
        call(env, "seed", seed)
        return record(env, mac, task)
