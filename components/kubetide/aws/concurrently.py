"""Many look-ups at once. The SDK's functions wait for each answer, and a cluster needs one for every group."""

import asyncio
from collections.abc import Mapping, Sequence
from importlib import metadata
from typing import Any, TypeVar

import pulumi
from pulumi.runtime.sync_await import _sync_await
from pydantic.alias_generators import to_camel

T = TypeVar("T")

_AT_ONCE = 8  # few enough for AWS not to throttle


def invoke_all(
    token: str, result: type[T], calls: Sequence[Mapping[str, Any]], parent: pulumi.Resource
) -> list[T | BaseException]:
    """The answer, or the failure, for each set of arguments."""
    # Another version would get another default provider.
    options = pulumi.InvokeOptions(parent=parent, version=metadata.version("pulumi-aws"))
    turns = asyncio.Semaphore(_AT_ONCE)

    async def invoke(arguments: Mapping[str, Any]) -> T:
        async with turns:
            inputs = {to_camel(key): value for key, value in arguments.items()}
            answer: T = await pulumi.runtime.invoke_async(token, inputs, options, result)
            return answer

    return _sync_await(asyncio.gather(*map(invoke, calls), return_exceptions=True))
