"""Reduced-cost fixing: what a cut-off and a cap on cost imply together, for each variable alone.

Neither solver finds this for itself on wide ranges: clauses cannot add two rows, and a linear program in float64
cannot see one step in 10^13.
"""

from __future__ import annotations

import bisect
from fractions import Fraction

from wayin.lowering.integer.program import Program
from wayin.lowering.integer.sums import Sum, mix


def narrow(program: Program, slack: Sum, spare: Sum, *when: int) -> None:
    """Bound the variables, given that `spare` and `slack` are at least zero if all of `when` hold.

    slack + price × spare ≥ 0 follows for any price ≥ 0. The best price leaves that sum the least room, and no
    variable can then stray from its best value by more than the room allows.
    """
    slack, spare = slack.numerator, spare.numerator
    gains = {Fraction(slack.terms[v], -c) for v, c in spare.terms.items() if slack.terms.get(v, 0) > 0}
    prices = [Fraction(0), *sorted(gains)]

    def total(index: int) -> Sum:
        return mix([(1, slack), (prices[index], spare)])

    def room(index: int) -> Fraction:
        program.tick()
        return Fraction(program.bounds((both := total(index)).numerator)[1], both.denominator)

    best = total(bisect.bisect_left(range(len(prices) - 1), True, key=lambda index: room(index) <= room(index + 1)))
    left = program.bounds(best.numerator)[1]
    unless = [-literal for literal in when]
    if left < 0:
        program.clause(*unless)
        return
    tops: dict[tuple[int, int], list[int]] = {}
    for variable, c in best.terms.items():
        if variable in program.group:
            tops.setdefault(program.group[variable], []).append(c)
    for variable, c in best.terms.items():
        if variable in program.group:
            if max(tops[program.group[variable]]) - c > left:
                program.clause(*unless, -variable)
        elif c > 0:
            program.between(Sum({variable: 1}), program.high[variable] - left // c, None, *when)
        else:
            program.between(Sum({variable: 1}), None, program.low[variable] + left // -c, *when)
