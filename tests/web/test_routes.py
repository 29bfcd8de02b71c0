"""The routes that the console adds, with no browser."""

import pandas as pd
import pytest

import wayin
from tests.jobs.tools import register, upload
from wayin.example import mortgage_applicants
from wayin.model.document import Document
from wayin_service.api.prefill import made_up_applicant
from wayin_service.api.wording import action_sentence, condition_sentence

LOAN = {
    "name": "loans/outline",
    "features": [
        {"name": "home", "type": "category", "values": ["own", "rent"], "action": "any"},
        {"name": "card debt", "type": "number", "min": 0, "max": 9000, "step": 50, "action": "decrease", "unit": "$"},
        {"name": "income", "type": "number", "nullable": True, "fill": 4321.5},
        {"name": "late", "type": "number", "min": 0, "max": 9, "special": [-9]},
        {"name": "dti", "label": "debt ratio", "type": "number", "formula": "`card debt` / (income + 1)", "fill": 1},
    ],
    "classifier": {"kind": "linear", "weights": {"card debt": -0.00123, "income": 0.000777}, "bias": 3.21},
    "approve_if": "score > 0",
}


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ("0.43 >= dti", "The debt ratio is at most 0.43."),
        ("-1 < score <= 2", "The score is above −1 and the score is at most 2."),
        (
            "late < 2 or (home == 'own' and late != 9)",
            "The late is below 2, or (the home is “own” and the late is not 9).",
        ),
        ("not (late > 1 or income is None)", "It is not so that (the late is above 1, or the income is missing)."),
        ("home not in ['own', 'rent']", "The home is none of “own”, “rent”."),
        ("change(`card debt`) >= -2 * (income - 5)", "The change in the card debt is at least −2 × (the income − 5)."),
    ],
)
def test_conditions_in_words(text, sentence):
    assert condition_sentence(Document.parse(LOAN), text) == sentence


def test_actions_in_words():
    document = Document.parse(LOAN)
    assert [action_sentence(document, feature) for feature in document.features] == [
        "Can change to any other value.",
        "Can fall, in steps of $50.",
        "Cannot change.",
        "Cannot change.",
        "Computed as the card debt ÷ (the income + 1).",
    ]


def test_an_outline_holds_nothing_of_the_classifier(served):
    register(served.http, LOAN)
    answer = served.http.get("/v1/outlines/loans/outline")
    assert not [secret for secret in ("0.00123", "0.000777", "3.21", "4321.5") if secret in answer.text]
    assert [(arrow["cause"], arrow["effect"]) for arrow in answer.json()["arrows"]] == [
        ("card debt", "dti"),
        ("income", "dti"),
    ]


def split(threshold):
    return {"term": "card debt", "threshold": threshold, "left": {"value": 1}, "right": {"value": -1}}


@pytest.mark.parametrize(
    ("classifier", "status", "most_debt"),
    [
        (LOAN["classifier"], "recourse", 9000),
        ({"kind": "trees", "base": -2, "trees": [split(100), split(200), split(400)]}, "recourse", 400),
        ({"kind": "linear", "weights": {}, "bias": -1}, "no_recourse", 9000),
        ({"kind": "linear", "weights": {}, "bias": 1}, "approved", 9000),
    ],
)
def test_the_made_up_applicant_has_a_plan_if_any_can(classifier, status, most_debt):
    model = wayin.load(LOAN | {"classifier": classifier})
    applicant = made_up_applicant(model.problem)
    assert model.recommend(applicant)[0].status == status
    assert applicant["card debt"] <= most_debt and applicant["late"] % 1 == 0


def test_a_stored_applicant_is_the_first_who_is_denied(served):
    found = served.http.get(f"/v1/datasets/{served.dataset}/applicant", params={"model": "mortgage"}).json()
    people = mortgage_applicants(200).drop(columns="trustworthy").to_dict("records")
    results = served.http.post("/v1/models/mortgage/decisions", json={"applicants": people}).json()["results"]
    first = [result["approved"] for result in results].index(False)
    assert (found["row"], found["applicant"]) == (first + 1, people[first])


def test_a_draft_sets_ids_aside_and_names_what_the_table_lacks(served):
    count = 1200
    frame = pd.DataFrame({"id": range(count), "term": [36, 60] * 600, "note": [f"n{n}" for n in range(count)]})
    form = {"dataset": upload(served.http, frame)}
    draft = served.http.post("/v1/drafts", files={"dataset": (None, form["dataset"])}).json()
    assert [(each["column"], each["suggested"], each["codes"]) for each in draft["columns"]] == [
        ("id", False, None),
        ("term", True, [36, 60]),
    ]
    assert [each["column"] for each in draft["unfit"]] == ["note"]
    card = "variable,bin,points\nTerm,36,1\nTerm,60,2\nage,0+,3\n"
    draft = served.http.post("/v1/drafts", data=form, files={"file": card}).json()
    assert [each["feature"]["name"] for each in draft["columns"] if each["suggested"]] == ["Term", "age"]
    assert draft["absent"] == ["age"]
    refused = served.http.post("/v1/drafts", data={"dataset": "absent"}, files={"file": card})
    assert (refused.status_code, refused.json()["error"]["field"]) == (422, "dataset")


def test_a_draft_finds_the_column_behind_an_indicator_however_it_is_headed(served):
    form = {"dataset": upload(served.http, pd.DataFrame({"Home Type": ["own", "rent"]}))}
    card = "variable,bin,points\nhome_type_own,0,1\nhome_type_own,1,2\n"
    draft = served.http.post("/v1/drafts", data=form, files={"file": card}).json()
    assert [(each["feature"]["name"], each["suggested"]) for each in draft["columns"]] == [("home_type", True)]
    assert draft["absent"] == []
