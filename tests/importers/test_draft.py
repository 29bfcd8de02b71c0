import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from wayin.errors import InputError
from wayin.importers.draft import draft_features
from wayin.model.features import Feature
from wayin.tables import as_table, read_table

checked = TypeAdapter(list[Feature]).validate_python


def test_draft_from_a_file():
    table = read_table(
        b"age;rate;home;member;zip;seven;a=b;gap;label\n"
        b"30;1,25;Own;TRUE;01;7;null;;1\n"
        b"45;NA;none;false;12;7;;;0\n"
        b"19;3,5;own ;;12;7;x;;0\n"
        b"19;3,5;own;true;12;7;x;;0\n"
    )
    draft = draft_features(table, exclude=["Label"])
    assert draft == [
        {"name": "age", "type": "number", "min": 19, "max": 45, "step": 1},
        {"name": "rate", "type": "number", "min": 1.25, "max": 3.5, "step": 0.01, "nullable": True},
        {"name": "home", "type": "category", "values": ["none", "own"]},
        {"name": "member", "type": "category", "values": [False, True], "nullable": True},
        {"name": "zip", "type": "category", "values": ["01", "12"]},
        {"name": "seven", "type": "number"},
        {"name": "a_b", "type": "category", "values": ["x"], "nullable": True},
        {"name": "gap", "type": "number", "nullable": True},
    ]
    assert not any(feature.actionable for feature in checked(draft))
    assert table.frame(checked(draft)).shape == (4, 8)


def test_a_frames_types_are_taken_at_their_word():
    frame = pd.DataFrame(
        {
            "grade": pd.Categorical(["low", "high"], ["low", "mid", "high"], ordered=True),
            "term": pd.Categorical([36.0, None]),
            "code": ["1", "2"],
            "word": ["own", "Own"],
            "share": [1 / 3, 7 / 3],
        }
    )
    assert draft_features(frame) == [
        {"name": "grade", "type": "category", "values": ["low", "mid", "high"], "ordered": True},
        {"name": "term", "type": "category", "values": [36], "nullable": True},
        {"name": "code", "type": "category", "values": ["1", "2"]},
        {"name": "word", "type": "category", "values": ["Own", "own"]},
        {"name": "share", "type": "number", "min": 1 / 3, "max": 7 / 3, "step": 0.001},
    ]


def test_ids_and_free_text_are_refused_unless_asked_for():
    frame = pd.DataFrame({"loan_id": range(50), "note": [f"n{n}" for n in range(50)], "paid": range(50)})
    with pytest.raises(InputError, match="'loan_id', 'note', as with ids"):
        draft_features(frame)
    assert [feature["name"] for feature in draft_features(frame, exclude=["loan_id", "note"])] == ["paid"]
    assert len(draft_features(frame, columns=["note"])[0]["values"]) == 50
    with pytest.raises(InputError, match="1,000 values"):
        draft_features(pd.DataFrame({"note": [f"n{n}" for n in range(1001)]}), columns=["note"])


def test_a_slip_among_numbers_is_named():
    with pytest.raises(InputError, match="row 32, column 'x': '3o'"):
        draft_features(read_table("\n".join(["x", *map(str, range(30)), "3o"]).encode()))


def test_a_misspelt_exclusion_is_refused():
    with pytest.raises(InputError, match="Did you mean 'label'"):
        draft_features(pd.DataFrame({"x": [1], "label": [1]}), exclude=["lable"])


CELLS = [st.floats(-1e30, 1e30), st.integers(-(2**70), 2**70), st.booleans(), st.text("aA1 nul", max_size=4)]


@given(st.one_of([st.lists(st.none() | cell, min_size=1, max_size=6) for cell in CELLS]), st.booleans())
def test_every_draft_is_valid_and_reads_its_own_table(cells, is_stored):
    frame = pd.DataFrame({"x": cells})
    table = as_table(frame)
    (feature,) = checked(draft_features(table if is_stored else frame))
    column = table.frame([feature])["x"]
    assert feature.nullable == column.isna().any()
    if feature.type == "number" and feature.min is not None:
        assert (feature.min, feature.max) == (np.nanmin(column), np.nanmax(column))
