"""What a model predicts for the same applicants in another group (Wang, Sridhar and Blei, Eq. 50 and 53)."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from wayin.audit.grouping import Grouping
from wayin.audit.population import Population
from wayin.audit.terms import term_means, with_formulas
from wayin.audit.twins import can_score
from wayin.lowering.adjusted import input_means
from wayin.lowering.cutoffs import is_in_points
from wayin.lowering.problem import Problem
from wayin.model.applicants import Rows
from wayin.model.classifiers import Adjusted, Group
from wayin.model.document import Document
from wayin.model.features import Category
from wayin.native.struct import Floats, Ints
from wayin.replay.decide import decide

_MOST_CELLS = 256


def predictions_of(problem: Problem, score: Floats, probability: Floats) -> Floats:
    """Return f: the probability, or the score where it is in points and every probability is 0 or 1."""
    return score if problem.derived(_is_in_points) else probability


def _is_in_points(problem: Problem) -> bool:
    return is_in_points(problem.document)


class Counterfactuals:
    """Moves some rows of a population into each of its groups. A row with no counterpart there gets NaN.

    Means are taken in *cells*: the groups, divided further by the model's other protected features, which stay as
    they are. So a model that is cf-fair in sex and race together shows a ρ_cf of zero in sex alone.
    """

    def __init__(self, problem: Problem, population: Population, sample: Ints, source: Population) -> None:
        document, classifier = problem.document, problem.document.classifier
        self._problem, self._population, self._rows = problem, population, population.rows[sample]
        has_means_by = problem.tables.scorer.members.group_features.tolist() or document.positions.values()
        held = [
            feature
            for feature in document.protected
            if feature.name not in population.columns and document.positions[feature.name] in has_means_by
        ]
        codes, cells = _cells(document, source, held)
        if len(cells) > _MOST_CELLS:
            held = []
            codes, cells = _cells(document, source, held)
        own_codes, own_cells = (codes, cells) if source is population else _cells(document, population, held)
        self._members = {own_cells[code]: np.flatnonzero(own_codes[sample] == code) for code in range(len(own_cells))}
        self._cells = {cell: code for code, cell in enumerate(cells)}

        inputs = problem.tables.scorer.inputs
        found = term_means(document, problem.tables.scorer, with_formulas(problem, source.rows), codes, len(cells))
        groups = [Group(values=[], share=1.0, means=means) for means in found]
        base = classifier.base if isinstance(classifier, Adjusted) else classifier
        categories = (feature.name for feature in document.features if isinstance(feature, Category))
        self._fixed = {name: document.positions[name] for name in categories if name in population.columns}
        is_pinned = np.isin(inputs.feature, [*self._fixed.values(), *(document.positions[f.name] for f in held)])
        read = {*inputs.feature.tolist(), *problem.tables.scorer.members.group_features.tolist()}
        self._reads_group = not read.isdisjoint(self._fixed.values())
        self._means, self._offsets = input_means(document, base, groups, inputs, is_pinned)

    def as_member(self, group: int) -> Floats:
        """Return f(a, s): only the group changes."""
        return _predict(self._problem, self._placed(group)) if self._reads_group else self._as_they_are

    @cached_property
    def _as_they_are(self) -> Floats:
        return _predict(self._problem, self._rows)

    def as_if_born(self, group: int) -> Floats:
        """Return f(a, s(a)), where s(a) = s − E[S | own group] + E[S | a]."""
        rows, predictions = self._placed(group), np.full(len(self._rows), np.nan)
        for cell, members in self._members.items():
            own, other = self._cells.get(cell), self._cells.get((self._population.grouping.names[group], *cell[1:]))
            if len(members) and own is not None and other is not None:
                predictions[members] = _predict(self._shifted(own, other), rows[members])
        return predictions

    def _placed(self, group: int) -> Rows:
        rows, members = self._rows.copy(), np.flatnonzero(self._population.grouping.codes == group)
        for name, position in self._fixed.items():
            rows[:, position] = self._population.columns[name].codes[members[0]] if len(members) else group
        return rows

    def _shifted(self, own: int, other: int) -> Problem:
        """Return the model with the shift built in, on the side where a cf model's own shift cancels it exactly."""
        tables = self._problem.tables
        members = tables.scorer.members
        members = replace(
            members,
            target=members.target + len(members.means),
            means=np.vstack([members.means - self._means[other] + self._means[own], members.means]),
            offset=np.concatenate([members.offset - self._offsets[other] + self._offsets[own], members.offset]),
        )
        return replace(self._problem, tables=replace(tables, scorer=replace(tables.scorer, members=members)))


def _cells(document: Document, population: Population, held: list[Category]) -> tuple[Ints, list[tuple[object, ...]]]:
    """Return each row's cell, and each cell as its group's name followed by its levels of the `held` features."""
    codes, parts = population.grouping.codes, [Grouping.by(document, feature, population.rows) for feature in held]
    for part in parts:
        codes = pd.factorize(codes)[0] * len(part) + part.codes
    codes, seen = pd.factorize(codes)
    members = np.empty(len(seen), np.int64)
    members[codes] = np.arange(len(codes))
    names, groups = population.grouping.names, population.grouping.codes
    return codes, [(names[groups[row]], *(int(part.codes[row]) for part in parts)) for row in members]


def _predict(problem: Problem, rows: Rows) -> Floats:
    known, predictions = can_score(problem, rows), np.full(len(rows), np.nan)
    decisions = decide(problem, rows if known.all() else rows[known])
    predictions[known] = predictions_of(problem, decisions.score, decisions.probability)
    return predictions
