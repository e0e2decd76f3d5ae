"""A model of the Cluster Autoscaler on AWS. It scales up only."""

from kubetide_sandbox.model.autoscaler.scan import Autoscaler

__all__ = ["Autoscaler"]
