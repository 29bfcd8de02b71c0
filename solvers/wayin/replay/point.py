"""The workspace of one replay: an applicant, and one plan applied to them."""

from __future__ import annotations

import numpy as np

from wayin.lowering.problem import Problem
from wayin.native.struct import Bools, Floats, Floats2, Indices, Struct


class Point(Struct):
    """The first two groups have one entry for each feature."""

    own: Floats  # formulas included
    own_rest: Floats  # the decimal as written, less the float
    own_scale: Floats  # the power of ten that makes it whole; 0 until worked out, and infinite if unknown
    is_stuck: Bools  # missing or special
    down: Floats  # the counts that stay inside the bounds
    up: Floats
    least: Floats  # the counts that an action may have
    most: Floats

    is_acted: Bools
    count: Floats
    value: Floats
    denominator: Floats  # no less than that of a formula's exact value

    group: int  # for an adjusted model, or -1 if it does not know the applicant's
    is_broken: Bools  # by rule
    raw: float
    inputs: Floats
    below: Floats  # a layer's inputs
    above: Floats  # and its outputs
    ranges: Floats2  # by input of a forest: its least and greatest value, and how far its thresholds shift
    nodes: Indices  # where each tree has got to
    terms: Floats  # of the sum being taken
    steps: Floats2  # of the formula being computed
    truth: Bools  # by gate


def new_point(problem: Problem) -> Point:
    tables = problem.tables
    features, inputs = len(tables.grid.kind), len(tables.scorer.inputs.feature)
    width = max(inputs, *tables.scorer.network.width, len(tables.scorer.forest.root)) + 2
    names = ("own", "own_rest", "own_scale", "down", "up", "least", "most", "count", "value", "denominator")
    return Point(
        **{name: np.zeros(features) for name in names},
        is_stuck=np.zeros(features, bool),
        is_acted=np.zeros(features, bool),
        group=0,
        is_broken=np.zeros(len(problem.rules), bool),
        raw=0.0,
        inputs=np.zeros(inputs),
        below=np.zeros(width),
        above=np.zeros(width),
        ranges=np.zeros((inputs, 3)),
        nodes=np.zeros(len(tables.scorer.forest.root) - 1, np.uint32),
        terms=np.zeros(width),
        steps=np.zeros((len(tables.formulas.operator), 4)),
        truth=np.zeros(problem.most_gates, bool),
    )
