"""Faults that users report in other tools' handling of fitted models."""

import json

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from tests.importers.cases import LIGHTGBM, XGBOOST, decisions, one_number, saved
from wayin import Model
from wayin.importers import import_estimator, import_file


def actions(imported, applicant):
    (result,) = Model(imported.problem).recommend(applicant)
    return [(action.feature, action.after) for action in result.plans[0].actions]


def column(*values):
    return pd.DataFrame({"x": values})


@pytest.mark.parametrize(("good", "start"), [("free", "own"), ("own", "rent"), ("rent", "free")])
def test_one_category_changes_and_the_dropped_level_is_reachable(good, start):
    frame = pd.DataFrame({"housing": ["free", "own", "rent"] * 20})
    encoder = make_column_transformer((OneHotEncoder(drop="first"), ["housing"]))
    model = make_pipeline(encoder, LogisticRegression()).fit(frame, frame.housing == good)
    feature = {"name": "housing", "type": "category", "values": ["own", "rent", "free"], "action": "any"}
    imported = import_estimator(model, {"name": "test", "features": [feature], "approve_if": "probability > 0.5"})
    assert actions(imported, {"housing": start}) == [("housing", good)]


def z_score(deviation):
    model = make_pipeline(StandardScaler(), LinearRegression()).fit(column(50 - deviation, 50 + deviation), [-1, 1])
    model[-1].coef_, model[-1].intercept_ = np.ones(1), 0.0
    return model


def test_the_plan_is_in_raw_units():
    assert actions(import_estimator(z_score(10), one_number("score >= 1")), {"x": 40}) == [("x", 60)]
    assert actions(import_estimator(z_score(10), one_number("score > 1")), {"x": 40}) == [("x", 61)]


@pytest.mark.parametrize("deviation", [3, 7, 11, 13, 19, 30])
def test_a_tie_that_folding_rounds_differently_never_gives_a_denied_plan(deviation):
    model = z_score(deviation)
    ((_, after),) = actions(import_estimator(model, one_number("score > 1")), {"x": 40})
    assert after == 51 + deviation and model.predict(column(after))[0] > 1


@pytest.fixture(scope="module")
def stumps():
    """One split at 1.0 in each library, approving on the right."""
    options = {"n_estimators": 1, "max_depth": 1, "min_child_weight": 0, "base_score": 0.5, "tree_method": "exact"}
    models = xgboost.XGBClassifier(**options), DecisionTreeClassifier()
    spec = one_number("probability > 0.5", step=0.5)
    return [(model, import_estimator(model.fit(column(0.0, 2.0), [0, 1]), spec)) for model in models]


def test_libraries_split_differently(stumps):
    assert [actions(imported, {"x": 0}) for _, imported in stumps] == [[("x", 1.0)], [("x", 1.5)]]


def test_both_libraries_cast_to_float32_first(stumps):
    rows = column(1 - 1e-9, 1 + 1e-9)
    for (model, imported), goes_right in zip(stumps, (True, False), strict=True):
        assert decisions(imported, rows).approved.tolist() == model.predict(rows).tolist() == [goes_right] * 2


def test_the_fitted_base_score_is_read():
    rows = column(*range(100))
    model = xgboost.XGBClassifier(**XGBOOST).fit(rows, rows.x >= 80)
    assert json.loads(saved(model))["learner"]["learner_model_param"]["base_score"] == "[2E-1]"
    for content in (saved(model), saved(model).replace(b'"[2E-1]"', b'"2E-1"')):
        ours = decisions(import_file(content, one_number("score > 0")), rows)
        np.testing.assert_allclose(ours.score, model.predict(rows, output_margin=True), rtol=0, atol=1e-6)


def test_lightgbm_trained_without_missing_values_scores_nan_as_zero():
    rows = column(*range(-50, 50))
    model = lightgbm.LGBMClassifier(**LIGHTGBM).fit(rows, rows.x > -20)
    root = model.booster_.dump_model()["tree_info"][0]["tree_structure"]
    assert root["default_left"] and root["threshold"] < 0
    asked = column(np.nan, 0, -50)
    ours = decisions(import_file(saved(model), one_number("score > 0", nullable=True)), asked)
    assert ours.score[0] == ours.score[1] == pytest.approx(model.predict(asked, raw_score=True)[0])
    assert ours.approved.tolist() == [True, True, False]
