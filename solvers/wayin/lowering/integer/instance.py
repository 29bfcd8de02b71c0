"""The whole program for one applicant: moves, score, goal and cost."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

from wayin.lowering.gates import ABOVE, ALL, AMONG, ANY, AT_LEAST, BROKEN, HIGH, LOW, PRESENT
from wayin.lowering.integer.forest import ForestScore, thresholds_of
from wayin.lowering.integer.moves import Moves
from wayin.lowering.integer.narrow import least_cost, narrow
from wayin.lowering.integer.network import NetworkScore
from wayin.lowering.integer.program import FALSE, TRUE, WORD, Program, is_true
from wayin.lowering.integer.score import Cutoff, Score
from wayin.lowering.integer.state import Applicant, State
from wayin.lowering.integer.sums import ZERO, Sum
from wayin.lowering.task import Task


class Instance:
    """Its solutions include a cheapest plan, if one costs no more than `budget`.

    `barred` holds sets of features that a plan must not act on together. `guard` is the bits of precision to
    spare in the score: more of them make false candidates rarer and the program larger.
    """

    def __init__(
        self,
        task: Task,
        applicant: Applicant,
        barred: Sequence[Sequence[int]],
        budget: float,
        guard: int,
        tick: Callable[[], None],
    ) -> None:
        self.task, self.program = task, Program(tick)
        program, tables = self.program, task.tables
        state = self._state = State(program, tables, applicant)
        thresholds = task.problem.derived(thresholds_of) if tables.scorer.is_forest else {}
        self.moves = Moves(task, state, budget, thresholds)
        for features in barred:
            program.clause(*(-self.moves.acted(feature) for feature in features))
        for feature in tables.formulas.exact:
            if tables.grid.varies[feature] and not math.isnan(applicant.own[feature]):
                program.clause(state.present(feature))
        if tables.scorer.is_forest:
            self._score: Score = ForestScore(state, thresholds, budget, guard)
        else:
            self._score = NetworkScore(state, guard)
        self._claims: list[tuple[Cutoff, int]] = []
        self._lines: dict[Cutoff, list[Sum]] = {}
        self._require_goal()

        cost = self.moves.cost
        self.floor = cost.offset  # what every plan pays
        self.grain = Fraction(math.gcd(*cost.terms.values()) or 1, cost.denominator)
        size = Fraction(program.size(cost.terms), cost.denominator)
        self._is_cost_exact = size < self.grain * 2**WORD
        if not self._is_cost_exact:
            self.grain = size / 2**WORD
        self.objective = _in_grains(cost, self.grain).terms  # never more than the cost above the floor, in grains
        self._fine: tuple[Fraction, Sum] | None = None

    def narrow(self, below: Fraction, *when: int) -> None:
        """Draw what follows, if all of `when` hold, from looking only for plans that cost less than `below`."""
        if not self.task.tables.scorer.is_forest:
            most = self.floor + self.grains_under(below) * self.grain if self._is_cost_exact else below
            spare = -self.moves.cost + most
            narrow(self.program, spare, ZERO, *when)  # what the cap implies on its own
            for cutoff, literal in self._claims:
                for slack in self._slacks(cutoff):
                    narrow(self.program, slack, spare, literal, *when)

    def grains_under(self, cost: Fraction) -> int:
        """Return the highest objective that a cheaper plan can have."""
        return math.ceil((cost - self.floor) / self.grain) - 1

    def least_cost(self) -> float:
        """Return a bound on the cost that takes no search, infinite if the program is a plain contradiction."""
        program = self.program
        if FALSE in program.facts:
            return math.inf
        slacks = [self._slacks(cutoff)[-1] for cutoff, literal in self._claims if literal in program.facts]
        return float(max(least_cost(program, slack, self.moves.cost) for slack in slacks or [ZERO]))

    def _slacks(self, cutoff: Cutoff) -> list[Sum]:
        """Return sums that are at least zero past the cut-off. The last has no ReLU or effect in it."""
        if cutoff not in self._lines:
            line = self._state.envelopes.above(slack := cutoff.slack(self._score.raw)[0])
            self._lines[cutoff] = [slack] if line is slack else [slack, line]
        return self._lines[cutoff]

    def cap_cost(self, ceiling: Fraction) -> None:
        """Rule out plans that cost more than `ceiling`, to one part in 2^50, where the objective is too coarse to."""
        cost, ceiling = self.moves.cost, ceiling - self.floor
        if self._fine is None or ceiling < self._fine[0] / 2:
            self._fine = ceiling, _in_grains(cost, self._fine_grain(ceiling))
        self.program.between(self._fine[1], None, ceiling // self._fine_grain(self._fine[0]))

    def _fine_grain(self, ceiling: Fraction) -> Fraction:
        return ceiling / 2**51 / (1 + self.program.span(dict.fromkeys(self.moves.cost.terms, 1))[1])

    def refute(self, values: Sequence[int], inputs: Sequence[float], raw: float) -> None:
        """Rule out a solution that replay refused, with all that share its fault. `inputs` really score `raw`."""
        program, moves = self.program, self.moves
        false = [(c, lit) for c, lit in self._claims if is_true(lit, values) and c.sign * raw < c.limit]
        if math.isfinite(raw) and any(self._score.refute(*claim, values, inputs) for claim in false):
            return
        # The score overflowed, and then nothing is known of other counts.
        changes = [count - count.at(values) for count in self._state.counts.values()]
        assert not math.isfinite(raw), moves.plan(values)
        program.clause(*(program.claim(change * sign, strict=True) for change in changes for sign in (1, -1)))

    def _require_goal(self) -> None:
        """No gate negates another, so each literal need only imply its gate."""
        goal, program = self.task.goal, self.program
        operators, starts, parts = goal.operator.tolist(), goal.start.tolist(), goal.parts.tolist()
        needed = {int(goal.roots[0])}
        for gate in reversed(range(len(operators))):
            if gate in needed and operators[gate] == ALL:
                needed.update(parts[starts[gate] : starts[gate + 1]])
        literals: list[int] = []
        for gate, operator in enumerate(operators):
            mine = parts[starts[gate] : starts[gate + 1]]
            if operator == ALL:
                literal = TRUE if gate in needed else program.all_of(literals[part] for part in mine)
            elif operator == ANY:
                literal = program.any_of(literals[part] for part in mine)
            else:
                literal = self._leaf(gate, mine, TRUE if gate in needed else None)
            literals.append(literal)
            if gate in needed:
                program.clause(literal)

    def _leaf(self, gate: int, parts: list[int], when: int | None) -> int:
        goal, state, program = self.task.goal, self._state, self.program
        operator, subject = goal.operator[gate], int(goal.subject[gate])
        if operator in (HIGH, LOW):
            sign = 1 if operator == HIGH else -1
            cutoff = Cutoff(sign, sign * float(goal.cut[gate]))
            self._claims.append((cutoff, self._score.claim(cutoff, when)))
            return self._claims[-1][1]
        if operator in (AT_LEAST, ABOVE):
            top, _, present = state.form(subject)
            holds = program.claim(ZERO if present == FALSE else top, strict=bool(operator == ABOVE), when=when)
            return program.all_of([present, holds])
        if operator == AMONG:
            return state.among(subject, parts)
        if operator == BROKEN:
            return TRUE if state.applicant.is_broken[subject] else FALSE
        return state.present(subject) * (1 if operator == PRESENT else -1)


def _in_grains(cost: Sum, grain: Fraction) -> Sum:
    above, below = grain.denominator, grain.numerator * cost.denominator
    return Sum({variable: whole for variable, c in cost.terms.items() if (whole := c * above // below)})
