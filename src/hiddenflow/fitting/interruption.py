"""Stop on Ctrl-C or SIGTERM at a moment when the work can be saved."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SECONDS_BEFORE_INSISTING = 5.0


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__()
        self.number = number


class Interruption:
    """Raises `Interrupted` on the first signal, or while `deferring` only notes it in `received`.

    Launchers and schedulers each pass a signal on, so later ones do not cut the saving short. Only a Ctrl-C that
    comes well after the first does.
    """

    def __init__(self) -> None:
        self.received = 0
        self.received_at = 0.0
        self.deferring = False

    @contextmanager
    def listening(self) -> Iterator[None]:
        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        before = {number: signal.signal(number, self._handle) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    @contextmanager
    def deferred(self) -> Iterator[None]:
        self.deferring = True
        try:
            yield
        finally:
            self.deferring = False

    def stop(self, number: int) -> Interrupted:
        """The exception for a signal, which may have reached another rank first."""
        if not self.received:
            self.received, self.received_at = number, time.monotonic()
        return Interrupted(number)

    def _handle(self, number: int, frame: object) -> None:
        if not self.received:
            interrupted = self.stop(number)
            if not self.deferring:
                raise interrupted
        elif number == signal.SIGINT and time.monotonic() - self.received_at > _SECONDS_BEFORE_INSISTING:
            raise Interrupted(number)
