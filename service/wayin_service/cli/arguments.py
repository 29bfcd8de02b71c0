"""Arguments of the commands that work on files. An option left out is None, so that the library's default holds."""

from __future__ import annotations

import fnmatch
import json
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from wayin.errors import InputError, shown, suggestion

Many = list[str] | None


def names_option(text: str, *flags: str) -> Any:
    return Option(*flags, metavar="NAMES", help=text)


ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model document, as `wayin init` writes.")]
TableFile = Annotated[Path, Argument(metavar="TABLE", help="Applicants, in CSV, Excel or Parquet.")]

AsJson = Annotated[bool, Option("--json", help="Print the whole result as JSON.")]
Output = Annotated[Path, Option("--output", "-o", metavar="FILE", help="Where to write the model.")]
Rows = Annotated[Path | None, Option(metavar="FILE", help="Write each row's result, as .csv or .parquet.")]
Force = Annotated[bool, Option("--force", help="Replace output files that exist.")]
More = Annotated[
    str | None, Option("--options", metavar="JSON", help="Further options, named as in the library and over HTTP.")
]

Engine = Annotated[str | None, Option(metavar="NAME", help="auto, search, cpsat or sat.  [default: auto]")]
TimeLimit = Annotated[float | None, Option(metavar="SECONDS", help="For each applicant.  [default: 5]")]
Freeze = Annotated[Many, names_option("Features that no plan may act on.")]
MaxActions = Annotated[int | None, Option(metavar="N", help="The most actions in a plan.")]
Margin = Annotated[float | None, Option(metavar="SCORE", help="How far a plan must clear the cut-off.")]

By = Annotated[Many, names_option("Columns that define groups.  [default: the first protected feature]")]
Label = Annotated[str | None, Option(metavar="COLUMN", help="The true outcomes.")]
Favourable = Annotated[
    int | None,
    Option(metavar="0|1", help="The label of those who should be approved: 0 for 'defaulted'.  [default: 1]"),
]
Scale = Annotated[float | None, Option("--lambda", metavar="COST", help="The scale of burden.  [default: 0.1]")]
Confidence = Annotated[float | None, Option(metavar="LEVEL", help="Of every interval.  [default: 0.95]")]
Name = Annotated[str | None, Option(metavar="TEXT", help="The model's name.")]

Features = Annotated[
    Path | None, Option(metavar="FILE", help="Start from this draft's or model's features and rules, not the table's.")
]
Exclude = Annotated[Many, names_option("Columns that are not features, such as ids.")]
Protected = Annotated[Many, names_option("Features that define groups, such as sex.")]
Increase = Annotated[Many, names_option("Features that an applicant can raise.")]
Decrease = Annotated[Many, names_option("Features that an applicant can lower.")]
Change = Annotated[Many, names_option("Features that an applicant can change either way.")]
Categories = Annotated[Many, names_option("Columns of numbers that are really categories.", "--category")]
Order = Annotated[Many, Option(metavar="NAME=LOW,…,HIGH", help="A category's values in order.")]
Bounds = Annotated[Many, Option(metavar="NAMES=MIN:MAX", help="How far plans may go. Either end may be left out.")]
Step = Annotated[Many, Option(metavar="NAMES=SIZE", help="The unit that plans move in.")]
Weight = Annotated[Many, Option(metavar="NAMES=FACTOR", help="How much harder these are to change.")]
Rules = Annotated[Many, Option("--rule", metavar="CONDITION", help="What must hold after a plan.")]

NAMES_HELP = "NAMES may be a list with commas or a pattern such as 'bill_*', and the option may be repeated."


def asked(more: str | None, **options: object) -> dict[str, Any]:
    """Join the options that were given with those in `--options`."""
    given = {name.rstrip("_"): value for name, value in options.items() if value is not None and value != []}
    try:
        further = json.loads(more or "{}")
    except (ValueError, RecursionError):
        further = None
    if not isinstance(further, dict):
        example = """'{"weights": {"age": 2}}'"""
        raise InputError(f"{shown(more)} is not a JSON object; write one such as {example}.", "--options")
    if "control" in further:  # the library's own keyword, which would not reach its check of unknown keys
        raise InputError("'control' is not an option; remove it.", "--options")
    if twice := sorted(given.keys() & further.keys()):
        raise InputError(f"{shown(twice[0])} is also set by another argument; give it once.", "--options")
    return given | further


def expand(given: Iterable[str] | None, known: Collection[str], option: str) -> list[str]:
    """Return the known names that lists and patterns stand for. A name that is known as it stands is never split."""
    found = []
    for text in given or ():
        for part in [text] if text in known else map(str.strip, text.split(",")):
            matches = [part] if part in known else [name for name in known if _matches(name, part)]
            if not matches:
                raise InputError(f"nothing is named {shown(part)}. {suggestion(part, known)}", option)
            found += matches
    return list(dict.fromkeys(found))


def _matches(name: str, pattern: str) -> bool:
    """Case and spacing may differ, as in a table's headings. A pattern keeps its gaps: `age_*` is not `agent`."""
    words, wanted = (text.casefold().replace("_", " ").split() for text in (name, pattern))
    return "".join(words) == "".join(wanted) or fnmatch.fnmatchcase(" ".join(words), " ".join(wanted))
