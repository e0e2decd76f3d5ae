"""Ending a command with a message."""

from typing import NoReturn

import typer

WRONG_CALL = 2


def fail(message: str, fix: str = "", *, status: int = 1) -> NoReturn:
    typer.echo(f"error: {' '.join(message.split())}" + (f"\n  fix: {fix}" if fix else ""), err=True)
    raise typer.Exit(status)
