"""Questions about applicants. The floor is plain scoring of the same rows through the same interface."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import orjson

from benchmarks.cases import Case
from benchmarks.product import models
from benchmarks.product.bench import Bench
from benchmarks.product.tables import Cell, Row
from wayin.tables import to_csv

SCORING = """
import sys, wayin, wayin.tables
model = wayin.load(sys.argv[1])
model.decide(wayin.tables.as_table(sys.argv[2]).frame(model.document.features))
"""
_SINGLES = 50  # applicants who take turns at being the one
_ROUTES = {"recommend": "recommendations", "coverage": "coverage", "burden": "burden"}


@dataclass(frozen=True)
class Question:
    title: str
    case: Callable[[], Case]
    batch: int = 20_000
    options: dict[str, Any] = field(default_factory=dict)
    call: str = "recommend"


QUESTIONS = (
    Question("Linear, adult", models.linear),
    Question("MLP 2×12, law_school", models.mlp, 10_000),
    Question("Trees 150×5, adult", models.trees, 2_000),
    Question("Scorecard, compas", models.scorecard),
    Question("Adjusted: cf of the MLP", models.adjusted, 2_000),
    Question("Linear with causes", models.causes),
    Question("Linear with rules", models.rules, 10_000),
    Question("Linear with a formula", models.formulas, 10_000),
    Question("Three plans, linear", models.linear, 10_000, {"plans": 3}),
    Question("Reasons, linear", models.linear, 10_000, {"reasons": True}),
    Question("Reasons, trees", models.trees, 2_000, {"reasons": True}),
    Question("Why not, scorecard", models.scorecard, 2_000, {"why_not": True}),
    Question("Coverage, with causes", models.causes, call="coverage"),
    Question("Burden, with causes", models.causes, call="burden"),
)


def one_applicant(bench: Bench) -> list[Row]:
    ways = (_one_in_library, _one_over_http, partial(_by_command, count=1))
    return [Row(each.title, *(partial(way, bench, each) for way in ways)) for each in QUESTIONS]


def batches(bench: Bench) -> list[Row]:
    return [
        Row(
            f"{each.title}: {each.batch:,}",
            partial(_batch_in_library, bench, each),
            partial(_batch_over_http, bench, each),
            partial(_by_command, bench, each, count=each.batch),
        )
        for each in QUESTIONS
    ]


def _one_in_library(bench: Bench, question: Question) -> Cell:
    model, people = question.case().model, question.case().denied(_SINGLES).to_dict("records")
    calls = (partial(getattr(model, question.call), **question.options), model.decide)
    calls[0](people[0])
    return tuple(bench.seconds(lambda c=call: [c(one).to_json() for one in people]) / _SINGLES for call in calls)


def _batch_in_library(bench: Bench, question: Question) -> Cell:
    model, people = question.case().model, question.case().denied(question.batch)
    ask = partial(getattr(model, question.call), **question.options)
    ask(people[:10])
    works = (lambda: ask(people), lambda: ask(people).to_json(), lambda: model.decide(people))
    return tuple(bench.seconds(work) / len(people) for work in works)


def _over_http(bench: Bench, question: Question, groups: list[list[dict[str, Any]]]) -> tuple[float, ...]:
    path = f"/v1/models/{bench.post('models', json=question.case().model.document.to_json())['id']}"
    calls = ((_ROUTES[question.call], question.options), ("decisions", {}))
    return tuple(
        bench.round_trip(f"{path}/{route}", [options | {"applicants": group} for group in groups]) / len(groups[0])
        for route, options in calls
    )


def _one_over_http(bench: Bench, question: Question) -> Cell:
    return _over_http(bench, question, [[one] for one in question.case().denied(_SINGLES).to_dict("records")])


def _batch_over_http(bench: Bench, question: Question) -> Cell:
    return _over_http(bench, question, [question.case().denied(question.batch).to_dict("records")])


def _by_command(bench: Bench, question: Question, count: int) -> Cell:
    if question.call != "recommend":
        return "part of `audit`"
    model, people, floor = _files(bench, question.case, count)
    options = orjson.dumps(question.options).decode()
    return bench.command("recommend", model, people, "--options", options, "--json"), floor


@cache
def _files(bench: Bench, case: Callable[[], Case], count: int) -> tuple[Path, Path, float]:
    """Write a model and its applicants, and time a process that only scores them, as no command does."""
    model = bench.file(f"{case.__name__}.json", orjson.dumps(case().model.document.to_json()))
    people = bench.file(f"{case.__name__}-{count}.csv", to_csv(case().denied(count)))
    return model, people, bench.script(SCORING, model, people)
