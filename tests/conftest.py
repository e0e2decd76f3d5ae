import pytest

from kubetide_sandbox import programs
from kubetide_sandbox.control_plane import ControlPlane
from kubetide_sandbox.kube import Kube
from kubetide_sandbox.layout import Layout


@pytest.fixture(scope="module")
def control_plane(tmp_path_factory):
    """The Layout of a running control plane with no engine, no nodes and no model."""
    layout = Layout(tmp_path_factory.mktemp("control-plane"))
    layout.create()
    with ControlPlane(layout, programs.installed(programs.CONTROL_PLANE)):
        yield layout


@pytest.fixture(scope="module")
def bare_kube(control_plane):
    with Kube(control_plane.kubeconfig) as kube:
        yield kube
