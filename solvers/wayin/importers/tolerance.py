"""How far plans must clear a cut-off, so that the source approves them too."""

from __future__ import annotations

import math

import numpy as np

from wayin.importers.probes import near_cut_offs
from wayin.importers.source import Source
from wayin.lowering.cutoffs import score_tests
from wayin.lowering.problem import Problem
from wayin.model.conditions import ScoreTest
from wayin.model.document import Document
from wayin.replay.decide import decide


def _passes_sigmoid(test: ScoreTest, source: Source) -> bool:
    return test.of == "probability" and source.classifier.link == "logistic" and 0 < test.limit < 1


def sigmoid_rounding(document: Document, source: Source) -> float:
    """Bound, in score, the rounding of the source's 1 / (1 + exp(−score)) at the policy's cut-offs.

    Its relative error is under four roundings, and d score = d p / (p (1 − p)); ours is absolute, and LightGBM's slope
    adds less. A score of 0 or more always gives 0.5 or more, so that cut-off needs nothing.
    """
    tests = [test for test in score_tests(document) if _passes_sigmoid(test, source) and not source.has_exact_sigmoid]
    cut_offs = [test.limit for test in tests if not (test.high and test.limit == 0.5)]
    return max(((2.0**-51 + 2.0**-51 / max(p, 1e-15)) / (1 - p) for p in cut_offs), default=0.0)


def sum_rounding(problem: Problem) -> float:
    """Bound, in score, how far a forest's sum moves when a processor rounds it, or its products, in another way."""
    forest = problem.tables.scorer.forest
    return 4 * forest.drift / forest.divisor


def ties_agree(problem: Problem, source: Source) -> bool:
    """Say whether a network has exact ties with its cut-offs, and its source decides all that are found alike.

    Folding a scaler into weights changes how they round. That is of no account for fitted weights, which never
    tie, but with round ones a tolerance would cost every plan a step.
    """
    tests = score_tests(problem.document)
    cut_offs = [math.log(t.limit / (1 - t.limit)) if _passes_sigmoid(t, source) else t.limit for t in tests]
    rows = near_cut_offs(problem, cut_offs)
    ours = decide(problem, rows).score
    is_tie = (np.abs(ours[:, None] - cut_offs) <= 1e-13 * (1 + np.abs(cut_offs))).any(axis=1)
    if not is_tie.any() or (theirs := source.score(rows[is_tie])) is None:
        return False
    return bool((ours[is_tie] == theirs).all())
