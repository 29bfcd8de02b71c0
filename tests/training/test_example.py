import numpy as np

import wayin
from wayin.example import mortgage_applicants, mortgage_document


def test_applicants_follow_the_papers_causes():
    frame = mortgage_applicants(20_000, 1)
    assert frame.equals(mortgage_applicants(20_000, 1))
    assert (frame["age"].min(), frame["age"].max()) == (18, 75)
    inputs = np.column_stack([frame["gender"] == "male", frame["age"], frame["credit_available"], np.ones(len(frame))])
    assert np.allclose(np.linalg.lstsq(inputs, frame["credit_score"])[0], [50, 1, 400, 300], rtol=0.1)


def test_the_example_model_shows_every_outcome():
    results = wayin.load(mortgage_document()).recommend(mortgage_applicants(200, 0)).to_json()["results"]
    assert {result["status"] for result in results} == {"approved", "recourse", "no_recourse"}
    assert all(plan["effects"] for result in results for plan in result["plans"])
