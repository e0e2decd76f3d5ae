"""Writes kubetide's table of EC2 prices from the one that Apache Libcloud ships.

pip install --no-deps --upgrade apache-libcloud && python scripts/generate_prices.py
"""

import json
import math
import re
from collections import defaultdict
from datetime import UTC, datetime
from importlib.metadata import distribution
from pathlib import Path
from statistics import median

from kubetide.capacity.aws_instances import instance_types

TABLE = Path(__file__).parent.parent / "components/kubetide/capacity/aws_prices.txt"
_LINEAR = re.compile(r"([cmr][5-8](?!n)|t[34])[a-z-]*\.(?!metal).*")


def _mended(listed: dict[str, float]) -> dict[str, float]:
    """Libcloud lacks some sizes, and lists others up to 10% too high. In these families AWS charges by size alone."""
    types, rates = instance_types(), defaultdict(list)
    for name, price in listed.items():
        if _LINEAR.fullmatch(name):
            rates[name.partition(".")[0]].append(price / types[name].memory_mib)
    lowest = {family: min(each for each in found if each > 0.88 * median(found)) for family, found in rates.items()}
    prices = dict(listed)
    for name, instance in types.items():
        if _LINEAR.fullmatch(name) and (rate := lowest.get(name.partition(".")[0])):
            linear = round(rate * instance.memory_mib, 4)
            prices[name] = listed[name] if listed.get(name, math.inf) < 1.02 * linear else linear
    return prices


def main() -> None:
    libcloud = distribution("apache-libcloud")
    data = json.loads(Path(str(libcloud.locate_file("libcloud/data/pricing.json"))).read_text())
    listed: dict[str, dict[str, float]] = defaultdict(dict)
    for name, prices in data["compute"]["ec2_linux"].items():
        for region, price in prices.items():
            # Local zones have longer names.
            if name in instance_types() and float(price) and region.count("-") == 2 + region.startswith("us-gov"):
                listed[region][name] = float(price)
    by_region = {
        region: [f"{name}={price:g}" for name, price in sorted(_mended(row).items())] for region, row in listed.items()
    }
    month = datetime.fromtimestamp(data["updated"], UTC).strftime("%B %Y")
    source = f"# on-demand Linux prices in USD of {month}, from Apache Libcloud {libcloud.version}"
    TABLE.write_text(
        "\n".join([source, *(f"{region} {' '.join(row)}" for region, row in sorted(by_region.items()))]) + "\n"
    )


if __name__ == "__main__":
    main()
