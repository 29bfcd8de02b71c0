"""The accuracy-only baseline: logistic regression with both labels weighted alike and a unit L2 penalty.

Nothing here is a BLAS product over the rows, whose rounding would depend on the number of threads.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import scipy
from numpy.typing import NDArray

from wayin.model.applicants import Rows
from wayin.native.struct import Floats
from wayin.training.inputs import Inputs


class Logistic:
    """Parameters are the weights of the standardised terms, then the bias."""

    def __init__(self, inputs: Inputs, values: Rows, labels: NDArray[np.int8]) -> None:
        self._matrix, self._shift = inputs.matrix(values)
        self._signs, self._shares = 2.0 * labels - 1, 0.5 / np.bincount(labels)[labels]
        self._ridge = 1 / len(labels)

    def fit(self, extra_ridge: Floats | float = 0.0) -> Floats:
        """`extra_ridge` penalises each term's weight further, against the mean loss, whose curvature is about 0.2."""
        ridge = self._ridge + extra_ridge

        def log_loss(parameters: Floats) -> tuple[float, Floats]:
            weights, margins = parameters[:-1], self._signs * self._scores(parameters)
            pulls = -self._signs * self._shares * scipy.special.expit(-margins)
            value = (ridge * weights**2).sum() / 2 - (self._shares * scipy.special.log_expit(margins)).sum()
            return value, self._gradient(pulls, ridge * weights)

        start = np.zeros(len(self._shift) + 1)
        found = scipy.optimize.minimize(log_loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 200})
        return np.array(found.x)

    def curvature(self, parameters: Floats) -> Callable[[Floats], Floats]:
        """Return the product with the loss's Hessian at `parameters`."""
        chance = scipy.special.expit(self._scores(parameters))
        weights = self._shares * chance * (1 - chance)
        return lambda move: self._gradient(weights * self._scores(move), self._ridge * move[:-1])

    def _scores(self, parameters: Floats) -> Floats:
        scores: Floats = self._matrix @ parameters[:-1] + (parameters[-1] - (self._shift * parameters[:-1]).sum())
        return scores

    def _gradient(self, pulls: Floats, penalty: Floats) -> Floats:
        return np.append(self._matrix.T @ pulls - self._shift * pulls.sum() + penalty, pulls.sum())
