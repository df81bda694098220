"""What submitit runs. It is pickled by value, so it may import nothing of ours."""

import signal
import subprocess
import time

from submitit.helpers import DelayedSubmission


class Launcher:
    """Training has a process of its own, so it can be asked to save whatever it is doing."""

    def __init__(self, command: list[str]) -> None:
        self.command = command
        self.process: subprocess.Popen[bytes] | None = None

    def __call__(self) -> None:
        self.process = process = subprocess.Popen(self.command)
        signal.signal(signal.SIGTERM, lambda *_: process.terminate())
        if status := _wait(process):
            raise SystemExit(status if status > 0 else 128 - status)

    def checkpoint(self) -> DelayedSubmission:
        """submitit calls this from its signal handler, and then requeues the job."""
        if self.process:
            self.process.terminate()
            _wait(self.process)
        return DelayedSubmission(Launcher(self.command))


def _wait(process: subprocess.Popen[bytes]) -> int:
    # Popen.wait holds a lock, on which a signal handler that also waits would block for ever.
    while process.poll() is None:
        time.sleep(0.1)
    return process.returncode
