"""The keys that the host itself reads, whatever the algorithm."""

import os
from pathlib import Path
from typing import Any, Literal

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    ValidationInfo,
    field_validator,
)

from ..envs.smac.game_install import require_extra
from ..utils.files import require_writable
from ..utils.settings import Settings

MAX_ENVS = 4096


class HostSettings(Settings):
    """A field that depends on another is declared after it."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str = Field(min_length=1, max_length=100)
    banner: str
    label: str
    repeat_id: int
    hypergroup: str | None
    seed: int | None = Field(ge=0, lt=2**31)

    learner: str
    mac: str
    runner: str
    env: str
    env_args: dict[str, Any]
    sc2_fallback: bool
    common_reward: bool
    reward_scalarisation: Literal["sum", "mean"]
    bootstrap_time_outs: bool
    calibrate_units: bool

    t_max: NonNegativeInt
    batch_size_run: int = Field(gt=0, le=MAX_ENVS)
    batch_size: PositiveInt
    buffer_size: PositiveInt
    updates_per_iteration: PositiveInt
    use_cuda: bool
    buffer_cpu_only: bool
    threads: int = Field(gt=0, le=1024)
    worker_timeout_seconds: float = Field(gt=0, le=1e6)

    data: str | None
    offline_rounds: NonNegativeInt
    offline_test_interval: PositiveInt
    held_out_share: float = Field(ge=0, lt=1)

    test_nepisode: PositiveInt
    test_batch_size: int = Field(gt=0, le=MAX_ENVS)
    test_interval: PositiveInt
    log_interval: PositiveInt
    runner_log_interval: NonNegativeInt

    local_results_path: str
    use_tensorboard: bool
    use_wandb: bool
    wandb_team: str | None
    wandb_project: str | None
    wandb_mode: Literal["online", "offline", "disabled"]
    wandb_save_model: bool

    checkpoint_seconds: NonNegativeFloat
    save_model: bool
    save_model_interval: PositiveInt
    checkpoint_path: str
    load_step: NonNegativeInt
    evaluate: bool
    save_replay: bool
    render: bool

    @field_validator("batch_size", "buffer_size", mode="before")
    @classmethod
    def _null_follows_batch_size_run(cls, size: Any, info: ValidationInfo) -> Any:
        return info.data.get("batch_size_run", 1) if size is None else size

    @field_validator("buffer_size")
    @classmethod
    def _holds_a_batch(cls, size: int, info: ValidationInfo) -> int:
        if size < info.data.get("batch_size", 0):
            raise ValueError(
                f"it is below batch_size={info.data['batch_size']}, so training would never start"
            )
        return size

    @field_validator("test_nepisode")
    @classmethod
    def _whole_batches(cls, count: int, info: ValidationInfo) -> int:
        at_once = info.data.get("batch_size_run", 1)
        return max(1, count // at_once) * at_once

    @field_validator("local_results_path", "checkpoint_path", "data")
    @classmethod
    def _expand_home(cls, path: str | None) -> str | None:
        return path and os.path.expanduser(path)  # noqa: PTH111 (pathlib's can raise)

    @field_validator("local_results_path")
    @classmethod
    def _can_be_written(cls, path: str) -> str:
        require_writable(Path(path).absolute())
        return path

    @field_validator("evaluate", "save_replay")
    @classmethod
    def _has_a_checkpoint(cls, wanted: bool, info: ValidationInfo) -> bool:
        if wanted and not info.data.get("checkpoint_path"):
            raise ValueError("it needs a checkpoint_path")
        return wanted

    @field_validator("use_tensorboard", "use_wandb")
    @classmethod
    def _is_installed(cls, wanted: bool, info: ValidationInfo) -> bool:
        if wanted:
            require_extra(str(info.field_name).removeprefix("use_"))
        return wanted
