"""The images that kubetide itself chooses."""

from kubetide.spec import Stack


def mirrored(stack: Stack, image: str) -> str:
    """`imageRegistry` takes the place of the registry's host; the path stays."""
    mirror = stack.cluster.image_registry
    return f"{mirror.rstrip('/')}/{image.partition('/')[2]}" if mirror else image
