"""EC2 instance types. The table beside this file states its source and date."""

import csv
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import MappingProxyType
from typing import Literal, NamedTuple


# A tuple, since every check builds the whole table and a frozen dataclass is slow to make.
class InstanceType(NamedTuple):
    name: str
    vcpus: int
    memory_mib: int
    arch: Literal["amd64", "arm64"]
    gpus: int  # whole NVIDIA GPUs only
    gpu_model: str
    max_pods: int  # what the default network card's addresses allow


@cache
def instance_types() -> Mapping[str, InstanceType]:
    lines = Path(__file__).with_suffix(".csv").read_text(encoding="utf-8").splitlines()
    _header, *rows = csv.reader(line for line in lines if not line.startswith("#"))
    return MappingProxyType(
        {
            name: InstanceType(
                name, int(vcpus), int(memory), "arm64" if arch == "arm64" else "amd64", int(gpus), model, int(pods)
            )
            for name, vcpus, memory, arch, gpus, model, pods in rows
        }
    )
