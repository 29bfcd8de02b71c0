"""The `wayin` command.

Command modules import nothing heavy at the top, so that `--help` and a mistyped option answer at once.
"""

from __future__ import annotations

import io
import sys

import typer

from wayin.errors import WayinError
from wayin_service.cli import audits, init, keys, models, recommend, serve, worker
from wayin_service.cli.arguments import NAMES_HELP

app = typer.Typer(
    name="wayin",
    help="Find the provably cheapest change that gets a denied applicant approved.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # loading Rich would take longer than all the rest
    pretty_exceptions_enable=False,
)
for command in (init.init, recommend.recommend, audits.audit, models.train, models.adjust, audits.compare):
    app.command(epilog=NAMES_HELP)(command)
app.command()(serve.serve)
app.command()(worker.worker)
app.add_typer(keys.app, name="keys")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except (WayinError, OSError) as error:
        from wayin_service.report.wording import visible

        cause = f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else error
        sys.exit(visible(f"Error: {cause}"))
