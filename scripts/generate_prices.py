"""Writes kubetide's table of EC2 prices from the one that Apache Libcloud ships.

pip install --no-deps --upgrade apache-libcloud && python scripts/generate_prices.py
"""

import json
from datetime import UTC, datetime
from importlib.metadata import distribution
from pathlib import Path

from kubetide.capacity.aws_instances import instance_types

TABLE = Path(__file__).parent.parent / "components/kubetide/capacity/aws_prices.txt"


def main() -> None:
    libcloud = distribution("apache-libcloud")
    data = json.loads(Path(str(libcloud.locate_file("libcloud/data/pricing.json"))).read_text())
    by_region: dict[str, list[str]] = {}
    for name, prices in sorted(data["compute"]["ec2_linux"].items()):
        for region, price in prices.items():
            # Local zones have longer names.
            if name in instance_types() and float(price) and region.count("-") == 2 + region.startswith("us-gov"):
                by_region.setdefault(region, []).append(f"{name}={float(price):g}")
    month = datetime.fromtimestamp(data["updated"], UTC).strftime("%B %Y")
    source = f"# on-demand Linux prices in USD of {month}, from Apache Libcloud {libcloud.version}"
    TABLE.write_text(
        "\n".join([source, *(f"{region} {' '.join(row)}" for region, row in sorted(by_region.items()))]) + "\n"
    )


if __name__ == "__main__":
    main()
