"""Stand-ins for machines, kubelets and the Cluster Autoscaler. They read what was deployed, never the stack file."""

from kubetide_sandbox.model.loop import run

__all__ = ["run"]
