"""A ReLU network in whole numbers, with a bound on all that rounding loses: ours, and the model's own in float64."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from wayin.lowering.integer.envelopes import chord
from wayin.lowering.integer.program import FALSE, TRUE, Program
from wayin.lowering.integer.score import NARROW, Cutoff, Near, Score, shortened
from wayin.lowering.integer.state import Ratio, State
from wayin.lowering.integer.sums import ONE, ZERO, Sum, fixed, mix
from wayin.lowering.scorer import Network
from wayin.model.conditions import formula_inputs

_UP = 1 + 2.0**-30  # covers the rounding in adding up errors
_HALF_ULP = 2.0**-53
_UNDERFLOW = 1e-300
_FINEST = 24  # bits in a hidden unit: the next layer's coefficients need as many again, and both must fit a word
_ZOOM = 5  # bits by which each closer look narrows a feature's range

Box = dict[int, tuple[int, int]]  # counts, by feature


class NetworkScore(Score):
    """`guard` is how many bits finer than one step of the widest feature the rounding should be."""

    def __init__(self, state: State, guard: int) -> None:
        self.state, self.program, self.guard = state, state.program, guard
        scorer = state.tables.scorer
        self._reads = [self._moving(feature) for feature in scorer.inputs.feature.tolist()]
        self._box = {f: self.program.bounds(state.counts[f]) for features in self._reads for f in features}
        steps = max((high - low for low, high in self._box.values()), default=0)
        self.precision = min(max(steps.bit_length(), NARROW) + guard, _FINEST)
        self._is_coarse = False  # whether any rounding of ours went into the raw value
        self._hidden: list[list[Near]] = []  # each unit's value before its ReLU
        self._zooms: list[tuple[Cutoff, Box]] = []
        super().__init__(state, self._forward(), self.precision)

    def _moving(self, feature: int) -> list[int]:
        formula = self.state.tables.formulas.exact.get(feature)
        return [
            f for f in ([feature] if formula is None else sorted(formula_inputs(formula))) if f in self.state.counts
        ]

    def _forward(self) -> Near:
        scorer = self.state.tables.scorer
        members, below = scorer.members, [self._input(index) for index in range(len(self._reads))]
        offset = self._offset = float(members.offset[members.target[0]] - members.offset[self.state.applicant.group])
        *hidden, (weights, bias) = _layers(scorer.network)
        for layer in hidden:
            sizes = [_size(self.program, near) for near in below]
            sums = [self._unit(row.tolist(), [b, offset], below, sizes) for row, b in zip(*layer, strict=True)]
            self._hidden.append([_as_float(self.program, near) for near in sums])
            below = [self._relu(near) for near in self._hidden[-1]]
        return self._unit(weights[0].tolist(), [bias[0], offset], below, [_size(self.program, n) for n in below])

    def _input(self, index: int) -> Near:
        state, inputs = self.state, self.state.tables.scorer.inputs
        feature, start, fill = int(inputs.feature[index]), inputs.start[index], float(inputs.fill[index])
        own = state.applicant.own[feature]
        if start >= 0:
            if feature in state.cells:
                cells = state.cells[feature]
                return Near(cells.table([float(inputs.table[start + int(level)]) for level in cells.values]))
            return Near(fixed(float(inputs.table[start + int(own) + state.counts.get(feature, ZERO).constant])))
        if not self._reads[index]:
            return Near(fixed(fill if math.isnan(own) else own))
        if feature not in state.tables.formulas.exact:
            return _as_float(self.program, Near(state.value(feature)))
        ratio = state.formula(feature)
        if ratio.present == FALSE:
            return Near(fixed(fill))
        is_plain = not ratio.bottom.terms and ratio.present == TRUE
        return _as_float(self.program, Near(ratio.top) if is_plain else self._quotient(ratio, fill))

    def _quotient(self, ratio: Ratio, fill: float) -> Near:
        """Return a formula's value to a fine grid, or `fill` where it is missing."""
        program, (top, bottom, present) = self.program, ratio
        self._is_coarse = True
        least, most = program.bounds(bottom.numerator)
        grain = math.gcd(*bottom.terms.values()) or least
        least = max(least, bottom.constant % grain or grain)
        scale = Fraction(bottom.denominator, top.denominator)
        ends = [scale * a / b for a in program.bounds(top.numerator) for b in (least, max(least, most))]
        ends += [Fraction(fill)] * (present != TRUE and math.isfinite(fill))
        unit = _power_of_two((max(ends) - min(ends) or Fraction(1)) / 2 ** (self.precision + 3))
        value = program.integer(min(ends) // unit, max(ends) // unit) * unit
        rest = top - program.times(value, bottom)
        program.at_least(rest, present)
        program.at_least(bottom * unit - rest, present, strict=True)
        if present != TRUE and math.isfinite(fill):
            program.between(value - Fraction(fill) // unit * unit, 0, 0, -present)
        return Near(value + unit / 2, float(unit / 2) + _UNDERFLOW)

    def _unit(
        self, weights: list[float], constants: list[float], below: list[Near], sizes: list[tuple[float, float]]
    ) -> Near:
        """Return the exact sum of the rounded products."""
        self.program.tick()
        parts, error = [(float(constant), ONE) for constant in constants], 0.0
        for weight, (value, lost), (size, digits) in zip(weights, below, sizes, strict=True):
            if not value.terms and not lost:
                parts.append((weight * (value.constant / value.denominator), ONE))
            elif weight:
                parts.append((weight, value))
                if digits * _odd_part(weight.as_integer_ratio()[0]) >= 2**53 or abs(weight) < 1e-100:
                    error += abs(weight) * (lost + size * _HALF_ULP) + _UNDERFLOW
        return Near(mix(parts), error * _UP)

    def _relu(self, near: Near) -> Near:
        program, (value, error) = self.program, near
        low, high = self.state.affordable(value)
        if high / value.denominator * (1 if high > 0 else 1 / _UP) + error <= 0:
            return Near(ZERO)
        if low >= 0 or high <= 0:
            return near if low >= 0 else Near(ZERO, error)
        is_mostly_on = high > -low  # then max(z, 0) = z + max(−z, 0), and the first part cancels exactly with others
        terms, unit, least, most = program.rounded(-value if is_mostly_on else value, self.precision)
        constant = round((least + most) / 2 / unit)
        shift = max(0, program.size(terms).bit_length() - self.precision - 2)
        # The floor drops between nothing and 2^shift − 1, so adding half of that first centres the loss.
        lost = max(most - constant * unit, constant * unit - least) + (1 << shift >> 1) * unit
        self._is_coarse |= lost > 0
        whole = Sum(terms, constant + (1 << shift >> 1))
        # `whole` is the sum that was just bounded, in other units, so those bounds carry over.
        ends = [Fraction(end, value.denominator) for end in ((-high, -low) if is_mostly_on else (low, high))]
        low, high = math.ceil((ends[0] - most) / unit) + whole.constant, (ends[1] - least) // unit + whole.constant
        target = program.relu(whole, shift, min(high, program.bounds(whole)[1]))
        self.state.envelopes.note(target, ZERO, chord(Sum(terms, whole.constant, 1 << shift), low, high))
        output = target * (unit * (1 << shift))
        output = output + value if is_mostly_on else output
        return Near(output, (error + float(lost)) * _UP + _UNDERFLOW if lost else error)

    def refute(self, cutoff: Cutoff, literal: int, values: Sequence[int], inputs: Sequence[float]) -> bool:
        if not super().refute(cutoff, literal, values, inputs):
            counts = {feature: int(self.state.counts[feature].at(values)) for feature in self._box}
            self.program.clause(-literal, *self._ways_out(cutoff, counts, values, self._outputs(cutoff, inputs)))
            if self._is_coarse:
                self._zoom(cutoff, literal, counts)
        return True

    def _outputs(self, cutoff: Cutoff, inputs: Sequence[float]) -> list[list[float]]:
        """Return each hidden unit's output, in the model's own arithmetic, at a point that misses the cut-off.

        If it would miss even with the last layer's harmful units off, they count as off: lowering them is no way out.
        """

        def total(weights: Sequence[float], bias: float, below: Sequence[float]) -> float:
            return math.fsum([*map(operator.mul, weights, below), bias, self._offset])

        *hidden, (last, last_bias) = _layers(self.state.tables.scorer.network)
        outputs = [list(inputs)]
        for weights, bias in hidden:
            outputs.append([max(0.0, total(*unit, outputs[-1])) for unit in zip(weights.tolist(), bias, strict=True)])
        harmless = [output * (cutoff.sign * w > 0) for w, output in zip(last[0].tolist(), outputs[-1], strict=True)]
        if cutoff.sign * total(last[0].tolist(), last_bias[0], harmless) < cutoff.limit:
            outputs[-1] = harmless
        return outputs[1:]

    def _ways_out(
        self, cutoff: Cutoff, counts: dict[int, int], values: Sequence[int], outputs: list[list[float]]
    ) -> Iterator[int]:
        """To do better, a plan must wake a unit that is surely off, or move a feature in a way that can help.

        Rounding never reverses an order, so an input can help only along a path of live units with the right sign.
        """
        state, program = self.state, self.program
        helps = np.array([[cutoff.sign > 0], [cutoff.sign < 0]])  # by rising, and by falling
        for depth, (weights, _) in reversed(list(enumerate(_layers(state.tables.scorer.network)))):
            helps = (helps @ (weights > 0)) | (helps[::-1] @ (weights < 0))
            for unit, (value, error) in enumerate(self._hidden[depth - 1] if depth else ()):
                helps[1, unit] &= outputs[depth - 1][unit] > 0  # a unit that is off can fall no further
                if helps[0, unit] and (highest := value + error).at(values) <= 0:
                    helps[:, unit] = False
                    yield program.claim(highest, strict=True)
        inputs = state.tables.scorer.inputs
        for index in np.flatnonzero(helps.any(axis=0)).tolist():
            for feature in self._reads[index]:
                is_direct = feature == inputs.feature[index] and inputs.start[index] < 0
                for sign, is_helpful in zip((1, -1), helps[:, index], strict=True):
                    if is_helpful or not is_direct:
                        yield program.claim((state.counts[feature] - counts[feature]) * sign, strict=True)

    def _zoom(self, cutoff: Cutoff, literal: int, counts: dict[int, int]) -> None:
        """State the network again for plans near these counts, where narrower ranges lose less to rounding."""
        state, program = self.state, self.program
        around = (
            box for cut, box in self._zooms if cut == cutoff and all(a <= counts[f] <= b for f, (a, b) in box.items())
        )
        outer = min(around, key=lambda box: sum(high - low for low, high in box.values()), default=self._box)
        box: Box = {}
        for feature, (low, high) in outer.items():
            radius = 0 if feature in state.cells else (high - low) >> _ZOOM + 1
            least, most = self._box[feature]
            box[feature] = max(least, counts[feature] - radius), min(most, counts[feature] + radius)
        if all(low == high for low, high in box.values()):
            return
        self._zooms.append((cutoff, box))
        inside, near = program.variable(), State(program, state.tables, state.applicant)
        outside = []
        for feature, (low, high) in box.items():
            count, near.counts[feature] = state.counts[feature], program.integer(low, high)
            program.between(count - near.counts[feature], 0, 0, inside)
            outside += [program.claim(count - high, strict=True), program.claim(-count + low, strict=True)]
        program.clause(-literal, inside, *outside)
        closer = NetworkScore(near, self.guard)
        slack, strict = cutoff.slack(closer.raw)
        program.at_least(shortened(program, slack, closer.precision), inside, strict=strict)


def _layers(network: Network) -> list[tuple[NDArray[np.float64], NDArray[np.float64]]]:
    layers, weight, bias, widths = [], 0, 0, network.width.tolist()
    for inputs, units in itertools.pairwise(widths):
        weights = network.weights[weight : (weight := weight + inputs * units)].reshape(units, inputs)
        layers.append((weights, network.bias[bias : (bias := bias + units)]))
    return layers


def _size(program: Program, near: Near) -> tuple[float, float]:
    """Return a bound on a number's magnitude, and on its significand if it is exact and binary, or else infinity."""
    value, error = near
    largest = max(map(abs, program.bounds(value.numerator)))
    is_binary = not error and value.denominator.bit_count() == 1 and value.denominator < 2**300 and largest < 2**300
    common = math.gcd(value.constant, *value.terms.values()) or 1
    return largest / value.denominator + error, largest // (common & -common) if is_binary else math.inf


def _as_float(program: Program, near: Near) -> Near:
    """Allow for the number being rounded to a float."""
    if not near.value.terms and not near.error:
        return Near(fixed(float(near.value.offset)))
    size, digits = _size(program, near)
    return near if digits < 2**53 else Near(near.value, (near.error + size * _HALF_ULP) * _UP + _UNDERFLOW)


def _odd_part(number: int) -> int:
    return abs(number) // (number & -number)


def _power_of_two(number: Fraction) -> Fraction:
    return Fraction(2) ** (number.numerator.bit_length() - number.denominator.bit_length())
