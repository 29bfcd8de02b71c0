"""Time each feature through the library, HTTP and the command line, and print Markdown tables."""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.harness import duration
from benchmarks.product import long_work, questions
from benchmarks.product.bench import Bench
from benchmarks.product.tables import INTERFACES, print_line, print_table

_ONE = "The whole answer for one denied applicant. In brackets is plain scoring through the same interface."
_BATCH = (
    "Denied applicants, on every core. The library's and HTTP's times are for each; the library's second includes\n"
    "`to_json()`. The command line's is the whole process with `--json`. In brackets is plain scoring of the same rows."
)
_LONG = (
    "Whole times, on that many rows of adult. In brackets is reading and scoring the same rows; for CSV and imports,\n"
    "parsing the same bytes with pyarrow and orjson; and for the report, the audit's JSON or the audit alone."
)
_LIBRARIES = "import numba, pandas, pyarrow, pydantic, typer"


def start_up(bench: Bench) -> None:
    """Print what a command pays before its work, each line including those above it."""
    kernel = f"{_LIBRARIES}, wayin.example as e, wayin; wayin.load(e.mortgage_document())"
    steps = {
        "Python": "",
        "and the libraries that Wayin is built on": _LIBRARIES,
        "and Wayin, with a small model loaded": kernel,
        "and the compiled solver, with one applicant solved": f"{kernel}.recommend(e.mortgage_applicants(1))",
    }
    print("\n### Start-up\n")
    print_line(["A new process with", "Time"])
    print_line(["---"] * 2)
    for title, code in steps.items():
        print_line([title, duration(min(bench.script(code) for _ in range(3)))])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only rows with all of these in their own or their table's title")
    parser.add_argument("--through", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    parser.add_argument("--cpu", action="store_true", help="count CPU time, the server's too: for a busy Linux machine")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        bench = Bench(Path(folder), stack, counts_cpu=asked.cpu)
        if "command" in asked.through and all(word.lower() in "start-up" for word in asked.words):
            start_up(bench)
        print_table("One applicant", _ONE, questions.one_applicant(bench), asked.words, asked.through)
        print_table("A batch", _BATCH, questions.batches(bench), asked.words, asked.through)
        print_table("Tables and files", _LONG, long_work.rows(bench), asked.words, asked.through)


if __name__ == "__main__":
    main()
