"""Reads a load from a CSV file: a time, then a column for each workload."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

from kubetide.derive.replay import Demand
from kubetide.derive.targets import resource_targets
from kubetide.spec import Finding, Stack, StackError
from kubetide.spec.findings import Mistake, suggest
from kubetide_cli.plan.times import offsets

_MAX_BYTES = 10 * 1024**2
_MAX_SECONDS = 31 * 86400
_COLUMN = re.compile(r"(?P<name>[a-z0-9-]+)(?:[ .:_/(]+(?P<unit>replicas|pods|cpu|cores)\)?)?")

Row = tuple[int, list[str]]


def read_load(path: Path, stack: Stack) -> dict[str, Demand]:
    line = None
    try:
        (line, header), *rows = _rows(path, stack)
        columns = {index: _column(title, stack) for index, title in enumerate(header) if index and title}
        if len({name for name, _ in columns.values()}) < len(columns):
            raise Mistake("a workload has two columns", "keep its replicas or its CPU")
        if not rows:
            raise Mistake("no row follows the header", "add a row for each time at which the demand changes")
        values: dict[int, list[tuple[int, float]]] = {index: [] for index in columns}
        for number, (line, cells) in enumerate(rows):  # noqa: B007
            if any(cell for index, cell in enumerate(cells) if index and index not in columns):
                raise Mistake("the row has more values than the header", "with decimal commas, separate by semicolons")
            for index, cell in enumerate(cells):
                if index and cell:
                    values[index].append((number, _number(cell, columns[index][1])))
        line = None
        times = offsets([(line, cells[0]) for line, cells in rows], header[0])
        if times[-1] > _MAX_SECONDS:
            raise Mistake(f"it spans {times[-1] / 86400:.0f} days, and a replay takes 31", "shorten it")
        if empty := [columns[index][0] for index, found in values.items() if not found or found[0][0]]:
            raise Mistake(f"{empty[0]} has no value in the first row", "give its demand at the start")
    except Mistake as mistake:
        place = f"{path.name}:{line}" if line else path.name
        raise StackError([Finding.error(place, mistake.message, mistake.fix, "load-file")]) from None
    return {
        name: Demand(
            "cpu" if unit == "cpu" else "replicas", [(times[number], value) for number, value in values[index]]
        )
        for index, (name, unit) in columns.items()
    }


def _rows(path: Path, stack: Stack) -> Sequence[Row]:
    """From the header on. That is the first row that names a workload: a title may stand above it."""
    if path.stat().st_size > _MAX_BYTES:
        raise Mistake("the file is larger than 10 MiB", "keep one row a minute")
    content = path.read_bytes()
    text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", errors="replace")
    fallback: list[Row] = []
    for delimiter in ";\t,|":
        try:
            table = [
                [cell.strip() for cell in row]
                for row in csv.reader(text.splitlines(), delimiter=delimiter, skipinitialspace=True)
            ]
        except csv.Error as error:
            raise Mistake(f"this is not CSV: {error}", "save it as CSV") from None
        rows = [(line, cells) for line, cells in enumerate(table, 1) if any(cells) and not cells[0].startswith("#")]
        for start, (_, cells) in enumerate(rows[:20]):
            if any(
                (found := _COLUMN.fullmatch(cell.lower())) and found["name"] in stack.workloads for cell in cells[1:]
            ):
                return rows[start:]
        fallback = fallback or [row for row in rows if any(row[1][1:])]
    if not fallback:
        raise Mistake("no row has a time and a workload's name", "start with a header such as time,web")
    return fallback


def _column(title: str, stack: Stack) -> tuple[str, str]:
    found = _COLUMN.fullmatch(title.lower())
    if not found or found["name"] not in stack.workloads:
        fix = suggest(found["name"] if found else title, stack.workloads) if stack.workloads else "add it to workloads"
        raise Mistake(f"the column {title} names no workload", fix)
    scale, unit = stack.workloads[found["name"]].scale, "cpu" if found["unit"] in ("cpu", "cores") else "replicas"
    if unit == "cpu" and not (scale and "cpu" in resource_targets(scale)):
        raise Mistake(f"{found['name']} is not scaled by CPU", "give its replicas")
    return found["name"], unit


def _number(cell: str, unit: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        raise Mistake(f"{cell} could be a thousand times larger or smaller", "write it with a decimal point, or none")
    if not (found := re.fullmatch(r"(\d{1,9}(?:[.,]\d*)?|[.,]\d+)(m?)", cell, re.ASCII)) or (
        found[2] and unit != "cpu"
    ):
        raise Mistake(f"{cell!r} is not a number of {'cores' if unit == 'cpu' else 'pods'}", "write it like 12")
    value = float(found[1].replace(",", ".")) / (1000 if found[2] else 1)
    if unit != "cpu" and not value.is_integer():
        raise Mistake(f"{cell} is not a whole number of pods", "if these are cores, call the column `NAME cpu`")
    return value
