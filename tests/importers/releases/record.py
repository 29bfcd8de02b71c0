"""Record small model files from the installed release of a library, with its own scores for them.

Run `python record.py xgboost FOLDER` or `python record.py lightgbm FOLDER` in an environment that has that release.
"""

import gzip
import importlib
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

HOUSING, TERMS = ["free", "loué", "own", "rent"], [12, 36, 60]
EARLY = {"n_estimators": 30, "learning_rate": 0.9}
XGBOOST = {
    "plain": {},
    "dart": {"booster": "dart", "rate_drop": 0.5},
    "parallel": {"num_parallel_tree": 3, "subsample": 0.6},
    "early": EARLY,
    "early parallel": EARLY | {"num_parallel_tree": 2, "subsample": 0.6},
    "logitraw": {"objective": "binary:logitraw", "base_score": 0.3},
    "tiny base": {"base_score": 1e-8, "min_child_weight": 0},
    "missing": {"missing": 0},
    "categories": {"enable_categorical": True, "tree_method": "hist"},
}
LIGHTGBM = {
    "plain": {},
    "dart": {"boosting_type": "dart"},
    "rf": {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1},
    "zeros": {"zero_as_missing": True},
    "sigmoid": {"sigmoid": 1 / 3},
    "categories": {"min_data_per_group": 5, "cat_smooth": 1},
}


def applicants(count, seed):
    rng = np.random.RandomState(seed)  # whose stream is the same in every release of NumPy
    frame = pd.DataFrame({"income": rng.uniform(0, 100, count).round(2), "balance": rng.randint(-3, 4, count) * 10.0})
    frame["housing"] = pd.Categorical.from_codes(rng.randint(-1, 4, count), HOUSING)
    frame["term"] = pd.Categorical.from_codes(rng.randint(0, 3, count), TERMS)
    merit = frame.income / 30 + 2 * (frame.balance == 0) + 2 * (frame.housing == "own") - 2 * (frame.term == 36)
    frame.loc[rng.uniform(size=count) < 0.1, "balance"] = np.nan
    return frame, (merit + rng.normal(size=count) > 2).astype(int)


def fitted(library, case, options):
    (frame, labels), (held, held_labels) = applicants(300, 0), applicants(60, 1)
    columns = list(frame) if case == "categories" else ["income", "balance"]
    options, fitting = {"n_estimators": 4, "max_depth": 3, "n_jobs": 1} | options, {}
    if case.startswith("early"):
        fitting = {"eval_set": [(held[columns], held_labels)], "verbose": False}
        (fitting if library.__version__ < "1.6" else options)["early_stopping_rounds"] = 2
    is_xgboost = library.__name__ == "xgboost"
    model = (library.XGBClassifier if is_xgboost else library.LGBMClassifier)(**options)
    model.fit(frame[columns], labels, **fitting)
    with tempfile.TemporaryDirectory() as folder:
        (model if is_xgboost else model.booster_).save_model(path := f"{folder}/model.json")
        text = Path(path).read_text()
    scores = (
        model.predict(held[columns], output_margin=True) if is_xgboost else model.predict_proba(held[columns])[:, 1]
    )
    return {"file": text, "scores": scores.tolist()}


def main(name, folder):
    library, cases = importlib.import_module(name), dict(XGBOOST if name == "xgboost" else LIGHTGBM)
    if name == "xgboost" and library.__version__ < "1.6":
        del cases["categories"]
    if name == "xgboost" and library.__version__ >= "2":  # whose files no longer hold it
        del cases["missing"]
    recorded = {case: fitted(library, case, options) for case, options in cases.items()}
    Path(folder, f"{name}-{library.__version__}.json.gz").write_bytes(
        gzip.compress(json.dumps(recorded).encode(), mtime=0)
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
