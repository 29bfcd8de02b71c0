"""Applicants as rows of floats: a number's value or NaN, a category's level by position, and NaN for a formula."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wayin import limits
from wayin.errors import InputError, shown, suggestion
from wayin.model.features import Category, Feature, Number, Value, decimal

Applicants = Mapping[str, Any] | Sequence[Mapping[str, Any]] | pd.DataFrame | pd.Series
Rows = NDArray[np.float64]


class ApplicantReader:
    def __init__(self, features: Sequence[Feature]) -> None:
        self._width = len(features)
        self._given = [
            (position, feature, feature.name, feature.index if isinstance(feature, Category) else None, *_span(feature))
            for position, feature in enumerate(features)
            if isinstance(feature, Category) or feature.formula is None
        ]
        self._coded = [
            (position, feature, *_nearest_codes(feature))
            for position, feature in enumerate(features)
            if isinstance(feature, Number) and feature.special and (feature.actionable or feature.causes)
        ]

    def read(self, applicants: Applicants) -> Rows:
        rows = self.cells(applicants)
        for position, feature, below, above in self._coded:
            values = rows[:, position]
            is_beyond = (values < below) | (values > above)
            if is_beyond.any():
                for row in np.flatnonzero(is_beyond & ~np.isin(values, feature.special)).tolist():
                    _refuse_code_in_reach(feature, values.item(row), row)
        return rows

    def cells(self, applicants: Applicants) -> Rows:
        """Read values that no plan will start from."""
        if isinstance(applicants, dict):
            return np.array([self._read_one(applicants, 0)])
        if isinstance(applicants, pd.DataFrame):
            return self._read_frame(applicants)
        if isinstance(applicants, Mapping | pd.Series):
            return self.cells(dict(applicants))
        if isinstance(applicants, str | bytes) or not isinstance(applicants, Sequence):
            raise InputError(
                f"give a list of {{feature: value}} or a DataFrame; got {shown(applicants)}.", "applicants"
            )
        rows = [self._read_one(applicant, row) for row, applicant in enumerate(applicants)]
        return np.array(rows).reshape(len(rows), self._width)

    def _read_one(self, applicant: Mapping[str, Any], row: int) -> list[float]:
        if type(applicant) is not dict and not isinstance(applicant, Mapping):
            raise InputError(
                f"give an object of {{feature: value}}; got {shown(applicant)}.", f"applicants[{row}]", row
            )
        values = [math.nan] * self._width
        for position, feature, name, index, low, high in self._given:
            try:
                value = applicant[name]
            except KeyError:
                raise _absent(name, applicant, f"applicants[{row}].{name}", row) from None
            kind = type(value)
            if index is None and (kind is float or kind is int) and low <= value <= high:
                values[position] = value + 0.0
            elif index is not None and kind is str and value in index:
                values[position] = index[value] + 0.0
            else:
                values[position] = _read_cell(feature, value, row)
        return values

    def _read_frame(self, frame: pd.DataFrame) -> Rows:
        rows = np.full((len(frame), self._width), np.nan)
        for position, feature, name, index, low, high in self._given:
            if name not in frame.columns:
                raise _absent(name, frame.columns, f"applicants.{name}", None)
            column = frame[name]
            if isinstance(column, pd.DataFrame):
                raise InputError("two columns have this name; keep one.", f"applicants.{name}")
            if index is None and column.dtype.kind in "fiu":
                values = column.to_numpy(np.float64, na_value=np.nan)
                fine = (values >= low) & (values <= high) | (np.isnan(values) & feature.nullable)
                rows[:, position] = values + 0.0
                for row in np.flatnonzero(~fine).tolist():
                    _read_cell(feature, values[row].item(), row)
            else:
                rows[:, position] = _read_distinct(feature, column)
        return rows


def _read_distinct(feature: Feature, column: pd.Series) -> Rows:
    """Read each distinct cell once, in order of first appearance so that an error names the first bad row."""
    try:
        codes, cells = column.factorize(use_na_sentinel=False)
    except TypeError:  # a list or dict in a cell
        codes, cells = np.arange(len(column)), pd.Index(column)
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1)).tolist()
    values: Rows = np.array([_read_cell(feature, cell, row) for cell, row in zip(cells, firsts, strict=True)])[codes]
    return values


def _span(feature: Feature) -> tuple[float, float]:
    """Return the values that a number may have, which reach far beyond its own bounds."""
    if isinstance(feature, Category) or not (feature.actionable or feature.causes):
        return -limits.MAGNITUDE, limits.MAGNITUDE
    assert feature.min is not None and feature.max is not None and feature.step is not None
    reach = feature.step * limits.STEPS_FROM_BOUNDS
    return max(feature.max - reach, -limits.MAGNITUDE), min(feature.min + reach, limits.MAGNITUDE)


def _nearest_codes(feature: Number) -> tuple[float, float]:
    """Return the special codes next below and above the bounds."""
    assert feature.min is not None
    below = max((code for code in feature.special if code < feature.min), default=-math.inf)
    return below, min((code for code in feature.special if code > feature.min), default=math.inf)


def _refuse_code_in_reach(feature: Number, own: float, row: int) -> None:
    """Bounds widen to take in an applicant's value. If they took in a code, a plan could pass it off as a value."""
    assert feature.min is not None and feature.max is not None and feature.step is not None
    start, step = decimal(own), decimal(feature.step)
    for code in feature.special:
        may_go = feature.causes or feature.action in ("any", "increase" if code > own else "decrease")
        is_inside = min(own, feature.min) < code < max(own, feature.max)
        if may_go and is_inside and float(start + round((decimal(code) - start) / step) * step) == code:
            raise InputError(
                f"{value_of(feature, own)} lies beyond the special code {value_of(feature, code)}, which a plan could "
                "then land on; if it is a code too, add it to `special`, and else choose codes beyond all real values.",
                f"applicants[{row}].{feature.name}",
                row,
            )


def _read_cell(feature: Feature, cell: Any, row: int) -> float:
    field = f"applicants[{row}].{feature.name}"
    if isinstance(cell, np.generic):
        cell = cell.item()
    if cell is None or cell is pd.NA or (isinstance(cell, float) and math.isnan(cell)):
        if not feature.nullable:
            raise InputError("this is missing; give a value, or declare the feature `nullable`.", field, row)
        return float(len(feature.values)) if isinstance(feature, Category) else math.nan
    if isinstance(feature, Category):
        if isinstance(cell, str | int | float) and cell in feature.index:
            return float(feature.index[cell])
        raise InputError(f"{shown(cell)} is not one of its values. {suggestion(cell, feature.values)}", field, row)
    if isinstance(cell, bool) or not isinstance(cell, numbers.Real | Decimal) or cell != cell:
        raise InputError(f"{shown(cell)} is not a number; give one, without quotes.", field, row)
    low, high = _span(feature)
    if cell not in feature.special and not low <= cast(float, cell) <= high:
        raise InputError(
            f"the value is too far from the feature's range; keep it within {low:g}..{high:g}.", field, row
        )
    return float(cell) + 0.0


def _absent(name: str, keys: Any, field: str, row: int | None) -> InputError:
    hint = suggestion(name, keys)
    cure = f"{hint} Rename it." if hint.startswith("Did") else "Add it."
    return InputError(f"every feature is needed, and this one is absent. {cure}", field, row)


def value_of(feature: Feature, cell: float) -> Value:
    """Turn a cell of a row back into what the user would write."""
    if not isinstance(feature, Number):
        return feature.levels[int(cell)]
    if cell != cell:
        return None
    return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell
