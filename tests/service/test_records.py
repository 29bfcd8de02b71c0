"""Recorded promises."""

import io
import json

import pandas as pd
import pytest

from tests.service.samples import applicant, document, refusal


def recommend(server, name, applicants, **options):
    return server.http.post(f"/v1/models/{name}/recommendations", json={"applicants": applicants, **options})


def records(server, **query):
    return server.http.get("/v1/records", params=query).json()["records"]


def test_only_an_applicant_with_a_reference_is_recorded(server):
    model = server.http.post("/v1/models", json=document("promised")).json()
    applicants = [applicant(1), applicant(2, reference="case/1", branch="north"), applicant(3, reference=None)]
    results = recommend(server, "promised", applicants, margin=2).json()["results"]
    recommend(server, "promised", [applicant(4)])
    (record,) = records(server, model="promised")
    assert ["record_id" in result for result in results] == [False, True, False]
    assert record["answer"] | {"reference": "case/1", "record_id": record["id"]} == results[1]
    assert (record["applicant"], record["options"]["margin"]) == (applicants[1], 2)
    assert (record["model_id"], record["model_version"]) == (model["id"], 1)
    assert server.http.get(f"/v1/records/{record['id']}").json() == record

    assert server.http.delete("/v1/records", params={"reference": "case/1"}).json() == {"deleted": 1}
    refusal(server.http.get(f"/v1/records/{record['id']}"), 404)
    assert refusal(server.http.delete("/v1/records"), 422)["field"] == "reference"


@pytest.mark.parametrize("path", ["/v1/records", "/v1/records/export"])
def test_a_misspelt_model_does_not_pass_for_one_with_no_records(server, path):
    error = refusal(server.http.get(path, params={"model": "mortgge"}), 422)
    assert error["field"] == "model" and "'mortgage'" in error["message"]


def test_a_feature_called_reference_records_nothing(server):
    model = document("referee")
    model["features"].append({"name": "reference", "type": "category", "values": ["good", "bad"]})
    server.http.post("/v1/models", json=model)
    assert recommend(server, "referee", [applicant(reference="good")]).is_success
    assert records(server, model="referee") == []


def test_a_replay_uses_the_recorded_model_unless_told(server):
    server.http.post("/v1/models", json=document("replayed", -50))
    (result,) = recommend(server, "replayed", [applicant(reference=7)], margin=3).json()["results"]
    server.http.post("/v1/models", json=document("replayed", -70))
    path = f"/v1/records/{result['record_id']}/replay"
    then, now = server.http.post(path).json(), server.http.post(path, params={"model": "replayed"}).json()
    assert (then["same"], now["same"]) == (True, False)
    assert [each["replayed"]["plans"][0]["actions"][0]["to"] for each in (then, now)] == [54, 74]
    assert len(records(server, reference="7")) == 1


def test_pages_and_exports_hold_every_record_in_order(server):
    server.http.post("/v1/models", json=document("exported"))
    references = ["=1+1", *(f"é{number}" for number in range(2100))]
    recommend(server, "exported", [applicant(row % 100, reference=each) for row, each in enumerate(references)])
    paged, query = [], {"model": "exported", "limit": 1000}
    while query.get("after", "") is not None:
        page = server.http.get("/v1/records", params=query).json()
        paged, query["after"] = paged + page["records"], page["next"]
    assert [record["reference"] for record in paged] == references

    lines = server.http.get("/v1/records/export", params={"model": "exported"}).text.splitlines()
    assert list(map(json.loads, lines)) == paged
    sheet = server.http.get("/v1/records/export", params={"model": "exported", "format": "csv"}).content
    frame = pd.read_csv(io.BytesIO(sheet))
    assert list(frame.reference) == ["'=1+1", *references[1:]] and frame.cost[0] == 0.51


@pytest.mark.parametrize(
    "bad",
    [
        *({"reference": value} for value in ("", "a\0", "x" * 201, True, 1.5, ["a"])),
        {"reference": "b", "extra": json.loads("[" * 300 + "]" * 300)},
        {"reference": "b", "income": "plenty"},
    ],
)
def test_a_refused_call_records_nobody(server, bad):
    server.http.post("/v1/models", json=document("refused"))
    assert refusal(recommend(server, "refused", [applicant(reference="a"), applicant(**bad)]), 422)["row"] == 1
    assert records(server, model="refused") == []
