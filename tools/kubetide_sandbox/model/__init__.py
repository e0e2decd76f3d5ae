"""Stand-ins for machines, kubelets and the Cluster Autoscaler. They read what was deployed, never the stack file."""

import threading

from kubetide_sandbox.layout import Layout


def run(layout: Layout, stop: threading.Event) -> None:
    # `kubetide status` uses this package's arithmetic, and must not load the stand-ins for the clouds.
    from kubetide_sandbox.model import loop

    loop.run(layout, stop)
