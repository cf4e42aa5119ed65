"""Stop on Ctrl-C or SIGTERM at a moment when the work can be saved."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__()
        self.number = number


class Interruption:
    """Raises `Interrupted` on a signal. While `deferring`, the first signal is only noted in `received`."""

    def __init__(self) -> None:
        self.received = 0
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

    def _handle(self, number: int, frame: object) -> None:
        if self.received or not self.deferring:
            raise Interrupted(number)
        self.received = number
