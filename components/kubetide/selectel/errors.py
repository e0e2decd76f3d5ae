"""How a call to Selectel fails. No message holds a password, a token or a response's body."""


class SelectelError(Exception):
    def __init__(self, message: str, fix: str = "run the update again") -> None:
        super().__init__(f"{message}; {fix}")
        self.message = message
        self.fix = fix


class Rejected(SelectelError):
    """Selectel answered with a 4xx status, so nothing has changed."""

    def __init__(self, status: int, message: str, fix: str = "correct the cause, and run the update again") -> None:
        super().__init__(message, fix)
        self.status = status


class Uncertain(SelectelError):
    """No usable answer came. The request may have taken effect, or not."""
