"""`kubetide:workloads` and `kubetide:headroom`."""

from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag

from kubetide.spec.fields import Count, Cpu, Lower, Many, Model, Name, Positive, Size, Text, Whole


class ScaleSpec(Model):
    min: Count = Field(default=1, description="The fewest pods.")
    max: Positive = Field(description="The most pods.")
    cpu: Positive | None = Field(default=None, description="The target, in percent of the CPU request. Default 80.")
    profile: Lower[Literal["critical", "thrifty"]] | None = Field(
        default=None, description="`critical` goes up fast and down slowly; `thrifty` does the reverse."
    )


class LimitsSpec(Model):
    cpu: Cpu | None = Field(default=None, description="The CPU limit.")
    memory: Size | None = Field(default=None, description="The memory limit.")


class SecretKey(Model):
    secret: Name = Field(description="A Secret in the workload's namespace.")
    key: Name = Field(description="The key within it.")


def _form(value: Any) -> str:
    return "<map>" if isinstance(value, dict | Model) else "<text>"


EnvValue = Annotated[Annotated[Text, Tag("<text>")] | Annotated[SecretKey, Tag("<map>")], Discriminator(_form)]


class WorkloadSpec(Model):
    cpu: Cpu = Field(description="One pod's CPU request.")
    memory: Size = Field(description="One pod's memory request.")
    gpus: Count = Field(default=0, description="One pod's NVIDIA GPUs.")
    namespace: Name = Field(default="default", description="Where it runs.")
    group: Name | None = Field(default=None, description="Run it on this node group; selector and tolerations follow.")
    replicas: Count | None = Field(
        default=None, description="A fixed number of pods. Default 1, unless it has `scale`."
    )
    scale: ScaleSpec | None = None
    image: Name | None = Field(
        default=None, description="With it kubetide deploys the workload; without, someone else does."
    )
    command: Many[Text] = Field(default=[], description="The program and its arguments.")
    env: dict[Name, EnvValue] = Field(default={}, description="Each value is text, or `{secret, key}`.")
    port: Positive | None = Field(default=None, le=65535, description="Gets a readiness probe and a Service.")
    limits: LimitsSpec = Field(default_factory=LimitsSpec)
    safe_to_evict: bool | None = Field(
        default=None, description="Whether the autoscaler may move its pods to empty a node."
    )

    @property
    def fewest(self) -> int:
        return self.scale.min if self.scale else 1 if self.replicas is None else self.replicas

    @property
    def most(self) -> int:
        return self.scale.max if self.scale else self.fewest


class HeadroomSpec(Model):
    for_: Name | None = Field(default=None, description="Hold room for this workload: its shape and placement follow.")
    pods: Count | None = Field(default=None, description="With `for`: room for this many more pods.")
    replicas: Count | None = Field(default=None, description="Without `for`: the number of placeholders.")
    cpu: Cpu | None = Field(default=None, description="Without `for`: one placeholder's CPU.")
    memory: Size | None = Field(default=None, description="Without `for`: one placeholder's memory.")
    group: Name | None = Field(default=None, description="Without `for`: hold the room on this node group.")
    priority: Whole = Field(default=-10, description="From the autoscaler's `priorityCutoff` up to -1.")
