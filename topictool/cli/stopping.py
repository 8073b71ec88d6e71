"""Ctrl-C and SIGTERM as a request to stop, which long work may answer after saving its state."""

import os
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer
from time import monotonic
from types import FrameType

import click

from topictool.cli.terminal import say
from topictool.core.progress import Stop, stop_requests

_RETRY = 0.05  # seconds
# An exception in these is swallowed with a traceback, or leaves the compiler's cache half written.
_COMPILER = ("llvmlite.binding", "numba.core.caching")
_CALLBACKS = ("importlib.", "weakref", "_weakrefset")


class _OnSignals(Stop):
    """Raises KeyboardInterrupt `patience` seconds after a signal, unless the work stops first."""

    def __init__(self) -> None:
        self._deadline = 0.0
        self._answered = False
        self._reminders: list[Timer] = []

    def answer(self) -> None:
        self._answered = True
        for reminder in self._reminders:
            reminder.cancel()
            reminder.join()

    def on_signal(self, number: int, frame: FrameType | None) -> None:
        if self._answered:
            return
        if not self.signal:  # a repeat changes nothing: `timeout`, for one, signals twice
            self.signal, self._deadline = number, monotonic() + self.patience
        for reminder in self._reminders:
            reminder.cancel()
        wait = self._deadline - monotonic()
        if wait <= 0 and frame and _may_interrupt(frame):
            raise KeyboardInterrupt
        reminder = Timer(max(wait, _RETRY), _signal_again, (number,))
        reminder.start()
        self._reminders.append(reminder)


@contextmanager
def stoppable() -> Iterator[None]:
    """Either signal unwinds the block, so that it leaves no lock and no draft behind."""
    stop = _OnSignals()
    before = {kind: signal.signal(kind, stop.on_signal) for kind in (signal.SIGINT, signal.SIGTERM)}
    try:
        with stop_requests.set(stop):
            yield
    except BaseException as error:
        if not stop.signal:
            raise
        # Libraries may have turned the interrupt into an error of their own.
        say("Interrupted.")
        raise click.exceptions.Exit(128 + stop.signal) from error
    finally:
        stop.answer()
        for kind, handler in before.items():
            signal.signal(kind, handler)


def _signal_again(number: int) -> None:
    if sys.platform == "win32":  # where os.kill ends the process on the spot
        signal.raise_signal(number)
    else:  # unlike that, this wakes the main thread if it is waiting for input
        os.kill(os.getpid(), number)


def _may_interrupt(innermost: FrameType) -> bool:
    return not _is_in(innermost, _CALLBACKS) and not any(
        frame.f_code.co_name == "__del__" or _is_in(frame, _COMPILER)
        for frame, _ in traceback.walk_stack(innermost)
    )


def _is_in(frame: FrameType, modules: tuple[str, ...]) -> bool:
    return str(frame.f_globals.get("__name__")).startswith(modules)
