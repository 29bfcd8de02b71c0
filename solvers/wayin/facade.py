"""The library's front door: load a model, then ask it things."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from wayin.errors import InputError
from wayin.lowering.problem import Problem, lower
from wayin.model.applicants import Applicants
from wayin.model.document import Document
from wayin.recourse.recommend import RecommendOptions, recommend
from wayin.recourse.results import Recommendations
from wayin.recourse.spread import Control
from wayin.replay.decide import Decisions, decide


@dataclass(frozen=True, repr=False)
class Model:
    """A decision-maker, ready to answer. It never changes, and threads may share it.

    `applicants` is one dict, a list of dicts or a DataFrame. Options have the names that they have over HTTP.
    """

    problem: Problem

    @property
    def document(self) -> Document:
        return self.problem.document

    @property
    def id(self) -> str:
        return self.document.id

    @property
    def name(self) -> str:
        return self.document.name

    def __repr__(self) -> str:
        return f"<Model {self.name!r}: {self.document.classifier.kind}, {len(self.document.features)} features>"

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_bytes(orjson.dumps(self.document.to_json()))

    def decide(self, applicants: Applicants) -> Decisions:
        """Score and decide, with no solving."""
        return decide(self.problem, self.problem.read(applicants))

    def recommend(self, applicants: Applicants, *, control: Control | None = None, **options: Any) -> Recommendations:
        """Find each denied applicant's cheapest plan, or prove that there is none. See `RecommendOptions`."""
        return recommend(self.problem, applicants, RecommendOptions.parse(options), control)


def load(source: Mapping[str, Any] | Document | str | os.PathLike[str]) -> Model:
    """Load a model from its document, or from the path of a JSON file that holds one."""
    if isinstance(source, str | os.PathLike):
        try:
            source = orjson.loads(Path(source).read_text("utf-8-sig"))
        except ValueError as error:
            raise InputError(f"this is not JSON in UTF-8: {error}.", str(source)) from None
    return Model(lower(Document.parse(source)))
