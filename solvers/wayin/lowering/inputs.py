"""Collect what a classifier reads."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from wayin.errors import InputError
from wayin.lowering.scorer import Inputs
from wayin.model.document import Document
from wayin.model.features import Category, Number


class InputList:
    """Gives each input the next position. A category's input is a table with one number for each level."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self._inputs: list[tuple[int, list[float] | None]] = []
        self.can_be_missing: list[bool] = []

    def term(self, text: str, field: str) -> int:
        position, level = self.document.term(text, field)
        feature = self.document.features[position]
        if isinstance(feature, Number):
            return self._add(position, None, feature.can_be_missing and feature.fill is None)
        if level is None:
            return self.table(position, [*range(len(feature.values)), math.nan])
        return self.table(position, [rank == level for rank in range(len(feature.levels))])

    def complete_term(self, text: str, field: str) -> int:
        """The same, for a classifier that has no way to read a missing value."""
        index = self.term(text, field)
        if self.can_be_missing[index]:
            message = "the classifier reads this feature, which can be missing; give the `fill` to read in its place."
            raise InputError(message, f"features.{text}.fill")
        return index

    def table(self, position: int, by_level: Sequence[float]) -> int:
        feature = self.document.features[position]
        assert isinstance(feature, Category)
        table = [float(number) for number in by_level[: len(feature.levels)]]
        if feature.nullable and feature.fill is not None:
            table[-1] = table[feature.index[feature.fill]]
        return self._add(position, table, math.isnan(table[-1]))

    def _add(self, position: int, table: list[float] | None, can_be_missing: bool) -> int:
        self._inputs.append((position, table))
        self.can_be_missing.append(can_be_missing)
        return len(self._inputs) - 1

    def pack(self) -> Inputs:
        start, tables, fill = [], list[float](), []
        for position, table in self._inputs:
            feature = self.document.features[position]
            start.append(-1 if table is None else len(tables))
            tables += table or ()
            fill.append(feature.fill if isinstance(feature, Number) and feature.fill is not None else math.nan)
        features = np.array([position for position, _ in self._inputs])
        return Inputs(feature=features, start=np.array(start), table=np.array(tables), fill=np.array(fill))
