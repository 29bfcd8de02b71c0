"""Input that would be misread is refused, in words that name the cure."""

import numpy as np
import pytest

import wayin
from tests.engines.agreement import linear

HOME = {"name": "home", "type": "category", "values": ["rent", "own"], "nullable": True}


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
