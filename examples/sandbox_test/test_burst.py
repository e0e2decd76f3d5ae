"""A test of your own stack, with no account. The fixture comes with kubetide's `sandbox` extra."""

import json
import subprocess
import sys
from pathlib import Path

STACK = Path(__file__).with_name("Pulumi.dev.yaml")


def test_four_more_pods_start_without_waiting_for_a_node(kubetide_sandbox):
    result = kubetide_sandbox.up(STACK, boot_delay=0)
    assert result.violations == []

    drill = ["drill", "web", "--to", "6", "--yes", "--json", "--kubeconfig", kubetide_sandbox.kubeconfig]
    burst = json.loads(subprocess.check_output([sys.executable, "-m", "kubetide_cli", *drill]))
    assert burst["boundAtOnce"] == 4
    assert burst["headroomRestored"]
