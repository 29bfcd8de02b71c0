"""The two shapes that every classifier is lowered to: a ReLU network or a forest, over a list of inputs.

A linear model is a network with one layer, and a scorecard is a forest with one tree for each card. Their
output is the *raw* value. Score and probability are rising functions of it, so a cut-off on either is a
cut-off on the raw value.
"""

from __future__ import annotations

import math

import numpy as np

from wayin.native.jit import entry, inline
from wayin.native.struct import Floats, Floats2, Indices2, Ints, Struct

LEAF = 2**32 - 1
INPUT, LEFT, RIGHT, MISSING = range(4)  # the columns of `Forest.links`


class Inputs(Struct):
    """Input `i` is `table[start[i] + level]` for a category, and else the number, or `fill[i]` in place of NaN."""

    feature: Ints
    start: Ints  # -1 for a number
    table: Floats
    fill: Floats


class Network(Struct):
    """Layer `l` has `width[l + 1]` units. Its weights, [unit][input], follow those of the layers before it."""

    width: Ints  # empty for a forest
    weights: Floats
    bias: Floats


class Forest(Struct):
    """Nodes in preorder: tree `t` is `root[t]:root[t + 1]`. A split goes left when its input ≤ `value`."""

    root: Ints
    links: Indices2  # the input read, or LEAF, and the child to go to
    value: Floats  # a split's threshold or a leaf's value
    base: float
    divisor: float
    bits: int  # to which the sum is rounded after each tree, or 0 if it is exact
    drift: float  # how far that can take it from the exact sum


class Members(Struct):
    """The evaluations of the base that an adjusted model averages. A plain model has one, which changes nothing.

    For an applicant of group `g`, member `m` reads input `i` as `pinned[m, i]` unless that is NaN, and else
    shifts it by `means[target[m], i] - means[g, i]`; a forest moves its thresholds instead. It adds
    `offset[target[m]] - offset[g]` to its sum.
    """

    averages: bool  # the raw value is Σ share × the member's probability, not the one member's sum
    share: Floats
    target: Ints
    pinned: Floats2
    means: Floats2
    offset: Floats
    group_features: Ints
    group_levels: Floats2  # [group, one level for each of `group_features`]

    def groups_of(self, rows: Floats2) -> Ints:
        """Return each applicant's group, or -1 where a cf model has none for them."""
        levels, groups = rows[:, self.group_features], np.full(len(rows), -1)
        for group, wanted in enumerate(self.group_levels):
            groups[(levels == wanted).all(axis=1)] = group
        return groups


class Scale(Struct):
    """With no terms, the score is raw / divisor. Otherwise the probability is Σ share × link(raw + shift)."""

    is_logistic: bool
    bits: int  # unless 0, the logistic is 1 / (1 + exp(−score)) in this precision, as a forest's source has it
    is_probability: bool  # the raw value is the probability itself
    divisor: float
    share: Floats
    shift: Floats


class Scorer(Struct):
    is_forest: bool
    inputs: Inputs
    network: Network
    forest: Forest
    members: Members
    scale: Scale


def no_network() -> Network:
    return Network(width=np.zeros(0, int), weights=np.zeros(0), bias=np.zeros(0))


def no_forest() -> Forest:
    links = np.zeros((0, 4), np.uint32)
    return Forest(root=np.zeros(1, int), links=links, value=np.zeros(0), base=0.0, divisor=1.0, bits=0, drift=0.0)


def one_member(inputs: int) -> Members:
    return Members(
        averages=False,
        share=np.ones(1),
        target=np.zeros(1, int),
        pinned=np.full((1, inputs), np.nan),
        means=np.zeros((1, inputs)),
        offset=np.zeros(1),
        group_features=np.zeros(0, int),
        group_levels=np.zeros((1, 0)),
    )


@inline
def link(scale: Scale, score: float) -> float:
    if not scale.is_logistic:
        return score
    if scale.bits == 24:  # XGBoost's common/math.h
        odds_against = np.float32(math.exp(np.float64(np.float32(min(max(-score, -1e3), 88.7)))))
        return float(np.float32(1) / (odds_against + np.float32(1)))
    if scale.bits or score <= -10:
        return 1 / (1 + math.exp(min(-score, 709.0)))
    return 0.5 + 0.5 * math.tanh(score / 2)


@entry
def probability_at(scale: Scale, score: float) -> float:
    return link(scale, score)


@entry
def reading(scale: Scale, raw: float) -> tuple[float, float]:
    """Return the score and the probability that a raw value stands for."""
    if not scale.is_probability and not len(scale.share):
        return raw / scale.divisor, link(scale, raw / scale.divisor)
    probability = raw if scale.is_probability else 0.0
    for term in range(len(scale.share)):
        probability += scale.share[term] * link(scale, raw + scale.shift[term])
    if not scale.is_logistic:
        return probability, probability
    inside = min(max(probability, 2.0**-53), 1 - 2.0**-53)
    return math.log(inside / (1 - inside)), probability
