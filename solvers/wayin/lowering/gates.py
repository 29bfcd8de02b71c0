"""Conditions as a circuit of AND and OR gates over tests on a plan."""

from __future__ import annotations

import math
import struct
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from wayin.lowering.forms import COUNT, FORMULA, OWN, Form, Operand
from wayin.lowering.grid import COMPUTED, Grid
from wayin.lowering.scorer import Scale, probability_at, reading
from wayin.model.conditions import AllOf, Among, AnyOf, Compare, Condition, Presence, ScoreTest
from wayin.native.struct import Floats, Ints, Struct

ALL = 0
ANY = 1
AT_LEAST = 2  # the form `subject` is at least zero; false if it reads a missing value
ABOVE = 3  # the form `subject` is above zero; likewise
PRESENT = 4  # the feature `subject` is neither missing nor special
ABSENT = 5
AMONG = 6  # the level of the category `subject` is one of the gate's parts
HIGH = 7  # the raw value is at least `cut`
LOW = 8  # the raw value is at most `cut`
BROKEN = 9  # the rule `subject` does not hold for the applicant as they are


@dataclass(frozen=True, slots=True)
class Cut:
    raw: float
    high: bool


@dataclass(frozen=True, slots=True)
class Broken:
    rule: int


@dataclass(frozen=True, slots=True)
class Both:
    """Every one of `parts` if `needs_all`, and else any one."""

    needs_all: bool
    parts: tuple[Test, ...]


Test = Both | Cut | Broken | Compare | Presence | Among


class Gates(Struct):
    """Gate `g` has the parts `parts[start[g]:start[g + 1]]`, which come before it. Gates are shared."""

    operator: Ints
    subject: Ints
    cut: Floats
    start: Ints
    parts: Ints
    roots: Ints


def compare_form(compare: Compare, grid: Grid) -> Form:
    terms: dict[Operand, Fraction] = {}
    for (feature, is_change), coefficient in compare.terms:
        if grid.kind[feature] == COMPUTED:
            terms[Operand(FORMULA, feature)] = coefficient
            continue
        if not is_change:
            terms[Operand(OWN, feature)] = coefficient
        if grid.varies[feature]:
            count = Operand(COUNT, feature)
            terms[count] = terms.get(count, 0) + coefficient * grid.exact_step[feature]
    return Form(tuple(term for term in terms.items() if term[1]), compare.constant).scaled_to_whole()


def with_cuts(condition: Condition, scale: Scale, shift: float = 0.0) -> Test:
    """Return the test that `condition` holds at score + shift, with its cut-offs on the raw value."""
    if isinstance(condition, AllOf | AnyOf):
        return Both(isinstance(condition, AllOf), tuple(with_cuts(part, scale, shift) for part in condition.parts))
    if not isinstance(condition, ScoreTest):
        return condition

    def reaches(raw: float) -> bool:
        score, probability = reading(scale, raw)
        if condition.of == "score":
            return score + shift >= condition.limit
        return (probability_at(scale, score + shift) if shift else probability) >= condition.limit

    if reaches(-sys.float_info.max) == reaches(sys.float_info.max):
        return Both(reaches(0.0) == condition.high, ())
    first = first_float(reaches)
    return Cut(first if condition.high else math.nextafter(first, -math.inf), condition.high)


def first_float(holds: Callable[[float], bool]) -> float:
    """Return the lowest float from which on a rising test holds, by bisecting over all floats in order."""

    def at(rank: int) -> float:
        return math.copysign(struct.unpack("d", struct.pack("q", abs(rank)))[0], rank)

    high: int = struct.unpack("q", struct.pack("d", sys.float_info.max))[0]
    low = -high
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(at(middle)) else (middle + 1, high)
    return at(low)


def _simplest_parts(both: Both) -> list[Test]:
    """Flatten parts of the same kind, and keep one cut-off in each direction."""
    parts: list[Test] = []
    for part in both.parts:
        inner = _simplest_parts(part) if isinstance(part, Both) else [part]
        parts += inner if not isinstance(part, Both) or part.needs_all == both.needs_all or len(inner) == 1 else [part]
    for high in (True, False):
        if cuts := [part.raw for part in parts if isinstance(part, Cut) and part.high == high]:
            others = [part for part in parts if not (isinstance(part, Cut) and part.high == high)]
            parts = [*others, Cut(max(cuts) if high == both.needs_all else min(cuts), high)]
    return parts


def pack_gates(roots: Sequence[Test], form_of: Mapping[Compare, int]) -> Gates:
    positions: dict[tuple[int, int, float, tuple[int, ...]], int] = {}

    def add(test: Test) -> int:
        operator, subject, cut, parts = ALL, 0, 0.0, tuple[int, ...]()
        match test:
            case Both(needs_all):
                operator, parts = ALL if needs_all else ANY, tuple(dict.fromkeys(map(add, _simplest_parts(test))))
                if len(parts) == 1:
                    return parts[0]
            case Compare():
                operator, subject = ABOVE if test.strict else AT_LEAST, form_of[test]
            case Presence(feature, present):
                operator, subject = PRESENT if present else ABSENT, feature
            case Among(feature, levels):
                operator, subject, parts = AMONG, feature, tuple(sorted(levels))
            case Cut(raw, high):
                operator, cut = HIGH if high else LOW, raw
            case Broken(rule):
                operator, subject = BROKEN, rule
        return positions.setdefault((operator, subject, cut, parts), len(positions))

    tops = [add(root) for root in roots]
    return Gates(
        operator=np.array([gate[0] for gate in positions]),
        subject=np.array([gate[1] for gate in positions]),
        cut=np.array([gate[2] for gate in positions]),
        start=np.cumsum([0, *(len(gate[3]) for gate in positions)]),
        parts=np.array([part for gate in positions for part in gate[3]]),
        roots=np.array(tops),
    )
