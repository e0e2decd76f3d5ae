"""What a workload is scaled on."""

from kubetide.spec import ScaleSpec

DEFAULT_CPU_TARGET = 80


def resource_targets(scale: ScaleSpec) -> dict[str, int | str]:
    """A number is a percentage of the request; text is an amount for each pod."""
    stated = {name: target for name, target in (("cpu", scale.cpu), ("memory", scale.memory)) if target is not None}
    return stated if stated or scale.metrics or scale.triggers else {"cpu": DEFAULT_CPU_TARGET}


def measured_resources(scale: ScaleSpec) -> set[str]:
    return {*resource_targets(scale), *(each.type for each in scale.triggers)} & {"cpu", "memory"}
