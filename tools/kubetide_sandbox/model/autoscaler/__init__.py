"""A model of the Cluster Autoscaler on AWS."""

from kubetide_sandbox.model.autoscaler.scan import Autoscaler

__all__ = ["Autoscaler"]
