"""Checks and explanations on generated models, against the conformance suite's enumeration."""

import importlib
from fractions import Fraction
from random import Random

import pytest

import wayin
from wayin.recourse.check import CheckOptions, check_plans

FAMILIES = ["linear", "mlp", "trees", "scorecard", "rules", "missing", "formula", "policy"]


@pytest.fixture
def cases(shared, monkeypatch):
    monkeypatch.syspath_prepend(shared / "conformance")
    return importlib.import_module("cases")


def written(values):
    return {name: float(value) if isinstance(value, Fraction) else value for name, value in values.items()}


@pytest.mark.parametrize("family", FAMILIES)
def test_checks_and_best_scores_agree_with_enumeration(cases, family, seed=1):
    case, rng = cases.make_case(family, seed), Random(seed)
    model, oracle = wayin.load(case.document), cases.Model(case.document)
    hopeless = wayin.load(case.document | {"approve_if": "score > 1e9"})
    for applicant in case.applicants[:2]:
        own = oracle.read(applicant)
        allowed = {frozenset(plan.actions.items()): plan for plan in oracle.allowed_plans(own)}
        choices = {name: targets for name in oracle.actionable if (targets := oracle.targets(own, name))}
        plans = [{name: rng.choice(choices[name]) for name in choices if rng.random() < 0.6} for _ in range(30)]
        plans = [plan for plan in plans if any(own[name] != value for name, value in plan.items())]
        results = check_plans(model.problem, applicant, list(map(written, plans)), CheckOptions())
        for plan, result in zip(plans, results, strict=True):
            expected = allowed.get(frozenset(plan.items()))
            assert result.allowed == (expected is not None), (plan, result)
            if expected:
                assert (result.score, result.approved) == (
                    expected.score,
                    oracle.approves(expected.after, expected.score),
                )
                assert result.cost == pytest.approx(expected.cost)

        best = hopeless.recommend(applicant, why_not=True)[0].why_not.best_score
        assert (best and best.proved and best.score) == max((plan.score for plan in allowed.values()), default=None)
