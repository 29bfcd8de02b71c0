"""One restart of Boxer and Neill's Algorithm 1: descent along gradients estimated by SPSA (Spall, 1998)."""

from __future__ import annotations

import math

import numpy as np

from wayin.engines.protocol import Stop
from wayin.native.struct import Floats
from wayin.training.loss import Judge
from wayin.training.plan import Plan, Restart
from wayin.training.steer import steer
from wayin.training.study import RESTART, Study

# Appendix C.1
BATCH = 350
CONVERGED = 0.01
NUDGE, NUDGE_DECAY = 0.10, 0.101
RATE, RATE_DECAY = 0.16, 0.602


_LUCK = 2
_PASSES_IN_AN_EPOCH = 3
_EXTREME = 0.1
_RIDGES = 0.02, 10.0  # from barely felt to all but ignored
_WARM_SCALES = np.log([0.08, 0.4])  # from bold to careful


def usable_approval_rates(study: Study) -> tuple[float, float]:
    """Return the range outside which a model approves nearly everyone or no one. Lopsided labels widen it."""
    favourable = float(study.labels.mean())
    return min(_EXTREME, favourable / 2), 1 - min(_EXTREME, (1 - favourable) / 2)


def descend(study: Study, plan: Plan, index: int, stop: Stop) -> Restart:
    """Lines 4 to 25. A restart has its own random stream, so it does not matter where or when it runs."""
    network, rng = study.network, study.rng(RESTART, index)
    judge, guide = (Judge(study, problem, plan.loss.weights, stop) for problem in (study.problem, study.linear_problem))
    parameters = _start(study, plan, index, rng, guide)
    fewest, most = usable_approval_rates(study)
    best, lowest, previous, step = None, math.inf, math.inf, 0
    for epoch in range(plan.options.epochs + 1):
        terms = judge.terms(network.layers(parameters), study.fitted)
        loss = terms.total(plan.loss)
        if loss < lowest and fewest <= terms.approval_rate <= most:
            best, lowest = parameters, loss
        if abs(previous - loss) < CONVERGED or epoch == plan.options.epochs:
            break
        previous = loss
        for batch in np.array_split(rng.permutation(study.fitted), math.ceil(len(study.fitted) / BATCH)):
            step += 1
            signs, radius = np.where(rng.random(len(parameters)) < 0.5, -1.0, 1.0), NUDGE / step**NUDGE_DECAY
            above = judge.terms(network.layers(parameters + radius * signs), batch).total(plan.loss)
            below = judge.terms(network.layers(parameters - radius * signs), batch).total(plan.loss)
            parameters = parameters - RATE / step**RATE_DECAY * (above - below) / (2 * radius) * signs
    return Restart(
        index=index,
        loss=None if best is None else lowest,
        parameters=None if best is None else best.tolist(),
        epochs=epoch,
        solves=judge.solves + guide.solves,
        cut_short=judge.cut_short + guide.cut_short,
    )


def _start(study: Study, plan: Plan, index: int, rng: np.random.Generator, guide: Judge) -> Floats:
    """Start at random, or from the baseline: steered, or with less and less weight on what no plan can change.

    SPSA needs many steps for each parameter, so on wide tables a random start never catches up with the baseline.
    """
    if plan.options.start == "random" or index % 4 == 3:
        return study.network.at_random(rng)
    linear = np.array(plan.baseline)
    is_fixed = ~study.problem.tables.grid.varies[study.inputs.positions]
    if index and is_fixed.any() and plan.loss.weights.needs_plans:
        ridge = np.geomspace(*_RIDGES, plan.restarts)[index] * is_fixed
        linear = study.logistic.fit(ridge)
    if not index and plan.options.start == "steered":
        linear = _steered(study, plan, guide)
    # Scaling changes no decision. It shrinks the paper's fixed steps, which would otherwise wipe out the start.
    scale = math.exp(rng.uniform(*_WARM_SCALES)) * math.sqrt(study.network.size * plan.loss.beta_fn)
    return scale * study.network.like(linear, rng)


def _steered(study: Study, plan: Plan, guide: Judge) -> Floats:
    network, (fewest, most) = study.inputs.network(()), usable_approval_rates(study)

    def loss_of(parameters: Floats) -> float:
        terms = guide.terms(network.layers(parameters), study.fitted)
        return terms.total(plan.loss) if fewest <= terms.approval_rate <= most else math.inf

    # A step that wins less than a few people's errors is luck, which a small table would otherwise be fitted to.
    noise = _LUCK * min(plan.loss.beta_fp, plan.loss.beta_fn) / np.bincount(study.labels[study.fitted]).min()
    return steer(study, np.array(plan.baseline), loss_of, _PASSES_IN_AN_EPOCH * plan.options.epochs, noise)
