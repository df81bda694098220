"""Where logged points go: Sacred always, and TensorBoard and Weights & Biases if asked."""

from hashlib import sha256
from pathlib import Path
from types import SimpleNamespace

from sacred.run import Run

from ..utils.logging import Logger, Tracker

OWN_AXIS = "step_or_round"


def add_trackers(logger: Logger, args: SimpleNamespace, run: Run, resumed_at: int | None) -> None:
    logger.trackers.append(SacredTracker(run, logger))
    if args.use_tensorboard:
        logger.trackers.append(TensorBoardTracker(args, resumed_at))
    if args.use_wandb:
        logger.trackers.append(WandbTracker(args, run))


class SacredTracker(Tracker):
    is_the_record = True

    def __init__(self, run: Run, logger: Logger) -> None:
        """`run.info` also gets the points that were logged before now."""
        self.run = run
        for key, points in logger.recorded.items():
            run.info[f"{key}_T"], run.info[key], _ = map(list, zip(*points, strict=True))

    def write(self, key: str, value: float, t: int) -> None:
        self.run.info.setdefault(f"{key}_T", []).append(t)
        self.run.info.setdefault(key, []).append(value)
        self.run.log_scalar(key, value, t)


class TensorBoardTracker(Tracker):
    def __init__(self, args: SimpleNamespace, resumed_at: int | None) -> None:
        from torch.utils.tensorboard import SummaryWriter

        folder = Path(args.local_results_path, "tb_logs", args.unique_token)
        self.writer = SummaryWriter(str(folder), purge_step=resumed_at and resumed_at + 1)

    def write(self, key: str, value: float, t: int) -> None:
        self.writer.add_scalar(key, value, t)

    def close(self) -> None:
        self.writer.close()


class WandbTracker(Tracker):
    """A resumed run has the same token, and so continues the same run there."""

    def __init__(self, args: SimpleNamespace, run: Run) -> None:
        import wandb

        self.keeps_models = args.wandb_save_model
        self.run = wandb.init(
            entity=args.wandb_team,
            project=args.wandb_project,
            dir=args.local_results_path,
            config=run.config | {"local_results_path": args.local_results_path},
            group=args.name,
            mode=args.wandb_mode,
            id=sha256(args.unique_token.encode()).hexdigest()[:16],
            resume="allow" if args.wandb_mode == "online" else None,
        )
        # Its own step may never go back, and offline rounds are counted before the first real step.
        self.has_own_axis = bool(args.data)
        if self.has_own_axis:
            self.run.define_metric("*", step_metric=OWN_AXIS)

    def write(self, key: str, value: float, t: int) -> None:
        if self.has_own_axis:
            self.run.log({key: value, OWN_AXIS: t})
        else:
            self.run.log({key: value}, step=t)

    def models_saved(self, folder: Path) -> None:
        if self.keeps_models:
            self.run.save(folder / "*", base_path=folder.parent.parent, policy="now")

    def close(self) -> None:
        self.run.finish()
