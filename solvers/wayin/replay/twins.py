"""Twins: the same applicants with one protected feature set to another value."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from wayin.lowering.problem import Problem, Tables
from wayin.model.applicants import Rows
from wayin.native.jit import entry
from wayin.native.struct import Floats, Floats2
from wayin.replay.plans import load, measure_room
from wayin.replay.point import Point, new_point
from wayin.replay.values import estimate_form, form_floor, value_at


def twin_rows(
    problem: Problem, rows: Rows, feature: int, levels: NDArray[np.float64], *, rng: np.random.Generator | None = None
) -> Rows:
    """Set `feature` to each row's entry in `levels`, and let effects follow, stopping at the bounds.

    With `rng`, effects are rounded up or down at random in proportion, as Boxer and Neill do, not to nearest.
    """
    twins = np.array(rows, order="C")
    nudges = np.zeros((0, 0)) if rng is None else rng.uniform(-0.5, 0.5, rows.shape)
    with problem.borrow(new_point) as point:
        _intervene(problem.tables, point, twins, feature, np.array(levels, np.float64), nudges)
    return twins


@entry
def _intervene(tables: Tables, point: Point, rows: Floats2, feature: int, levels: Floats, nudges: Floats2) -> None:
    grid = tables.grid
    for row in range(len(rows)):
        load(tables, point, rows[row])
        measure_room(tables, point)
        point.count[feature] = levels[row] - rows[row, feature]
        rows[row, feature] = levels[row]
        for f in grid.order:
            if grid.effect[f] < 0 or point.is_stuck[f]:
                continue
            if len(nudges):
                wanted = np.floor(estimate_form(tables, point, grid.effect[f])[0] + nudges[row, f])
            else:
                wanted = form_floor(tables, point, grid.effect[f])[0]
            point.count[f] = min(max(wanted, point.down[f]), point.up[f])
            rows[row, f] = value_at(tables, point, f, point.count[f])
