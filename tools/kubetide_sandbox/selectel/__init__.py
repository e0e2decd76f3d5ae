"""A stand-in for Selectel: Keystone, the MKS API v1 and the quota manager, served on loopback."""

from kubetide_sandbox.selectel.faults import Fault
from kubetide_sandbox.selectel.project import Cluster, Node, NodeGroup, Project
from kubetide_sandbox.selectel.protocol import ApiError
from kubetide_sandbox.selectel.server import SelectelServer

__all__ = ["ApiError", "Cluster", "Fault", "Node", "NodeGroup", "Project", "SelectelServer"]
