"""The signals that ask a run to save and stop."""

import signal
import socket
from collections.abc import Callable
from multiprocessing.connection import wait
from threading import Thread
from time import monotonic
from typing import Self

# SIGUSR1 is Slurm's warning that a job is about to end. Windows has none.
STOP_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR1") if hasattr(signal, name)
]


class Stopped(KeyboardInterrupt):
    """Sacred records a KeyboardInterrupt as INTERRUPTED."""

    def __init__(self, number: int) -> None:
        self.exit_status = 128 + number


class StopRequest:
    """While entered, a stop signal only sets `number`, for the program to act on when it is ready.

    If it has not left `grace` seconds later, or at a further SIGINT, `abandon(number)` is called
    from another thread. That thread hears of signals through a socket, because Python runs no
    handler while the main thread is inside a long call to torch or to the game.
    """

    def __init__(
        self, grace: float, announce: Callable[[], None], abandon: Callable[[int], None]
    ) -> None:
        self.grace, self.announce, self.abandon = grace, announce, abandon
        self.number: int | None = None

    def __enter__(self) -> Self:
        self._inbox, self._outbox = socket.socketpair()
        self._outbox.setblocking(False)
        self._earlier_fd = signal.set_wakeup_fd(self._outbox.fileno())
        self._earlier = {number: signal.signal(number, lambda *_: None) for number in STOP_SIGNALS}
        self._watcher = Thread(target=self._watch, daemon=True)
        self._watcher.start()
        return self

    def __exit__(self, *error: object) -> None:
        signal.set_wakeup_fd(self._earlier_fd)
        self._outbox.close()
        self._watcher.join()
        self._inbox.close()
        for number, handler in self._earlier.items():
            signal.signal(number, handler)

    def _watch(self) -> None:
        while self.number is None:
            if not (heard := self._inbox.recv(1)):
                return
            if heard[0] in STOP_SIGNALS:
                self.number = heard[0]
        deadline = monotonic() + self.grace
        self.announce()
        while wait([self._inbox], max(0, deadline - monotonic())):
            if not (heard := self._inbox.recv(1)):
                return
            if heard[0] == signal.SIGINT:
                break
        self.abandon(self.number)
