"""Hold the library's answers to the enumeration's."""

import math

import pytest

import wayin
from tests.naive import Naive

ENGINES = ("search", "cpsat", "sat", "auto")


def number(name, low=0, high=100, **more):
    return {"name": name, "type": "number", "min": low, "max": high, "step": 1, "action": "any"} | more


def linear(features, weights, approve_if, bias=0, **more):
    classifier = {"kind": "linear", "weights": weights, "bias": bias}
    return {"name": "test", "features": features, "classifier": classifier, "approve_if": approve_if} | more


def actions_of(result):
    return {change.feature: change.after for change in result.plans[0].actions}


def plain(naive, values):
    is_number = {name: naive.spec[name]["type"] == "number" and value is not None for name, value in values.items()}
    return {name: float(value) if is_number[name] else value for name, value in values.items()}


def engines_for(model, engines):
    """Leave out `sat` where it refuses, which it may do only for a formula that is not linear."""
    try:
        model.recommend([], engine="sat")
    except wayin.InputError:
        formulas = [getattr(feature, "formula", None) or "" for feature in model.document.features]
        assert any("/" in text or " * n" in text.replace("0.1 *", "") for text in formulas)
        return [engine for engine in engines if engine != "sat"]
    return engines


def assert_agrees(document, applicants, requests=({},), engines=ENGINES):
    model, naive = wayin.load(document), Naive(document)
    for applicant in applicants:
        own = naive.start(applicant)
        is_approved = naive.approved(own, naive.score(own))
        allowed = [] if is_approved else naive.allowed(applicant)
        for request in requests:
            winning = naive.winning(allowed, **{key: value for key, value in request.items() if key != "plans"})
            for engine in engines_for(model, engines):
                result = model.recommend(applicant, engine=engine, time_limit=120, **request)[0]
                where = f"{engine} {request} {applicant}"
                assert result.status == ("approved" if is_approved else "recourse" if winning else "no_recourse"), where
                assert (result.score, list(result.broken_rules)) == (naive.score(own), naive.broken(own)), where
                assert result.exact, where
                assert_plans(naive, own, result, winning, request.get("plans", 1), where)


def assert_plans(naive, own, result, winning, wanted, where):
    for plan in result.plans:
        actions = {change.feature: change.after for change in plan.actions}
        (match,) = [outcome for outcome in winning if plain(naive, outcome.actions) == actions] or [None]
        assert match, f"{actions} is not allowed and approved: {where}"
        assert plan.cost == pytest.approx(float(match.cost), rel=1e-13), where
        assert math.isclose(match.cost, winning[0].cost, rel_tol=1e-13), f"{winning[0]} beats {plan}: {where}"
        assert plan.score == match.score, where
        effects = {name: value for name, value in match.after.items() if name not in actions and value != own[name]}
        assert {change.feature: change.after for change in plan.effects} == plain(naive, effects), where
        for name in actions:
            fewer = {other: value for other, value in match.actions.items() if other != name}
            assert all(outcome.actions != fewer for outcome in winning), f"{name} is needless: {where}"
        winning = [outcome for outcome in winning if not outcome.actions.keys() >= actions.keys()]
    assert len(result.plans) == wanted or (not winning and len(result.plans) < wanted), where
    if result.plans:
        assert (result.optimal, result.lower_bound) == (True, result.plans[0].cost), where
