"""The commands. Each imports what it needs when it runs, so that `kubetide check` starts quickly."""

import io
import json
import sys
from dataclasses import asdict
from typing import Annotated

import typer

from kubetide.checks import check_parsed, waived
from kubetide.spec import StackError
from kubetide.spec.findings import errors_in
from kubetide.spec.stack_file import parse_file
from kubetide_cli import sandbox
from kubetide_cli.drill.command import drill
from kubetide_cli.plan.command import plan
from kubetide_cli.stacks import load_checked, locate, show
from kubetide_cli.status.command import status

app = typer.Typer(
    help="Kubernetes clusters whose autoscaling works the first time.",
    no_args_is_help=True,
    # Tracebacks with local variables could show secrets.
    pretty_exceptions_enable=False,
)
app.add_typer(sandbox.app, name="sandbox")
app.command()(drill)
app.command()(plan)
app.command()(status)

File = Annotated[str, typer.Argument(metavar="FILE", help="A stack file, or the name of a stack under stacks/.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]


@app.command()
def check(file: File, as_json: Json = False) -> None:
    """Report every mistake in a stack, with its place, cause and fix. Needs no account."""
    path = locate(file)
    parsed = parse_file(path)
    findings = check_parsed(parsed)
    errors = len(errors_in(findings))
    if as_json:
        typer.echo(json.dumps({"findings": [asdict(finding) for finding in findings]}, indent=2))
    else:
        show(findings, err=False)
        if stack := parsed.stack:
            for finding in waived(stack):
                typer.echo(f"waived: {finding.path} [{finding.rule}]: {stack.waivers[finding.rule]}")
        typer.echo(f"{path}: {_counted(errors, 'error')}, {_counted(len(findings) - errors, 'warning')}")
    raise typer.Exit(1 if errors else 0)


@app.command()
def render(file: File, as_json: Json = True) -> None:
    """Print the resources that a stack declares, as JSON. Ids and ARNs are stand-ins."""
    stack = load_checked(locate(file))
    from kubetide_sandbox.plugins.protocol import Refused
    from kubetide_sandbox.render import render as declared

    try:
        resources = declared(stack)
    except Refused as refusal:
        typer.echo(f"error: the stand-in for the cloud refuses {refusal}", err=True)
        raise typer.Exit(1) from None
    typer.echo(json.dumps({"resources": resources}, indent=2))
    if releases := [each["inputs"]["name"] for each in resources if each["type"] == "kubernetes:helm.sh/v3:Release"]:
        typer.echo(f"Helm releases are listed, not run, so their objects are not: {', '.join(releases)}.", err=True)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # A finding quotes the user's text, whatever the locale.
    try:
        app(prog_name="kubetide")
    except StackError as error:
        show(error.findings, err=True)
        raise SystemExit(1) from None
