"""How long work shows its progress and hears a request to stop. The command line sets both."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar

type Progress = AbstractContextManager[Callable[..., None]]


class Stop:
    """A request to stop, which work may answer at a point where it can save its state."""

    signal = 0  # the one that has come, if any
    patience = 0.0  # seconds that it waits for an answer before it raises KeyboardInterrupt

    def answer(self) -> None:
        """Promise to end soon. Further signals are ignored, so that none cuts a save short."""


progress_bars: ContextVar[Callable[[str, str, int | None], Progress]] = ContextVar("progress_bars")
stop_requests: ContextVar[Stop] = ContextVar("stop_requests")


def progress(title: str, unit: str, total: int | None = None) -> Progress:
    """Yields `advance(steps=1, status="")`, which does nothing unless a bar is to be drawn."""
    bar = progress_bars.get(None)
    return bar(title, unit, total) if bar else nullcontext(lambda steps=1, status="": None)
