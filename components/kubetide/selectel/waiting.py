"""Waiting for a service that works in the background."""

import time
from collections.abc import Callable, Iterator
from typing import TypeVar

T = TypeVar("T")

SECOND = 1.0  # Every time in this package is a multiple of it.
MINUTE = 60
HOUR = 60 * MINUTE


def attempts(seconds: float) -> Iterator[None]:
    """Yields at once, then after pauses that grow to ten seconds, until they add up to `seconds`."""
    pause, waited = 0.2, 0.0
    yield
    while waited < seconds:
        time.sleep(pause * SECOND)
        waited, pause = waited + pause, min(pause * 1.5, 10)
        yield


def poll(look: Callable[[], T | None], seconds: float) -> T | None:
    """The first true answer, or None when the time is up."""
    return next((answer for _ in attempts(seconds) if (answer := look())), None)
