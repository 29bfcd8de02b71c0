"""A figure for each group, with its count, its proved range and its confidence interval."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from wayin.audit.grouping import Grouping
from wayin.native.jit import entry
from wayin.native.struct import Bools, Floats, Ints

Pair = tuple[Floats, Floats]


@dataclass(frozen=True, slots=True)
class Estimate:
    """One entry for each group, and NaN where a figure does not exist.

    `value` comes from the best plans found. Whatever the unfinished solves would show, the figure lies in
    `low`..`high`. `interval` takes the chance of missing on one side, and widens that range by sampling error.
    """

    value: Floats
    count: Ints
    low: Floats
    high: Floats
    interval: Callable[[float], Pair]

    def figure(self, group: int, confidence: float) -> dict[str, Any]:
        low, high = self.interval(tail(confidence))
        return {
            "value": number(self.value[group]),
            "count": int(self.count[group]),
            "interval": span(low[group], high[group]),
            "range": span(self.low[group], self.high[group]),
        }


def tail(confidence: float) -> float:
    return (1 - confidence) / 2


def number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def span(low: float, high: float) -> list[float | None] | None:
    """Return a range as JSON, with null for an open end."""
    return None if math.isnan(low) else [number(low), number(high)]


def per(total: Floats | Ints, count: Floats | Ints) -> Floats:
    quotient: Floats = total / np.where(count > 0, count, np.nan)
    return quotient


def wilson(share: Floats, count: Ints, miss: float) -> Pair:
    """Wilson's score interval, which stays honest at small counts and at shares of 0 and 1."""
    pull = per(np.full(len(count), scipy.special.ndtri(miss) ** 2), count)
    centre, reach = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return np.clip((centre - reach) / (1 + pull), 0, share), np.clip((centre + reach) / (1 + pull), share, 1)


def share(grouping: Grouping, among: Bools, surely: Bools, perhaps: Bools | None = None) -> Estimate:
    """The share of the rows `among` for whom something holds, and at most the share for whom it `perhaps` does."""
    count = _tally(grouping, among)
    low = per(_tally(grouping, among & surely), count)
    high = low if perhaps is None else per(_tally(grouping, among & perhaps), count)
    return Estimate(low, count, low, high, lambda miss: (wilson(low, count, miss)[0], wilson(high, count, miss)[1]))


def mean(
    grouping: Grouping,
    among: Bools,
    values: Floats,
    ends: Pair | None = None,
    within: tuple[float, float] = (-math.inf, math.inf),
) -> Estimate:
    """The mean over the rows `among`, with Student's interval. Each row's true value lies between its `ends`."""
    count, sums = np.zeros(len(grouping), np.int64), np.zeros((3, len(grouping), 3))
    value, low, high = map(_read_only, (values, *(ends or (values, values))))
    _add_up(grouping.codes, among, value, low, high, count, sums)
    first, total, squares = sums.transpose(0, 2, 1)
    centres = per(total, count)
    errors = np.sqrt(per(np.maximum(squares - count * (centres - first) ** 2, 0), (count - 1) * count))
    found, lower, upper = zip(centres, errors, strict=True)

    def reach(side: int, centre: Floats, error: Floats, miss: float) -> Floats:
        end = centre + (1 - 2 * side) * scipy.special.stdtrit(np.maximum(count - 1, 1), miss) * error
        if within == (0, 1):  # rows that are all alike show no spread, which is not to say that there is none
            return np.where(error > 1e-12, np.clip(end, 0, 1), wilson(np.clip(centre, 0, 1), count, miss)[side])
        return np.where(count == 1, within[side], np.clip(end, *within))

    return Estimate(found[0], count, lower[0], upper[0], lambda miss: (reach(0, *lower, miss), reach(1, *upper, miss)))


def midway(first: Estimate, second: Estimate) -> Estimate:
    """The mean of two independent figures, with their errors added in squares (Zou and Donner's MOVER)."""
    low, high = (first.low + second.low) / 2, (first.high + second.high) / 2

    def interval(miss: float) -> Pair:
        (below, above), (under, over) = _errors(first, miss), _errors(second, miss)
        return low - np.hypot(below, under) / 2, high + np.hypot(above, over) / 2

    return Estimate((first.value + second.value) / 2, first.count + second.count, low, high, interval)


def ratio_to_highest(rate: Estimate) -> Estimate:
    """Each group's rate over the highest, with errors added in squares on the log scale."""
    top = int(np.nanargmax(rate.value))
    value = per(rate.value, np.full(len(rate.value), rate.value[top]))

    def interval(miss: float) -> Pair:
        low, high = rate.interval(miss)
        with np.errstate(divide="ignore", invalid="ignore"):
            below, above = np.log(rate.value / low), np.log(high / rate.value)
            lowest = np.where(value == 0, 0, value / np.exp(np.hypot(below, above[top])))
            highest = np.where(value == 0, high / low[top], value * np.exp(np.hypot(above, below[top])))
            # The sample's highest group may not be the population's, so it can trail whichever might pass it.
            lowest[top], highest[top] = (
                1 / np.fmax.reduce(np.delete(highest, top), initial=1.0) * value[top],
                value[top],
            )
        return lowest, highest

    return Estimate(value, rate.count, value, value, interval)


def widest(estimate: Estimate) -> float | None:
    """The highest group's figure less the lowest's, which for two groups is the paper's |Δ_a|."""
    values = estimate.value[~np.isnan(estimate.value)]
    return float(np.ptp(values)) if len(values) > 1 else None


def gap(estimate: Estimate, names: Sequence[str], confidence: float) -> dict[str, Any]:
    """The widest gap, with an interval that holds for every pair at once, since the data chose the widest."""
    groups = np.flatnonzero(~np.isnan(estimate.low))
    value = widest(estimate)
    figure: dict[str, Any] = {"value": value, "count": int(estimate.count.sum()), "interval": None, "range": None}
    figure["highest"] = None if value is None else names[int(np.nanargmax(estimate.value))]
    figure["lowest"] = None if value is None else names[len(names) - 1 - int(np.nanargmin(estimate.value[::-1]))]
    if len(groups) < 2:
        return figure
    below, above = (error[groups] for error in _errors(estimate, tail(confidence) / math.comb(len(groups), 2)))
    low, high, differ = estimate.low[groups], estimate.high[groups], ~np.eye(len(groups), dtype=bool)
    least, most = np.subtract.outer(low, high)[differ], np.subtract.outer(high, low)[differ]
    error = np.hypot.outer(below, above)
    figure["range"] = span(max(least.max(), 0), most.max())
    figure["interval"] = span(max((least - error[differ]).max(), 0), (most + error.T[differ]).max())
    return figure


def _errors(estimate: Estimate, miss: float) -> Pair:
    low, high = estimate.interval(miss)
    return estimate.low - low, high - np.where(np.isinf(high), 0, estimate.high)


def _tally(grouping: Grouping, among: Bools) -> Ints:
    count = np.zeros(len(grouping), np.int64)
    _count(grouping.codes, among, count)
    return count


@entry
def _count(codes: Ints, among: Bools, count: Ints) -> None:
    for row in range(len(codes)):
        count[codes[row]] += among[row]


def _read_only(values: Floats) -> Floats:
    """Columns of a frame are read-only. If all are, the kernel is compiled once and nothing is copied."""
    view = np.ascontiguousarray(values, np.float64).view()
    view.flags.writeable = False
    return view


@entry
def _add_up(codes: Ints, among: Bools, value: Floats, low: Floats, high: Floats, count: Ints, sums: Floats) -> None:
    """Find each group's first value of three figures, their totals, and their squared distances from the first.

    Squares about zero would cancel where values are alike, and squares about the mean would take a second pass.
    """
    for row in range(len(codes)):
        if among[row]:
            group = np.uint64(codes[row])
            for at, cell in enumerate((value[row], low[row], high[row])):
                if not count[group]:
                    sums[0, group, at] = cell
                sums[1, group, at] += cell
                sums[2, group, at] += (cell - sums[0, group, at]) ** 2
            count[group] += 1
