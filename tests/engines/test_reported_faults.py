"""Faults that users report in other recourse tools. Those of importing and auditing are tested with those."""

import json
import subprocess
import sys
import threading
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import wayin
from tests.engines.agreement import actions_of, linear, number


def first(document, applicant, engine, **options):
    return wayin.load(document).recommend(applicant, engine=engine, time_limit=60, **options)[0]


@pytest.mark.parametrize(("policy", "wanted"), [("score > 5", 6), ("score >= 5", 5)])
def test_the_plan_clears_the_boundary(engine, policy, wanted):
    assert actions_of(first(linear([number("x")], {"x": 1}, policy), {"x": 3}, engine)) == {"x": wanted}


def test_low_risk_can_be_the_good_class(engine):
    document = linear([number("debt")], {"debt": 1}, "probability < 0.5", bias=-5)
    assert actions_of(first(document, {"debt": 8}, engine)) == {"debt": 4}
    assert first(document, {"debt": 2}, engine).status == "approved"


def test_a_frozen_feature_stays(engine):
    def document(most):
        return linear([number("age"), number("s", high=most)], {"age": 10, "s": 1}, "score >= 310")

    assert actions_of(first(document(100), {"age": 30, "s": 2}, engine, freeze=["age"])) == {"s": 10}
    assert first(document(9), {"age": 30, "s": 2}, engine, freeze=["age"]).status == "no_recourse"


def test_a_misspelt_name_is_refused_with_a_suggestion(engine):
    with pytest.raises(wayin.InputError, match=r"freeze: 'agee' .* Did you mean 'age'"):
        first(linear([number("age")], {"age": 1}, "score > 5"), {"age": 1}, engine, freeze=["agee"])


def test_column_order_does_not_matter(engine):
    model = wayin.load(linear([number("a"), number("b")], {"a": 1, "b": 3}, "score > 50"))
    frame = pd.DataFrame({"a": [1], "b": [7]})
    forms = [frame, frame[["b", "a"]], {"a": 1, "b": 7}, {"b": 7, "a": 1}]
    assert [actions_of(model.recommend(form, engine=engine)[0]) for form in forms] == [{"b": 17}] * 4


def test_causes_are_followed(engine):
    document = linear([number("i"), number("s", causes={"i": 1})], {"i": 1, "s": 2}, "score >= 9")
    result = first(document, {"i": 0, "s": 0}, engine)
    assert actions_of(result) == {"i": 3}
    assert [(change.feature, change.after) for change in result.plans[0].effects] == [("s", 3)]


def test_a_ratio_follows_its_inputs(engine):
    income = {"name": "income", "type": "number"}
    ratio = {"name": "ratio", "type": "number", "formula": "payments / income"}
    features = [number("payments", high=5000, step=100), income, ratio]
    document, applicant = linear(features, {}, "ratio <= 0.43"), {"payments": 2000, "income": 4000}
    try:
        result = first(document, applicant, engine)
    except wayin.InputError as error:
        assert (engine, error.field) == ("sat", "engine") and "'search'" in error.message
        return
    assert actions_of(result) == {"payments": 1700}
    assert [(change.feature, change.before, change.after) for change in result.plans[0].effects] == [
        ("ratio", 0.5, 0.425)
    ]


def test_ties_fall_the_same_way_on_any_thread_and_after_a_restart():
    document = linear([number("a"), number("b")], {"a": 1, "b": 1}, "score >= 1")
    engines, model, applicant = ["search", "cpsat", "sat", "auto"], wayin.load(document), {"a": 0, "b": 0}
    here = [model.recommend(applicant, engine=engine)[0].plans[0].sentence for engine in engines]
    for engine, sentence in zip(engines, here, strict=True):
        many = model.recommend([applicant] * 12, engine=engine, control=wayin.Control(threads=3))
        assert {result.plans[0].sentence for result in many} == {sentence}
    script = f"""
import json, wayin
model = wayin.load({document})
print(json.dumps([model.recommend({applicant}, engine=e, time_limit=60)[0].plans[0].sentence for e in {engines}]))
"""
    assert json.loads(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout) == here


def needle_in_a_haystack():
    """A network that is hard to prove anything about, unless `easy` lets one step of `x0` approve."""
    rng, names = np.random.default_rng(0), [f"x{index}" for index in range(30)]
    widths = [len(names), 48, 48, 1]
    layers = [
        {"weights": (rng.normal(size=(units, inputs)) / inputs**0.5).tolist(), "bias": [0.0] * units}
        for inputs, units in pairwise(widths)
    ]
    features = [number(name, low=-1, high=1, step=0.001) for name in names]
    features.append({"name": "easy", "type": "category", "values": [False, True]})
    classifier = {"kind": "mlp", "inputs": names, "layers": layers}
    document = {"name": "hard", "features": features, "classifier": classifier}
    return wayin.load(document | {"approve_if": "easy or score > 1.5"}), dict.fromkeys(names, 0)


def test_one_hard_applicant_does_not_hang_the_batch(engine):
    model, start = needle_in_a_haystack()
    applicants = [start | {"easy": easy} for easy in (True, False, True)]
    easy, hard, also_easy = model.recommend(applicants, engine=engine, time_limit=0.2)
    assert easy.status == also_easy.status == "approved"
    assert not hard.exact and (hard.status == "undecided" or (hard.status, hard.optimal) == ("recourse", False))
    assert all(hard.lower_bound < plan.cost and plan.score > 1.5 for plan in hard.plans)


def test_a_stop_ends_a_long_solve(engine):
    (model, start), control = needle_in_a_haystack(), wayin.Control()
    threading.Timer(0.3, control.stop.set).start()
    with pytest.raises(wayin.Cancelled):
        model.recommend(start | {"easy": False}, engine=engine, time_limit=3600, control=control)
