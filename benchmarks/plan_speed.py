"""How `kubetide plan` grows with the number of pods, as whole commands in one run."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

KUBETIDE = Path(sys.executable).with_name("kubetide")
GROUPS, WORKLOADS = 10, 100


def config(pods: int) -> dict[str, Any]:
    each = pods // WORKLOADS
    shapes = [
        {"cpu": f"{100 + 30 * (number % 11)}m", "memory": f"{256 + 128 * (number % 7)}Mi"}
        for number in range(WORKLOADS)
    ]
    return {
        "aws:region": "eu-central-1",
        "kubetide:cluster": {"name": "large", "cloud": "aws", "version": "1.35"},
        "kubetide:nodeGroups": {
            f"g{number}": {"instanceTypes": ["m6i.2xlarge"], "min": 1, "max": 200} for number in range(GROUPS)
        },
        "kubetide:workloads": {
            f"w{number}": shape | {"scale": {"min": each // 3, "max": each}} for number, shape in enumerate(shapes)
        },
        "kubetide:headroom": {f"h{number}": {"for": f"w{number}", "pods": each // 10} for number in range(10)},
    }


def measure(pods: int) -> float:
    """The CPU seconds of the best of three runs."""
    with TemporaryDirectory() as directory:
        path, output = Path(directory, "stack.yaml"), Path(directory, "plan.json")
        path.write_text(json.dumps({"config": config(pods)}))
        runs = []
        for _ in range(3):
            started = time.perf_counter()
            with output.open("w") as file:
                process = subprocess.Popen([KUBETIDE, "plan", path, "--json"], stdout=file, stderr=subprocess.DEVNULL)
            usage = os.wait4(process.pid, 0)[2]
            runs.append((usage.ru_utime + usage.ru_stime, time.perf_counter() - started, usage.ru_maxrss / 1024))
        nodes = json.loads(output.read_text())["peak"]["nodes"]
    cpu, wall, megabytes = min(runs)
    print(f"{pods:>6} pods, {nodes:>4} nodes: {cpu:.2f} s of CPU, {wall:.2f} s in all, {megabytes:.0f} MB")
    return cpu


if __name__ == "__main__":
    small, large = measure(3_000), measure(30_000)
    print(f"ten times the pods costs {large / small:.1f} times as much")
