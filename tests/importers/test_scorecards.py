"""Points tables, as people and scorecard tools write them."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.importers.cases import decisions, one_number
from wayin.errors import InputError
from wayin.importers import columns_read, import_file

DOCUMENT = {
    "name": "card",
    "features": [
        {"name": "age", "type": "number", "min": 18, "max": 90, "step": 1, "nullable": True, "special": [-9, -8]},
        {"name": "housing", "type": "category", "values": ["own", "rent", "free, with parents"], "nullable": True},
        {"name": "term", "type": "category", "values": [12, 36, 60]},
    ],
    "approve_if": "score >= 600",
}
APPLICANTS = pd.DataFrame(
    {
        "age": [24, 25, 60, None, -9, -8],
        "housing": ["own", "rent", "free, with parents", None, "own", "own"],
        "term": [12, 36, 60, 12, 12, 12],
    }
)
SCORES = [645, 625, 630, 607, 636, 636]

OPTBINNING = """,Variable,Bin,Points
0,age,"(-inf, 25.00)",510.0
1,age,"[25.00, 60.00)",520.0
2,age,"[60.00, inf)",530.0
3,age,Special,501.0
4,age,Missing,502.0
0,housing,"<StringArray>
['own']
Length: 1, dtype: str",40.0
1,housing,['rent' 'free, with parents'],10.0
2,housing,Special,0.0
3,housing,Missing,10.0
0,term,[12 36],95.0
1,term,"[np.int64(60)]",90.0
2,term,Special,0.0
3,term,Missing,0.0
""".replace("['rent' 'free, with parents']", "\"['rent' 'free, with parents']\"")
SCORECARDPY = """variable,bin,points
basepoints,,500
age,"[-inf,-7)",1
age,"[-7,25.0)",10
age,"[25.0,60.0)",20
age,"[60.0,inf)",30
age,missing,2
housing,own,40
housing,"rent%,%free, with parents%,%missing",10
term,"12%,%36",95
term,60,90
"""
BY_HAND = """Our scorecard, second edition

Characteristic;Attribute;Score
Base points;;500
Age;under 25;10
;25 – 59;20
;60+;30
;-9;1
;-8;1
;Missing;2
Housing;Own;40
;Other;10
;N/A;10
Term;12 or 36;95
;60;90,0
"""
LIMITS = """feature,lower,upper,value,points
intercept,,,,500
age,,24,,10
age,25,59,,20
age,60,,,30
age,,,special,1
age,,,missing,2
housing,,,own,40
housing,,,"free, with parents",10
housing,,,rent,10
housing,,,,10
term,,,12|36,95
term,,,60,90
"""


@pytest.mark.parametrize(
    "table", [OPTBINNING, SCORECARDPY, BY_HAND, LIMITS], ids=["optbinning", "py", "hand", "limits"]
)
def test_layouts(table):
    imported = import_file(table.encode(), DOCUMENT, reference=APPLICANTS, scores=SCORES)
    assert decisions(imported, APPLICANTS).score.tolist() == SCORES
    assert (imported.check.compared_with, imported.check.largest_gap) == (("reference scores",), 0)
    assert [name.lower() for name in columns_read(table.encode())] == ["age", "housing", "term"]


def card(labels, **keys):
    table = "variable,bin,points\n" + "".join(f'x,"{label}",{points}\n' for points, label in enumerate(labels))
    return import_file(table.encode(), one_number("score > 0", **keys))


def points(imported, values):
    return decisions(imported, pd.DataFrame({"x": values})).score.tolist()


@pytest.mark.parametrize(
    "labels",
    [
        ["<25", "25-59", ">=60"],
        ["< 25", "25 - 60", "60 and over"],
        ["<= 24", "25 to 59", "> 59"],
        ["0-24", "25-59", "60-100"],
        ["x < 25", "25 <= x < 60", "x ≥ 60"],
        ["x <= 24", "24 < x <= 59", "59 < x"],
        ["(-inf, 24]", "(24, 59]", "(59, inf]"],
        ["[-Inf,25)", "[25,60)", "[60, Inf)"],
        ["low -< 25", "25 -< 60", "60 - high"],
        ["up to $24", "$25 - $59", "$60 or more"],
        ["24 or less", "24-59", "more than 59"],
        ["[0; 24,5)", "[24,5; 59,5)", "[59,5; ∞)"],
    ],
    ids=" ".join,
)
def test_ways_to_write_ranges(labels):
    assert points(card(labels), [0, 24, 25, 59, 60, 100]) == [0, 0, 1, 1, 2, 2]


def test_thousands_negatives_and_single_numbers():
    imported = card(["< -5", "-5 - -1", "0", "1 - 9,999", "[10,000, 20,000)", "20,000+"], min=-10, max=10**5)
    assert points(imported, [-6, -5, -1, 0, 1, 9_999, 10_000, 20_000]) == [0, 1, 1, 2, 3, 3, 4, 5]


@given(st.sets(st.floats(-1e6, 1e6).map(lambda x: x + 0.0), min_size=1, max_size=6), st.booleans())
def test_each_edge_falls_on_the_side_that_its_bracket_says(edges, lower_is_closed):
    edges = sorted(edges)
    form = "[{!r}, {!r})" if lower_is_closed else "({!r}, {!r}]"
    imported = card([form.format(*pair) for pair in zip([-math.inf, *edges], [*edges, math.inf], strict=True)])
    values = np.concatenate([edges, np.nextafter(edges, math.inf), np.nextafter(edges, -math.inf)])
    assert points(imported, values) == np.digitize(values, edges, right=not lower_is_closed).tolist()


@pytest.mark.parametrize(
    ("labels", "keys", "complaint"),
    [
        (["0-25", "25-100"], {}, "row 3.*also names 25"),
        (["<=25", ">=25"], {}, "overlaps row 2"),
        (["<30", "25+"], {}, "overlaps"),
        (["<25", ">25"], {}, "gap"),
        (["0-20", "25+"], {}, "gap"),
        (["0-24", "25+"], {"step": 0.5}, "gap"),
        (["18-24", "25+"], {}, "no bin takes x = 0"),
        (["<25", "[25, 100)"], {}, "no bin takes x = 100"),
        (["0-24", "25+"], {"special": [-9]}, "no bin takes x = -9"),
        (["<25", "25+"], {"nullable": True}, "Missing row"),
        (["young", "old"], {}, "'young'.*write a range"),
        (["<25", "60-25"], {}, "ends below"),
        (["Missing"], {}, "no range"),
    ],
)
def test_bins_that_leave_a_doubt_are_refused(labels, keys, complaint):
    with pytest.raises(InputError, match=complaint):
        card(labels, **keys)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("Own;", "Owner;", "'Owner'.*Did you mean 'own'"),
        (";Other;10\n", "", "no points for 'rent'"),
        (";Other;10\n", ";own;10\n", "already has other points"),
        ("Age;", "Agee;", "Did you mean 'age'"),
        ("60+;30", ";30", "nothing else"),
        ("60+;30", "60+;", "row 7.*no points"),
        ("Base points;;500", "Base points;;", "row 4.*'Base points' has no points"),
        ("Base points;;500", "Base points;;n/a", "row 4.*'Base points' has no points"),
        ("Term;12 or 36;95\n;60;90,0", "Term;;", "'Term' has no points"),
        ("60+;30", "60+;thirty", "row 7.*not a number"),
        ("Attribute;Score", "Attribute;Weight", "variable, bin and points"),
    ],
)
def test_faults_in_a_table_are_located(old, new, complaint):
    with pytest.raises(InputError, match=complaint):
        import_file(BY_HAND.replace(old, new).encode(), DOCUMENT)


def test_base_points_without_a_name_may_follow_a_category():
    table = BY_HAND.replace("Base points;;500\n", "") + ";Base points;500\n"
    assert import_file(table.encode(), DOCUMENT).problem.document.classifier.base == 500


def test_edges_that_were_printed_too_short_are_caught_by_reference_scores():
    table, rows = b'Variable,Bin,Points\nx,"(-inf, 0.43)",1\nx,"[0.43, inf)",0\n', pd.DataFrame({"x": [0.1, 0.432]})
    with pytest.raises(InputError, match=r"scores\[1\].*decided differently"):
        import_file(table, one_number("score > 0"), reference=rows, scores=[1, 1])
