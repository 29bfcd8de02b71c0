"""An ensemble as the document's `trees` classifier, in raw units."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from wayin import limits
from wayin.errors import InputError
from wayin.importers.columns import Column, Floats, Numeric, Step, Tabled, as_category, fault, present
from wayin.importers.ensemble import Bools, Ensemble, Ints, last_at_most
from wayin.model.classifiers import Trees

_GROWTH = 500  # how many nodes one of the source's may become when its zeros are spelt out


def tree_classifier(ensemble: Ensemble, columns: Sequence[Column]) -> Trees:
    trees = _Graph(ensemble, {index: present(columns[index]) for index in ensemble.used}).unfold()
    summed = {"base": ensemble.base, "divisor": ensemble.divisor, "precision": ensemble.precision}
    return Trees.parse({"kind": "trees", "trees": trees, "link": ensemble.link, **summed})


class _Graph:
    """The ensemble's splits restated on features. Spelling out blank values makes some nodes share children."""

    def __init__(self, ensemble: Ensemble, columns: dict[int, Numeric | Tabled]) -> None:
        self.ensemble, self.columns = ensemble, columns
        self.reads_blank = np.broadcast_to(ensemble.reads_blank & (ensemble.blank is not None), ensemble.left.shape)
        self.level_sets: dict[int, tuple[int, list[Any], bool]] = {}
        splits = ensemble.splits[np.argsort(ensemble.column[ensemble.splits], kind="stable")]
        groups = np.split(splits, np.flatnonzero(np.diff(ensemble.column[splits])) + 1)
        nodes_of = dict(zip(ensemble.used, groups, strict=False))

        missing_left = np.zeros(len(ensemble.left), bool)
        alike: dict[tuple[Step, ...], list[int]] = defaultdict(list)
        for index, column in columns.items():
            nodes = nodes_of[index]
            if isinstance(column, Tabled):
                self._find_level_sets(column, nodes)
                continue
            if not ensemble.members.keys().isdisjoint(nodes.tolist()):
                as_category(column)
            if column.can_be_missing:
                missing_left[nodes] = self._goes_left(column, np.array([column.missing]), nodes)[:, 0]
            alike[column.steps].append(index)

        value, blanks = ensemble.value.copy(), []
        for indices in alike.values():
            nodes, column = np.concatenate([nodes_of[index] for index in indices]), columns[indices[0]]
            assert isinstance(column, Numeric)
            value[nodes] = self._raw_thresholds(column, value[nodes])
            if ensemble.blank is not None:
                ends = np.array([math.nextafter(ensemble.blank[0], -math.inf), ensemble.blank[1]])
                blanks.append((nodes[self.reads_blank[nodes]].tolist(), *last_at_most(column.apply, ends).tolist()))

        self.value: list[float] = value.tolist()
        self.missing_left: list[bool] = missing_left.tolist()
        self.column: list[int] = np.where(ensemble.left == -1, -1, ensemble.column).tolist()
        self.left: list[int] = ensemble.children[0].tolist()
        self.right: list[int] = ensemble.children[1].tolist()
        for blank_nodes, below, last in blanks:
            for node in blank_nodes:
                self._divert(node, below, last)

    def _raw_thresholds(self, column: Numeric, thresholds: Floats) -> Floats:
        distinct, positions = np.unique(thresholds, return_inverse=True)
        return last_at_most(lambda values: self.ensemble.cast(column.apply(values)), distinct)[positions]

    def _goes_left(self, column: Numeric | Tabled, cells: Floats, nodes: Ints) -> Bools:
        """Return, for each of `nodes`, which of a column's `cells` the source sends left."""
        ensemble = self.ensemble
        left: Bools = ensemble.cast(cells) <= ensemble.value[nodes, None]
        if ensemble.members:
            codes = np.trunc(ensemble.cast(cells)).tolist()
            for row, node in enumerate(nodes.tolist()):
                if (members := ensemble.members.get(node)) is not None:
                    left[row] = [code in members for code in codes]
        if ensemble.missing_left is None:
            if np.isnan(cells).any():
                raise fault(column.feature, "this can be missing, which the model cannot score; give it a `fill`.")
            return left
        low, high = ensemble.blank or (math.inf, -math.inf)
        is_missing = np.isnan(cells) | (self.reads_blank[nodes, None] & (cells >= low) & (cells <= high))
        return np.where(is_missing, ensemble.missing_left[nodes, None], left)

    def _find_level_sets(self, column: Tabled, nodes: Ints) -> None:
        """Note the smaller side of each node: its levels as bits and as a list, and whether it is the left."""
        known: dict[bytes, tuple[int, list[Any], bool]] = {}
        for batch in np.array_split(nodes, len(nodes) // 4096 + 1):
            for node, left in zip(batch.tolist(), self._goes_left(column, column.numbers(), batch), strict=True):
                if (key := left.tobytes()) not in known:
                    is_left = bool(left.mean() <= 0.5)
                    ranks, levels = np.flatnonzero(left == is_left).tolist(), column.feature.levels
                    known[key] = sum(1 << rank for rank in ranks), [levels[rank] for rank in ranks], is_left
                self.level_sets[node] = known[key]

    def _divert(self, node: int, below: float, last: float) -> None:
        """Send the values in (below, last] the way that the source sends a missing one."""
        assert self.ensemble.missing_left is not None
        left, right, threshold = self.left[node], self.right[node], self.value[node]
        if self.ensemble.missing_left[node]:
            if threshold >= below:
                self.value[node] = max(threshold, last)
            else:
                self.right[node] = self._between(node, below, last, left, right)
        elif threshold <= last:
            self.value[node] = min(threshold, below)
        else:
            self.left[node] = self._between(node, below, last, right, left)

    def _between(self, node: int, below: float, last: float, inside: int, outside: int) -> int:
        """Add two splits that lead to `inside` for (below, last]. A missing value keeps the way it had at `node`."""
        first = len(self.value)
        self.value += below, last
        self.column += [self.column[node]] * 2
        self.missing_left += True, True
        self.left += outside, inside
        self.right += first + 1, outside
        return first

    def unfold(self) -> list[dict[str, Any]]:
        """Write the trees out, leaving off each branch that the splits above it rule out."""
        value, column, lefts, rights, missing_left = self.value, self.column, self.left, self.right, self.missing_left
        reads = {
            index: (c.position, c.feature.name, isinstance(c, Numeric) and c.can_be_missing)
            for index, c in self.columns.items()
        }
        level_sets = self.level_sets
        # What each feature can still be on the way down: a set of levels, or a range (low, high] and perhaps missing.
        levels = {c.position: 2 ** len(c.cells) - 1 for c in self.columns.values() if isinstance(c, Tabled)}
        ranges = {position: (-math.inf, math.inf, can_miss) for position, _, can_miss in reads.values()}
        most = min(limits.TREE_NODES, _GROWTH * len(self.ensemble.left))
        visits = 0

        def grow(node: int, depth: int) -> dict[str, Any]:
            nonlocal visits
            if column[node] < 0:
                return {"value": value[node]}
            visits += 2
            if visits > most or depth >= limits.TREE_DEPTH:
                raise InputError(
                    "the trees grow too large once the values that they take for missing are spelt out; "
                    "fit shallower trees, or write missing values as NaN."
                )
            position, term, can_miss = reads[column[node]]
            if node in level_sets:
                (bits, listed, is_left), possible = level_sets[node], levels[position]
                inside, outside = (lefts[node], rights[node]) if is_left else (rights[node], lefts[node])
                if possible & bits in (0, possible):
                    return grow(inside if possible & bits else outside, depth)
                levels[position] = possible & bits
                left = grow(inside, depth + 1)
                levels[position] = possible & ~bits
                right = grow(outside, depth + 1)
                levels[position] = possible
                return {"term": term, "values": listed, "left": left, "right": right}
            low, high, may_miss = before = ranges[position]
            threshold, goes_left = value[node], missing_left[node]
            if not (low < threshold and low < high) and not (may_miss and goes_left):
                return grow(rights[node], depth)
            if not (threshold < high and low < high) and not (may_miss and not goes_left):
                return grow(lefts[node], depth)
            ranges[position] = low, (threshold if threshold < high else high), may_miss and goes_left
            left = grow(lefts[node], depth + 1)
            ranges[position] = (threshold if threshold > low else low), high, may_miss and not goes_left
            split = {"term": term, "threshold": threshold, "left": left, "right": grow(rights[node], depth + 1)}
            ranges[position] = before
            if can_miss:
                split["missing"] = "left" if goes_left else "right"
            return split

        trees = [grow(root, 0) for root in self.ensemble.roots.tolist()]
        for spent in (value, column, lefts, rights, missing_left):
            spent.clear()  # `grow` refers to itself, so these would wait for the garbage collector
        return trees
