"""`kubetide schema`."""

import json

import typer


def schema() -> None:
    """Print the JSON Schema of a stack file, with which editors complete and check it."""
    typer.echo(schema_text(), nl=False)


def schema_text() -> str:
    from kubetide.spec.schema import json_schema

    return json.dumps(json_schema(), indent=2) + "\n"
