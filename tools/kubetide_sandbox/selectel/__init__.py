"""A stand-in for Selectel: Keystone, the MKS API v1 and the quota manager, served on loopback."""

from kubetide_sandbox.selectel.faults import Fault
from kubetide_sandbox.selectel.project import Project
from kubetide_sandbox.selectel.protocol import ApiError
from kubetide_sandbox.selectel.server import SelectelServer
from kubetide_sandbox.selectel.views import Cluster, Node, NodeGroup

__all__ = ["ApiError", "Cluster", "Fault", "Node", "NodeGroup", "Project", "SelectelServer"]
