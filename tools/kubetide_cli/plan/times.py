"""Reads a column of times, in whichever one spelling it has."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from itertools import pairwise

from kubetide.derive.command_line import seconds
from kubetide.spec.findings import Mistake

_DATES = (
    "%d.%m.%Y",
    "%d.%m.%y",
    "%Y/%m/%d",
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d/%m/%y",
    "%m/%d/%y",
    "%d-%m-%Y",
    "%d %b %Y",
)
_CLOCKS = ("%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p")
_UNITS = {"min": 60, "hour": 3600, "day": 86400}

Reader = Callable[[str], float]


def _stamp(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _by_format(date: str) -> Reader:
    def read(text: str) -> float:
        for clock in (*_CLOCKS, ""):
            try:
                return _stamp(datetime.strptime(text, f"{date} {clock}".strip()))
            except ValueError:
                continue
        raise ValueError(text)

    return read


def _number(text: str) -> float:
    if not re.fullmatch(r"\d{1,13}([.,]\d+)?", text, re.ASCII):
        raise ValueError(text)
    value = float(text.replace(",", "."))
    return value / 1000 if value > 1e11 else value  # Unix time in milliseconds, as Grafana exports it.


def offsets(cells: Sequence[tuple[int, str]], title: str) -> list[float]:
    """Seconds from the first row. Bare numbers are seconds, unless the column's title names another unit."""
    unit = next((factor for word, factor in _UNITS.items() if word in title.lower()), 1)
    clock, plain = _by_format(""), lambda text: _number(text) * unit
    readers: list[Reader] = [
        plain,
        seconds,
        clock,
        lambda text: _stamp(datetime.fromisoformat(text)),
        *map(_by_format, _DATES),
    ]
    readings, furthest = [], 0
    for read in readers:
        times: list[float] = []
        try:
            for _, text in cells:
                times.append(read(text))
                # A clock that runs back by more than half a day has passed midnight.
                while read is clock and len(times) > 1 and times[-2] - times[-1] > 43200:
                    times[-1] += 86400
        except ValueError:
            furthest = max(furthest, len(times))
            continue
        readings.append([each - times[0] for each in times])
        if read is plain:
            break
    if not readings:
        line, text = cells[furthest]
        raise Mistake(
            f"{text!r}, on line {line}, is not a time like those before it", "use seconds, 08:30 or 2026-01-31 08:30"
        )
    ordered = [times for times in readings if all(one < other for one, other in pairwise(times))]
    if not ordered:
        line = next(cells[index + 1][0] for index, (one, other) in enumerate(pairwise(readings[0])) if one >= other)
        raise Mistake(
            f"the time on line {line} is not after the one before it", "sort the rows, and keep one for each time"
        )
    if any(times != ordered[0] for times in ordered):
        raise Mistake("the dates could have the day or the month first", "write them like 2026-01-31 08:30")
    return ordered[0]
