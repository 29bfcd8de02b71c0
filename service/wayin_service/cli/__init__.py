"""The `wayin` command.

Command modules import nothing heavy at the top, so that `--help` and a mistyped option answer at once.
"""

from __future__ import annotations

import sys

import typer

from wayin.errors import WayinError
from wayin_service.cli import keys, serve, worker

app = typer.Typer(
    name="wayin",
    help="Find the provably cheapest change that gets a denied applicant approved.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # loading Rich would take longer than all the rest
    pretty_exceptions_enable=False,
)
app.command()(serve.serve)
app.command()(worker.worker)
app.add_typer(keys.app, name="keys")


def main() -> None:
    try:
        app()
    except WayinError as error:
        sys.exit(f"Error: {error}")
