"""What a run may do to the process of whoever started it."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from copy import deepcopy
from multiprocessing import current_process
from types import SimpleNamespace
from typing import Any

import torch
from sacred.randomness import set_global_seed

from ..utils.devices import choose_device
from ..utils.errors import UsageError
from ..utils.logging import Logger
from ..utils.randomness import GlobalStreams

SHORTEST_SAVE_INTERVAL = 5  # seconds
SAVING_SHARE = 0.02  # of a run's time


class Caller:
    """A program that calls a run as a function. The command line does more: see `cli/process.py`.

    Its signals stay its own, so Ctrl-C stops the run wherever it is. Saving often makes that cheap.
    """

    def stop_wanted(self) -> KeyboardInterrupt | None:
        return None

    def save_interval(self, longest: float, save_seconds: float) -> float:
        return min(longest, max(SHORTEST_SAVE_INTERVAL, save_seconds / SAVING_SHARE))

    def resume_command(self, folder: str) -> str:
        return f"mact.load({folder!r}).resume()"

    def extend_command(self, setting: str) -> str:
        return f"call resume({setting})"

    def attending(self, checkpointer: Any, progress: Any) -> AbstractContextManager[object]:
        """Entered for as long as the run is being recorded."""
        return nullcontext()


@contextmanager
def borrowed_process() -> Iterator[None]:
    """Puts back torch's settings and the global random streams. Gradients are on meanwhile."""
    if getattr(current_process(), "_inheriting", False):  # as multiprocessing itself checks
        raise UsageError(
            "A worker process is importing the script that started it, and has reached a call to "
            'MACT. Put such calls under `if __name__ == "__main__":`, or set runner="episode".'
        )
    threads, dtype = torch.get_num_threads(), torch.get_default_dtype()
    streams = GlobalStreams("cuda" if torch.cuda.is_initialized() else "cpu")
    try:
        torch.set_default_dtype(torch.float32)
        with streams.preserved(), torch.inference_mode(False):
            yield
    finally:
        torch.set_num_threads(threads)
        torch.set_default_dtype(dtype)


def prepare_process(config: dict[str, Any], **changes: Any) -> SimpleNamespace:
    """The `args` that components are built with. Call it inside `borrowed_process`."""
    args = SimpleNamespace(**deepcopy(config) | changes)
    device = choose_device(args.use_cuda)
    args.device, args.use_cuda = device.type, device.type == "cuda"
    args.device_line = device.line
    torch.set_num_threads(args.threads)
    set_global_seed(args.seed)
    return args


class PrintHandler(logging.Handler):
    """Writes to whatever `sys.stdout` is now; both the bar and Sacred replace it."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # Ctrl-C also ends a `| tee`, which must not stop the save
            print(self.format(record), flush=True)


def printing_logger() -> Logger:
    """Its console is no part of `logging`'s tree, which stays as the caller set it up."""
    console = logging.Logger("mact", logging.INFO)
    console.addHandler(PrintHandler())
    return Logger(console)
