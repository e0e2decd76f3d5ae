"""EC2 prices, from the table that scripts/generate_prices.py writes."""

from functools import cache
from pathlib import Path

HOURS_A_MONTH = 730


@cache
def _lines() -> list[str]:
    return Path(__file__).with_name("aws_prices.txt").read_text().splitlines()


def price_source() -> str:
    return _lines()[0].removeprefix("# ")


@cache
def hourly_prices(region: str) -> dict[str, float]:
    """By instance type. Empty for a region that the table lacks."""
    row = next((line.split()[1:] for line in _lines() if line.startswith(f"{region} ")), [])
    return {name: float(price) for name, _, price in (each.partition("=") for each in row)}
