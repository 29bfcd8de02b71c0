"""Made-up applicants that sit where an import is likeliest to be wrong."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from wayin import limits
from wayin.importers.columns import Floats
from wayin.lowering.problem import Problem
from wayin.lowering.scorer import INPUT, LEAF, LEFT, RIGHT
from wayin.model.features import Category, Number
from wayin.replay.decide import decide

_USUAL = 1_000
_MOST = 20_000
_MOST_CELLS = 5_000_000


def make_probes(problem: Problem) -> Floats:
    """Return rows in which every feature is at a split point, just above one, missing, or at another telling value.

    The first rows deal out each such value. The rest come in pairs, steered down a tree to either side of a split.
    """
    rng, scorer = np.random.default_rng(0), problem.tables.scorer
    splits = np.flatnonzero((scorer.forest.links[:, INPUT] != LEAF) & (np.abs(scorer.forest.value) < limits.MAGNITUDE))
    splits = splits[scorer.inputs.start[scorer.forest.links[splits, INPUT]] < 0]
    split_features = scorer.inputs.feature[scorer.forest.links[splits, INPUT]].astype(np.intp)
    values = [
        _telling_values(feature, np.unique(scorer.forest.value[splits[split_features == position]]), rng)
        for position, feature in enumerate(problem.document.features)
    ]
    dealt = min(max(_USUAL, *map(len, values)), _MOST, _MOST_CELLS // len(values))
    steered = rng.permutation(len(splits))[: _USUAL // 2]
    rows = np.column_stack([rng.permutation(np.resize(rng.permutation(cells), dealt)) for cells in values])
    if not len(steered):
        return rows
    pairs = _steer(problem, rows[: len(steered)].copy(), splits[steered], rng)
    above = pairs.copy()
    at = np.arange(len(steered)), split_features[steered]
    above[at] = np.nextafter(above[at], math.inf)
    return np.concatenate([rows, pairs, above])


def _telling_values(feature: Number | Category, thresholds: Floats, rng: Generator) -> Floats:
    if isinstance(feature, Category):
        return np.arange(len(feature.levels), dtype=np.float64)
    low, high = _bounds(feature)
    values = [*thresholds, *np.nextafter(thresholds, math.inf), 0.0, low, high, *feature.special]
    values += rng.uniform(low, high, 4 if len(thresholds) else 100).tolist()
    return np.array(values + [math.nan] * (1 + len(values) // 16 if feature.nullable else 0))


def _bounds(feature: Number) -> tuple[float, float]:
    return (-100.0, 100.0) if feature.min is None or feature.max is None else (feature.min, feature.max)


def _steer(problem: Problem, rows: Floats, nodes: np.ndarray, rng: Generator) -> Floats:
    """Put each row on its node's threshold, then climb to the root and meet each split that is on a new feature."""
    forest, inputs = problem.tables.scorer.forest, problem.tables.scorer.inputs
    links, parent = forest.links.astype(np.int64), np.full(len(forest.value), -1)
    splits = np.flatnonzero(links[:, INPUT] != LEAF)
    parent[links[splits, LEFT]] = parent[links[splits, RIGHT]] = splits
    for row, node in zip(rows, nodes.tolist(), strict=True):
        settled, goes_left = set(), True
        while node >= 0:
            reads, threshold = links[node, INPUT], float(forest.value[node])
            feature, start = int(inputs.feature[reads]), inputs.start[reads]
            if feature not in settled and abs(threshold) < limits.MAGNITUDE:
                settled.add(feature)
                category = problem.document.features[feature]
                if not isinstance(category, Category):
                    row[feature] = threshold if goes_left else math.nextafter(threshold, math.inf)
                elif len(
                    fit := np.flatnonzero((inputs.table[start:][: len(category.levels)] <= threshold) == goes_left)
                ):
                    row[feature] = fit[rng.integers(len(fit))]
            goes_left, node = links[parent[node], LEFT] == node, int(parent[node])
    return rows


def near_cut_offs(problem: Problem, cut_offs: Sequence[float]) -> Floats:
    """Return rows on the features' own steps that come as near to each cut-off on the score as one feature can."""
    rng, features = np.random.default_rng(0), problem.document.features
    steps = {p: f.step for p, f in enumerate(features) if isinstance(f, Number) and f.step is not None}
    rows = make_probes(problem)

    def on_steps(position: int, values: Floats) -> Floats:
        feature, step = features[position], steps.get(position, 1.0)
        assert isinstance(feature, Number)
        low, high = _bounds(feature)
        return np.round(low + np.round((np.clip(values, low, high) - low) / step) * step, 12)

    for position, feature in enumerate(features):
        if isinstance(feature, Number):
            rows[:, position] = on_steps(position, rows[:, position])
    if not steps or not cut_offs:
        return rows
    moved, nudged = rng.choice(list(steps), len(rows)), rows.copy()
    nudged[np.arange(len(rows)), moved] += 1
    scores = decide(problem, rows).score
    slopes = decide(problem, nudged).score - scores
    distance = np.divide(rng.choice(cut_offs, len(rows)) - scores, slopes, np.zeros(len(rows)), where=slopes != 0)
    for position in steps:
        chosen = moved == position
        rows[chosen, position] = on_steps(position, rows[chosen, position] + distance[chosen])
    return rows
