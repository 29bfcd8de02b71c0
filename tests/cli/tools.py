"""Run the command in this process, which saves starting Python for each call."""

import io
import json
import shlex
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

from wayin_service.cli import main


class Ran(NamedTuple):
    status: int
    out: str
    err: str


def call(*arguments):
    out, err = io.StringIO(), io.StringIO()
    hook = sys.excepthook  # Typer replaces it
    with patch("sys.argv", ["wayin", *map(str, arguments)]), redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as stop:
            if isinstance(status := stop.code, str):
                print(status, file=err)
                status = 1
        finally:
            sys.excepthook = hook
    return Ran(status, out.getvalue(), err.getvalue())


def wayin(line, status=0):
    ran = call(*shlex.split(line))
    assert ran.status == status, ran.err
    return ran


def as_json(line):
    return json.loads(wayin(f"{line} --json").out)


def refusal(line):
    """Return the one line that a failing command prints."""
    ran = wayin(line, status=1)
    assert ran.out == "" and ran.err.startswith("Error: ") and ran.err.count("\n") == 1, ran
    return ran.err
