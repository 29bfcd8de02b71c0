"""On real data, with fitted models, every engine finds the same cost."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import wayin
from benchmarks.cases import GERMAN_FEATURES


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("estimator", [LogisticRegression(), MLPClassifier([4], max_iter=300, random_state=0)])
def test_engines_agree_on_every_denied_applicant(shared, estimator):
    table = pd.read_csv(shared / "data" / "german.csv")
    people = table[[feature["name"] for feature in GERMAN_FEATURES]]
    columns = make_column_transformer((OneHotEncoder(), ["sex"]), remainder=StandardScaler())
    pipeline = make_pipeline(columns, estimator).fit(people, table["good_credit"])
    model = wayin.import_model(pipeline, {"name": "g", "features": GERMAN_FEATURES, "approve_if": "probability > 0.55"})

    frames = [model.recommend(people, engine=e, time_limit=60).to_frame() for e in ("search", "auto", "cpsat", "sat")]
    assert (frames[0]["status"] == "recourse").sum() > 30
    for frame in frames:
        assert frame["status"].equals(frames[0]["status"]) and frame["optimal"].all()
        np.testing.assert_allclose(frame["cost"], frames[0]["cost"], rtol=1e-12)
