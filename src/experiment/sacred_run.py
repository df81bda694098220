"""Sacred's command line, and a run recorded by its file observer."""

import logging
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from docopt import DocoptExit, docopt
from sacred import SETTINGS, Experiment
from sacred.observers import FileStorageObserver
from sacred.run import Run

from ..utils.errors import UsageError, unknown_choice
from ..utils.logging import Logger
from .folders import sacred_folder, task_name, unique_token
from .progress import Progress, describe_test

SETTINGS.CAPTURE_MODE = "sys"  # capturing file descriptors would hide the terminal from the bar
SETTINGS.CONFIG.READ_ONLY_CONFIG = False
SETTINGS.HOST_INFO.INCLUDE_GPU_INFO = False  # it fails where nvidia-smi is present but unusable


class PrintHandler(logging.Handler):
    """Writes to whatever `sys.stdout` is now; both the bar and Sacred replace it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), flush=True)


def parse_sacred_arguments(arguments: list[str]) -> dict[str, Any]:
    """Sacred's flags by long name, its COMMAND, and the words after `with` as UPDATE."""
    experiment = _experiment("mact")
    try:
        options = dict(docopt(experiment.get_usage()[2], arguments, default_help=False))
    except DocoptExit:
        raise UsageError(
            f"Cannot make sense of {' '.join(arguments)!r}. Settings follow the word 'with', "
            "as in: with t_max=10000. See --help."
        ) from None
    command, commands = options["COMMAND"], dict(experiment.gather_commands())
    if command and "=" in command:
        raise UsageError(f"Settings follow the word 'with', as in: with {command}")
    if command and command not in commands:
        raise unknown_choice("command", command, commands)
    return options


def sacred_help() -> str:
    usage = _experiment("mact").get_usage("mact")[1]
    return usage[usage.index("Options:") :].replace("Options:", "Sacred's options:")


def record_run(
    config: dict[str, Any], options: dict[str, Any], notices: list[str], run: Callable[..., Any]
) -> None:
    """Call `run(args, logger, progress)` as a Sacred run. `notices` open and close its output."""
    experiment = _experiment(f"{config['name']}-{task_name(config)}")
    experiment.add_config(config)
    if options["COMMAND"]:
        experiment.run(options["COMMAND"], options=options)
        return

    observer = FileStorageObserver(sacred_folder(config))
    experiment.observers.append(observer)
    progress = Progress()

    @experiment.main
    def train(_run: Run) -> None:
        args = SimpleNamespace(**deepcopy(_run.config), unique_token=unique_token(_run.config))
        logger = _make_logger(args, _run)
        say = logger.console_logger.info
        say(f"{args.name} on {task_name(config)} ({args.env}), seed {args.seed}")
        for line in filter(None, [args.banner, *notices]):
            say(line)
        try:
            training = run(args, logger, progress)
        finally:
            logger.finish()
        for line in notices:
            say(line)
        episodes = f"{args.test_nepisode} episodes, after {training.runner.t_env:,} steps"
        say(f"Result: {describe_test(logger)} over {episodes}")
        if training.models_folder.exists():
            _run.info["models_folder"] = str(training.models_folder)
            say(f"Models: {training.models_folder}")
        if observer.dir:
            say(f"Run: {observer.dir}")

    with progress:
        experiment.run(options=options)


def _experiment(name: str) -> Experiment:
    # Git information is off because gathering it fails where git is not installed.
    experiment: Any = Experiment(name, base_dir=Path(__file__).parents[1], save_git_info=False)
    experiment.logger = logging.getLogger("sacred")
    return experiment


def _make_logger(args: SimpleNamespace, run: Run) -> Logger:
    console = logging.getLogger("mact")
    console.handlers, console.propagate = [PrintHandler()], False
    console.setLevel(logging.INFO)
    logger = Logger(console)
    logger.setup_sacred(run)
    if args.use_tensorboard:
        logger.setup_tb(str(Path(args.local_results_path, "tb_logs", args.unique_token)))
    if args.use_wandb:
        logger.setup_wandb(run.config, args.wandb_team, args.wandb_project, args.wandb_mode)
    return logger
