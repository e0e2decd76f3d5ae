"""Go's durations, such as 90s and 1h30m."""

import re

_UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_SPAN = r"(\d+\.?\d*|\.\d+)(ns|us|ms|s|m|h)"


def seconds(text: str) -> float:
    """Raises ValueError where Go would refuse the text."""
    if not re.fullmatch(f"0|({_SPAN})+", text):
        raise ValueError(text)
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_SPAN, text))
