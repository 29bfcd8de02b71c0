"""An applicant whose value lies beyond a special code gets a plan, and it never lands on the code."""

import pandas as pd
import pytest

import wayin
from tests.engines.agreement import actions_of, number


def coded(**more):
    """Every value from -9 to 999 is approved, so the nearest is always a code."""
    features = [number("x", special=[-9, 999], **more), number("y", max=1000)]
    card = {"edges": [-9, 999.05], "points": [0, 1, 0]}
    classifier = {"kind": "scorecard", "base": 0, "characteristics": {"x": card}}
    return wayin.load({"name": "coded", "features": features, "classifier": classifier, "approve_if": "score > 0"})


@pytest.mark.parametrize("engine", ["search", "cpsat", "sat"])
@pytest.mark.parametrize(
    ("own", "more", "expected"),
    [
        (-12, {}, {"x": -8}),
        (1200, {"action": "decrease"}, {"x": 998}),
        (-9.3, {"step": 0.1}, {"x": -8.9}),
        (1200, {"action": "none", "causes": {"y": -1}}, {"y": 202}),
    ],
)
def test_a_plan_steps_over_the_code(engine, own, more, expected):
    model = coded(**more)
    results = model.recommend(pd.DataFrame([{"x": 999, "y": 0}, {"x": own, "y": 0}]), engine=engine)
    assert [result.status for result in results] == ["approved", "recourse"]
    assert actions_of(results[1]) == expected and results[1].optimal
    assert results.model_id == model.id and results[1].broken_rules == ()


def test_a_further_plan_steps_over_the_code_too():
    results = coded(causes={"y": -1}, weight=0.001).recommend({"x": 1200, "y": 0}, plans=2)[0]
    assert [{action.feature: action.after for action in plan.actions} for plan in results.plans] == [
        {"x": 998},
        {"y": 202},
    ]


def test_the_code_alone_is_no_recourse_on_every_call():
    model, ann, limits = coded(), {"x": 1200, "y": 0}, {"bounds": {"x": {"min": 999}}}
    assert model.coverage(ann, **limits).statuses == ["no_recourse"]
    assert model.burden(ann, **limits).overall.burden == 1
    assert model.certify(ann, **limits).claim == "no_recourse"
    why = model.recommend(ann, why_not=True, **limits)[0].why_not
    assert [opening.plan.actions[0].after for opening in why.openings] == [998]


def test_a_checked_plan_may_not_land_on_the_code():
    model = coded(action="none", causes={"y": -1})
    on, over = model.check({"x": 1200, "y": 0}, [{"y": 201}, {"y": 202}])
    assert not on.allowed and over.valid and over.optimal
    assert [fault.kind for fault in coded().check({"x": 1200, "y": 0}, {"x": 999})[0].faults] == ["missing_value"]
