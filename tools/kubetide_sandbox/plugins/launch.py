"""What the engine starts as a provider plugin: `python -m kubetide_sandbox.plugins.launch NAME DIRECTORY`."""

import sys
from importlib import metadata

from kubetide_sandbox.layout import Layout
from kubetide_sandbox.plugins.catalog import PLUGINS
from kubetide_sandbox.plugins.ledger import Ledger
from kubetide_sandbox.plugins.server import start

if __name__ == "__main__":
    name, directory = sys.argv[1:3]
    layout = Layout(directory)
    server, port = start(PLUGINS[name](layout), metadata.version(f"pulumi-{name}"), Ledger(layout))
    print(port, flush=True)
    server.wait_for_termination()
