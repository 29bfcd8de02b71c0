import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wayin as library
from tests.cli.tools import refusal, wayin

POINTS = """variable,bin,points
base points,,600
credit_available,<0.5,0
credit_available,0.5+,50
"""


def drafted(line):
    wayin(f"init {line} --force")
    return {feature["name"]: feature for feature in json.loads(Path("draft.json").read_text("utf-8"))["features"]}


def test_an_xgboost_model_is_imported_with_what_can_change():
    import xgboost

    people = pd.read_csv("people.csv")
    inputs = pd.get_dummies(people[["credit_score", "gender", "credit_available"]])
    booster = xgboost.XGBClassifier(n_estimators=8, max_depth=3, n_jobs=1).fit(inputs, people["trustworthy"])
    booster.save_model("booster.json")
    line = (
        "init people.csv booster.json --approve-if 'probability > 0.5 and age >= 21' --protected gender "
        "--increase 'credit_*' --step credit_score=5 --bounds credit_score=:900 --rule 'change(credit_score) <= 50'"
    )
    ran = wayin(line)
    model, expected = library.load("model.json"), (booster.predict(inputs) == 1) & (people["age"] >= 21)
    assert model.decide(people).approved.tolist() == expected.tolist()
    assert "Agrees with XGBoost" in ran.out and f"approves {expected.sum()} of the table's 300 rows" in ran.out
    gender, age, _, score = model.document.features
    assert gender.protected and not age.actionable and (score.action, score.step, score.max) == ("increase", 5, 900)
    assert model.document.rules == ("change(credit_score) <= 50",)

    retyped = people.iloc[:, ::-1].rename(columns={"gender": "GENDER", "credit_score": "Credit Score", "age": "Age"})
    retyped.to_csv("people.csv", index=False)
    wayin(f"{line} --force")
    assert library.load("model.json").id == model.id


def test_a_model_fitted_without_names_needs_its_scores():
    import xgboost

    people = pd.read_csv("people.csv")
    table = people[["age", "credit_score"]].copy()
    booster = xgboost.XGBClassifier(n_estimators=4, n_jobs=1).fit(table.to_numpy(), people["trustworthy"])
    booster.save_model("booster.ubj")
    table.assign(p=booster.predict_proba(table.to_numpy())[:, 1]).to_csv("scored.csv", index=False)
    line = "init scored.csv booster.ubj --approve-if 'probability > 0.5'"
    assert "--scores" in refusal(f"{line} --exclude p")
    assert "reference scores" in wayin(f"{line} --scores p").out


def test_a_draft_can_be_edited_and_finished():
    Path("points.csv").write_text(POINTS)
    assert "Nothing can change" in wayin("init people.csv --exclude id,trustworthy").out
    assert "not a model document" in refusal("audit draft.json people.csv")
    draft = json.loads(Path("draft.json").read_text())
    draft["features"][2] |= {"action": "increase", "label": "free credit"}
    Path("draft.json").write_text(json.dumps(draft))
    assert "--approve-if" in refusal("init people.csv points.csv --features draft.json")
    wayin("init people.csv points.csv --features draft.json --approve-if 'score >= 650'")
    assert "Raise the free credit" in wayin("recommend model.json people.csv").out


def test_categories_and_patterns():
    columns = {"sex": [0, 1], "Age band": ["low", "high"], "agent": [1, 2], "a,b": [1, 5], "term": [36, 60]}
    pd.DataFrame({name: np.tile(values, 3) for name, values in columns.items()}).to_csv("t.csv", index=False)
    features = drafted(
        "t.csv --protected SEX --order age_band=low,mid,high --increase 'age_*' --category term --change term "
        "--decrease a,b --weight term=2"
    )
    assert features["sex"] == {"name": "sex", "type": "category", "values": [0, 1], "protected": True}
    assert features["Age band"]["values"] == ["low", "mid", "high"] and features["term"]["weight"] == 2
    actions = [feature.get("action") for feature in features.values()]
    assert actions == [None, "increase", None, "decrease", "any"]


def test_a_value_that_an_order_adds_has_the_type_of_the_others():
    Path("t.csv").write_text("grade,band\n1,a\n2,b\n")
    features = drafted("t.csv --order grade=-1,1,2,3,top --order band=a,b,3")
    assert (features["grade"]["values"], features["band"]["values"]) == ([-1, 1, 2, 3, "top"], ["a", "b", "3"])


def test_a_number_that_becomes_a_category_loses_only_its_range():
    Path("t.csv").write_text("term,age\n36,20\n60,30\n")
    term = {"name": "term", "type": "number", "min": 36, "max": 60, "step": 24}
    kept = {"action": "increase", "unit": "months", "nullable": True, "fill": 36}
    Path("start.json").write_text(json.dumps([term | kept]))
    category = {"name": "term", "type": "category", "values": [36, 60], "ordered": True}
    assert drafted("t.csv --features start.json --order term=36,60")["term"] == category | kept
    age = {"name": "age", "type": "number"}
    Path("start.json").write_text(json.dumps([term | {"causes": {"age": 1}}, age]))
    assert "causes" in refusal("init t.csv --features start.json --category term --force")


def test_slips_in_a_protected_column_are_pointed_out():
    Path("t.csv").write_text("sex,age\nfemale,20\nfemale.,30\nmale,40\n")
    assert "much like 'female'" in wayin("init t.csv --protected sex").out
    Path("t.csv").write_text("sex,age\nfemale,20\n,30\nmale,40\n")
    assert refusal("init t.csv --protected sex --force").startswith("Error: row 3, column 'sex'")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--increase agee", "Did you mean 'age'?"),
        ("--increase 'debt_*'", "nothing is named 'debt_*'"),
        ("--increase age --decrease age", "also under --increase"),
        ("--protected gender --change gender", "is protected"),
        ("--increase gender", "--order"),
        ("--order gender=male", "also has ['female']"),
        ("--step age", "NAMES=VALUE"),
        ("--step age=1,5", "not a number"),
        ("--step age=nan", "not a number"),
        ("--step age=0", "age.step"),
        ("--step gender=1", "is a category"),
        ("--bounds age=5", "MIN:MAX"),
        ("--bounds age=9:1", "not above min"),
        ("--rule 'change(agee) < 1'", "Did you mean 'age'?"),
        ("--features people.csv", "not JSON"),
    ],
)
def test_a_mistaken_option_is_named(options, message):
    assert message in refusal(f"init people.csv --exclude id {options}")
    assert not Path("draft.json").exists()


def test_a_column_that_the_model_reads_must_be_there():
    Path("points.csv").write_text(POINTS.replace("credit_available", "income"))
    assert "the model reads 'income'" in refusal("init people.csv points.csv --approve-if 'score > 1'")
