"""Puts into the stack's cloud what the stack takes to be there already."""

from kubetide.spec.stack import Stack
from kubetide_sandbox.aws import seed as aws
from kubetide_sandbox.selectel import seed as selectel
from kubetide_sandbox.store import Store


def seed(store: Store, stack: Stack) -> None:
    {"aws": aws.seed, "selectel": selectel.seed}[stack.cluster.cloud](store, stack)
