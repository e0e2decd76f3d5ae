"""The one way in which the sandbox fails."""


class SandboxError(Exception):
    """The message is meant for the user. When the engine failed, it holds the engine's own messages."""
