"""Reaching the cluster of one kubeconfig, and saying in one line why that failed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import typer

if TYPE_CHECKING:
    from kubetide_cli.kubeconfig import Cluster
    from kubetide_sandbox.kube import KubeError


@contextmanager
def connect(kubeconfig: Path) -> Iterator["Cluster"]:
    """A `Kube` that also has `context`, `server` and `namespace`. A `KubeError` in the block ends the command."""
    if not kubeconfig.exists() or kubeconfig.is_dir():
        fail(f"there is no kubeconfig at {kubeconfig}", status=2)
    try:
        from kubetide_cli.kubeconfig import BadKubeconfig, Cluster
        from kubetide_sandbox.kube import KubeError
    except ModuleNotFoundError as error:
        fail(f"this command needs {error.name}: run `pip install 'kubetide[sandbox]'`")
    try:
        with Cluster(kubeconfig) as cluster:
            try:
                cluster.request("GET", "/api")
                yield cluster
            except KubeError as error:
                fail(explained(error, cluster))
    except BadKubeconfig as error:
        fail(f"the kubeconfig {kubeconfig} cannot be used: {error}")


def explained(error: "KubeError", cluster: "Cluster") -> str:
    where = f"{cluster.context} ({cluster.server})"
    if error.status == 0:
        return f"cannot reach {where}: {error.__cause__ or error}"
    if error.status == 401:
        return f"{where} does not accept the kubeconfig's credentials: log in again, or fetch a new kubeconfig"
    if error.status == 403:
        return f"a permission is missing in {where}: {error}"
    return f"{where} answered {error.status}: {str(error)[:300]}"


def fail(message: str, status: int = 1) -> NoReturn:
    typer.echo(f"error: {' '.join(message.split())}", err=True)
    raise typer.Exit(status)
