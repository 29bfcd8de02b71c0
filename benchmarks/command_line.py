"""What the command line adds to the library, and the report's size."""

import io
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import wayin
from benchmarks.harness import duration, figure, heading, seconds, target
from wayin.example import mortgage_applicants, mortgage_document
from wayin.tables import to_csv
from wayin_service.cli import app

WAYIN = Path(sys.executable).with_name("wayin")


def in_turn(first: Callable[[], object], second: Callable[[], object], repeats: int) -> tuple[float, float]:
    """Return two median times, taken alternately so that a busy moment slows both."""
    pairs = [(seconds(first), seconds(second)) for _ in range(repeats + 1)][1:]
    return statistics.median(pair[0] for pair in pairs), statistics.median(pair[1] for pair in pairs)


def process(*command: object) -> Callable[[], object]:
    return lambda: subprocess.run(list(map(str, command)), check=True, capture_output=True)


def start_up() -> None:
    heading("Starting")
    helped, bare = in_turn(process(WAYIN, "--help"), process(sys.executable, "-c", "import typer"), 15)
    figure("wayin --help, and python -c 'import typer'", f"{duration(helped)}, {duration(bare)}")
    target("Their ratio", helped / bare, at_most=3)


def audit(folder: Path, rows: int, repeats: int) -> None:
    """Both sides start from the same two files. The command also prints its table and writes the report."""
    heading(f"Auditing {rows:,} rows of the mortgage example")
    model, table, report = folder / "model.json", folder / "people.csv", folder / "report.html"
    wayin.load(mortgage_document()).save(model)
    table.write_bytes(to_csv(mortgage_applicants(rows)))
    arguments = ["audit", str(model), str(table), "--label", "trustworthy", "--report", str(report)]

    def started_command() -> None:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            assert app(arguments, standalone_mode=False) == 0

    command, library = in_turn(started_command, lambda: wayin.load(model).audit(table, label="trustworthy"), repeats)
    figure("The command once started, and the library", f"{duration(command)}, {duration(library)}")
    target("Their ratio", command / library, at_most=1.5)
    figure("The command as a new process", duration(seconds(process(WAYIN, *arguments))))
    target("The report, in MB", report.stat().st_size / 1e6, at_most=2)


def main() -> None:
    start_up()
    with tempfile.TemporaryDirectory() as folder:
        audit(Path(folder), 30_000, repeats=7)
        audit(Path(folder), 1_000_000, repeats=2)


if __name__ == "__main__":
    main()
