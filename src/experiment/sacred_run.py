"""A run from start to end, recorded by Sacred."""

import json
import secrets
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from pymongo.database import Database
from sacred.run import Run

from ..components.task import Task
from ..utils.errors import UsageError
from ..utils.files import write_whole
from ..utils.logging import Logger
from .caller import Caller, prepare_process, printing_logger
from .checkpointer import Checkpointer
from .compatibility import FORMAT_VERSION
from .folders import results_folder, sacred_folder, task_name, unique_token
from .mongo.address import choose_database
from .mongo.observer import MongoCopyObserver
from .observer import RunFolderObserver
from .progress import Progress, describe_held_out, describe_test
from .resume_points import ResumePoints
from .sacred_options import make_experiment, sacred_settings
from .stored_run import TASK_FILE, StoredRun
from .trackers import add_trackers

BuildTraining = Callable[[SimpleNamespace, Logger, Task | None], Any]


@sacred_settings()
def start_run(
    config: dict[str, Any],
    options: dict[str, Any],
    notices: list[str],
    build: BuildTraining,
    caller: Caller,
) -> Path | None:
    """Build first, so that a mistake leaves no folder. `notices` open and close the output."""
    database = choose_database(options.get("--mongo_db"))
    options = options | {"--mongo_db": None}  # or Sacred would store it, password and all
    if options.get("COMMAND"):
        make_experiment(config["name"], config).run(options["COMMAND"], options=options)
        return None
    config = {"seed": secrets.randbelow(10**9), **config}
    args = prepare_process(config, unique_token=unique_token(config))
    with closing(build(args, printing_logger(), None)) as training:
        observer = RunFolderObserver(sacred_folder(config), training.logger)
        training.notices[:0] = notices
        try:
            _record(training, config, options, observer, None, database, caller)
        finally:
            if observer.lock:
                observer.lock.release()
    return Path(observer.dir) if observer.dir else None


@sacred_settings()
def resume_run(
    stored: StoredRun,
    config: dict[str, Any],
    notices: list[str],
    build: BuildTraining,
    caller: Caller,
    mongo_db: str | None = None,
) -> None:
    """Nothing in the folder changes until the saved state has been loaded."""
    database = choose_database(mongo_db)
    points = ResumePoints(stored.folder, config)
    state, damage = points.load()
    changes: dict[str, Any] = {"local_results_path": str(results_folder(stored.folder))}
    if state:
        if config["t_max"] < min(t_env := state["counters"][0], stored.config["t_max"]):
            raise UsageError(f"t_max={config['t_max']}: the run has already made {t_env:,} steps.")
        changes |= {"use_cuda": state["device"] == "cuda", "checkpoint_path": ""}
    elif (stored.folder / "metrics.json").exists():  # or else it died before its first step
        raise UsageError(f"{points.folder} holds no checkpoint, so the run cannot go on.")
    args = prepare_process(config, unique_token=stored.token, **changes)
    with closing(build(args, printing_logger(), stored.task() if state else None)) as training:
        observer = RunFolderObserver(stored.folder.parent, training.logger)
        observer.reopen(stored.folder, stored.entry)
        if state:
            training.load_state_dict(state)
            del state  # or the episodes in it would never be freed
        training.notices[:0] = [*notices, *damage, f"It was resumed at {training.place}."]
        _record(training, config, {}, observer, points, database, caller)


def _record(
    training: Any,
    config: dict[str, Any],
    options: dict[str, Any],
    observer: RunFolderObserver,
    points: ResumePoints | None,
    database: Database[Any] | None,
    caller: Caller,
) -> None:
    args, logger, progress = training.args, training.logger, Progress()
    experiment = make_experiment(f"{args.name}-{task_name(config)}", config)
    experiment.observers.append(observer)
    checkpointer = Checkpointer(training, observer, caller)
    streams = training.streams.state_dict()
    say = logger.console_logger.info
    mongo = None if database is None else MongoCopyObserver(database, observer, say)
    experiment.observers += filter(None, [mongo])
    only_tests = args.evaluate or args.save_replay

    @experiment.main
    def train(_run: Run) -> None:
        if observer.dir and not only_tests:
            write_whole(Path(observer.dir, TASK_FILE), json.dumps(training.task.to_json()).encode())
            checkpointer.points = points or ResumePoints(Path(observer.dir), config)
            observer.run_entry.setdefault("seconds_saving", 0)
            _run.info["models_folder"] = str(training.models_folder)
        say(f"{args.name} on {task_name(config)} ({args.env}), seed {args.seed}")
        for line in filter(None, [args.banner, args.device_line, *training.notices]):
            say(line)
        try:
            add_trackers(logger, args, _run, points.step if points else None)
            training.streams.load_state_dict(streams)  # Sacred has just reseeded them
            if only_tests:
                training.evaluate()
            else:
                training.train(progress, checkpointer)
        except BaseException:
            checkpointer.say_how_to_resume()
            _run._get_captured_output()  # Sacred drops the last lines of a run that fails
            raise
        finally:
            logger.finish()
        for line in training.notices:
            say(line)
        say(f"Result: {_describe_result(training, only_tests)}")
        if not only_tests:
            say(f"Models: {training.models_folder}")
        if observer.dir:
            say(f"Run: {observer.dir}")

    meta = {"token": args.unique_token, "format": FORMAT_VERSION}
    with progress, caller.attending(checkpointer, progress):
        try:
            experiment.run(options=options, meta_info=meta)
        finally:
            training.close()  # while a second Ctrl-C can still cut it short
            if mongo:
                mongo.close()
    if observer.error:
        raise observer.error


def _describe_result(training: Any, only_tests: bool) -> str:
    args, logger = training.args, training.logger
    scores = [f"{describe_test(logger)} over {args.test_nepisode} episodes"] * training.has_env
    spent = f"{training.runner.t_env:,} steps"
    if args.data and not only_tests:
        rounds = f"{args.offline_rounds:,} round{'s' * (args.offline_rounds != 1)}"
        logged = f"{rounds} on {args.data_steps:,} logged steps"
        spent = f"{logged}, and then {spent}" if args.t_max else logged
        scores += [] if args.t_max else describe_held_out(logger)
    return f"{'; '.join(scores) or 'an untested team'}, after {spent}"
