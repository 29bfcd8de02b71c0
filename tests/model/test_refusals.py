"""Input that would be misread is refused, in words that name the cure."""

import numpy as np
import pandas as pd
import pytest

import wayin
from tests.engines.agreement import actions_of, linear, number

HOME = {"name": "home", "type": "category", "values": ["rent", "own"], "nullable": True}


def coded(**more):
    return wayin.load(linear([number("x", special=[-9, 999], **more), number("y")], {"x": 1}, "0 <= x <= 50"))


@pytest.mark.parametrize("form", [list, pd.DataFrame])
@pytest.mark.parametrize(
    ("own", "code", "more"),
    [
        (-12, -9, {}),
        (1200, 999, {"action": "decrease"}),
        (-9.3, -9, {"step": 0.1}),
        (1200, 999, {"action": "none", "causes": {"y": -1}}),
    ],
)
def test_no_plan_can_land_on_a_special_code(form, own, code, more):
    with pytest.raises(wayin.InputError, match=rf"applicants\[1\].x: {own} lies beyond the special code {code},"):
        coded(**more).recommend(form([{"x": 999, "y": 0}, {"x": own, "y": 0}]))


def test_a_value_beyond_a_code_is_taken_where_no_plan_can_land_on_it():
    assert actions_of(coded(step=10).recommend({"x": 1200, "y": 0})[0]) == {"x": 50}
    assert actions_of(coded().recommend({"x": 998, "y": 0})[0]) == {"x": 50}
    assert coded(action="increase").recommend({"x": 1200, "y": 0})[0].status == "no_recourse"
    assert [fault.kind for fault in coded().check({"x": 60, "y": 0}, {"x": 1200})[0].faults] == ["out_of_bounds"]


def test_rows_are_floats_even_if_every_cell_is_a_missing_category():
    """Rows of another type would compile every kernel again, in the middle of a request."""
    assert wayin.load(linear([HOME], {}, "score > 0")).problem.read({"home": None}).dtype == np.float64


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"approve_if": "home == 'null'"}, "approve_if: .*write 'is None'"),
        ({"features": [{"name": "home"}]}, "features.home.type: this is required"),
        ({"classifier": {"kind": "logistic"}}, "classifier.kind: 'logistic' is not known; use one of 'linear'"),
        ({"features": [HOME | {"values": [0.5]}]}, "string, whole number or boolean; got 0.5"),
        ({"rules": "home == 'own'"}, "rules: give a list"),
    ],
)
def test_slips_in_a_document_are_named(change, complaint):
    with pytest.raises(wayin.InputError, match=complaint):
        wayin.load(linear([HOME], {}, "score > 0") | change)
