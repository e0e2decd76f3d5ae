"""`kubetide check` on the production sample, against importing Pulumi, as whole commands in one run."""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median

SAMPLE = Path(__file__).parents[1] / "stacks" / "Pulumi.production.yaml"
CHECK = [Path(sys.executable).with_name("kubetide"), "check", SAMPLE]
IMPORT = [sys.executable, "-c", "import pulumi"]
ROUNDS = 21


def seconds(command: list[str | Path]) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


if __name__ == "__main__":
    # In turns, so that both meet the same load.
    check, pulumi = map(median, zip(*((seconds(CHECK), seconds(IMPORT)) for _ in range(ROUNDS)), strict=True))
    budget = pulumi / 2 + 0.2
    print(f"check {check:.3f} s, import pulumi {pulumi:.3f} s: {check / budget:.2f} of the budget of {budget:.3f} s")
