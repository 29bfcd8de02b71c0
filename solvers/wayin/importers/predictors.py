"""The last step of a pipeline: each kind of fitted predictor, over the columns that reach it."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from wayin.importers.booster import Booster, unsupported
from wayin.importers.columns import Column, Floats
from wayin.importers.ensemble import Ensemble, Link, to_float32
from wayin.importers.lightgbm_file import read_lightgbm
from wayin.importers.networks import network_classifier
from wayin.importers.transformers import Matrix, class_name, transform
from wayin.importers.trees import tree_classifier
from wayin.importers.xgboost_file import read_xgboost, with_missing
from wayin.model.classifiers import Plain


@dataclass(frozen=True, eq=False)
class Predictor:
    classifier: Plain
    score: Callable[[Any], Any]
    """The library's own scores for what the earlier steps put out."""
    fills: dict[str, float] = field(default_factory=dict)
    categories: Sequence[tuple[Column, list[Any]]] = ()
    """The columns that must arrive as pandas categories, with their values."""
    guess: str | None = None
    has_products: bool = False


def read_predictor(estimator: Any, matrix: Matrix) -> Predictor:
    name = class_name(estimator)
    if name not in _PREDICTORS:
        raise unsupported(name)
    if getattr(estimator, "n_outputs_", 1) != 1 or len(getattr(estimator, "classes_", "ab")) != 2:
        raise unsupported(f"a {name} without exactly two classes or one target", "fit it on one yes-or-no outcome.")
    return _PREDICTORS[name](estimator, matrix)


def _is_classifier(estimator: Any) -> bool:
    return hasattr(estimator, "classes_")


def _raw_scores(estimator: Any) -> Any:
    return estimator.decision_function if _is_classifier(estimator) else estimator.predict


def _linear(model: Any, matrix: Matrix) -> Predictor:
    weights = np.atleast_2d(model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_)
    if len(weights) != 1:
        raise unsupported(f"a {class_name(model)} with several outputs", "fit it on one target.")
    if getattr(model, "multi_class", None) == "multinomial" or getattr(model, "loss", None) == "modified_huber":
        raise unsupported(f"the probability of this {class_name(model)}", "fit an ordinary logistic loss.")
    link: Link = "logistic" if hasattr(model, "predict_proba") else "identity"
    layer = weights.astype(np.float64), np.ravel(model.intercept_).astype(np.float64)
    classifier, fills = network_classifier([layer], matrix.columns, link)
    return Predictor(classifier, _raw_scores(model), fills)


def _mlp(model: Any, matrix: Matrix) -> Predictor:
    if (model.activation != "relu" and len(model.coefs_) > 1) or model.out_activation_ not in ("logistic", "identity"):
        raise unsupported(f"an MLP with {model.activation} units and {model.out_activation_} output", "use relu.")
    pairs = zip(model.coefs_, model.intercepts_, strict=True)
    layers = [(weights.T.astype(np.float64), bias.astype(np.float64)) for weights, bias in pairs]
    classifier, fills = network_classifier(layers, matrix.columns, model.out_activation_)
    bare = copy.copy(model)  # without its sigmoid, which would hide any gap in the tails
    bare.out_activation_ = "identity"
    return Predictor(classifier, _second_class(bare) if _is_classifier(model) else model.predict, fills)


def _second_class(model: Any) -> Callable[[Any], Any]:
    return lambda cells: model.predict_proba(cells)[:, 1]


def _cart(trees: Sequence[Any], link: Link, *, takes_missing: bool, rate: float = 1.0) -> Ensemble:
    """Join fitted `tree_` objects. A leaf holds its share of the second class, or its one value."""
    left = np.concatenate([tree.children_left for tree in trees])
    leaves = np.concatenate([tree.value[:, 0, -1] for tree in trees]) * rate
    return Ensemble(
        sizes=np.array([tree.node_count for tree in trees]),
        left=left,
        right=np.concatenate([tree.children_right for tree in trees]),
        column=np.concatenate([tree.feature for tree in trees]),
        value=np.where(left == -1, leaves, np.concatenate([tree.threshold for tree in trees])),
        missing_left=np.concatenate([tree.missing_go_to_left for tree in trees]) != 0 if takes_missing else None,
        width=trees[0].n_features,
        link=link,
        cast=to_float32,
    )


def _forest(model: Any, matrix: Matrix) -> Predictor:
    trees = [member.tree_ for member in getattr(model, "estimators_", [model])]
    ensemble = replace(_cart(trees, "identity", takes_missing=not matrix.is_sparse), divisor=float(len(trees)))
    in_order = copy.copy(model)
    in_order.n_jobs = 1  # threads add the trees as they finish (ensemble/_forest.py)
    score = _second_class(in_order) if _is_classifier(model) else in_order.predict
    return Predictor(tree_classifier(ensemble, matrix.columns), score)


def _gradient_boosting(model: Any, matrix: Matrix) -> Predictor:
    if model.init not in (None, "zero"):
        raise unsupported(f"gradient boosting with init={class_name(model.init)}", "leave `init` out.")
    factor = 2.0 if model.loss == "exponential" else 1.0  # that loss fits half the log-odds
    link: Link = "logistic" if _is_classifier(model) else "identity"
    trees = [member.tree_ for member in model.estimators_[:, 0]]
    ensemble = replace(
        _cart(trees, link, takes_missing=False, rate=factor * model.learning_rate),
        base=factor * float(model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))[0, 0]),
    )
    classifier = tree_classifier(ensemble, matrix.columns)
    return Predictor(classifier, lambda cells: factor * _raw_scores(model)(cells), has_products=True)


def _histogram_boosting(model: Any, matrix: Matrix) -> Predictor:
    if model.loss not in ("log_loss", "squared_error", "absolute_error", "quantile"):
        raise unsupported(f"{class_name(model)} with the loss {model.loss}", "use one without a log link.")
    columns = list(matrix.columns)
    if model.is_categorical_ is not None:  # it encodes categories itself, and moves them to the front
        categories = Matrix([column for column, flag in zip(columns, model.is_categorical_, strict=True) if flag])
        numbers = [column for column, flag in zip(columns, model.is_categorical_, strict=True) if not flag]
        columns = [*transform(model._preprocessor.named_transformers_["encoder"], categories).columns, *numbers]
    trees = [tree for (tree,) in model._predictors]
    nodes, sizes = np.concatenate([tree.nodes for tree in trees]), np.array([len(tree.nodes) for tree in trees])
    is_leaf, owners = nodes["is_leaf"] != 0, np.repeat(np.arange(len(trees)), sizes)

    def codes(node: int) -> frozenset[int]:
        words = trees[owners[node]].raw_left_cat_bitsets[nodes["bitset_idx"][node]].astype("<u4")
        return frozenset(np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little")).tolist())

    ensemble = Ensemble(
        sizes=sizes,
        left=np.where(is_leaf, -1, nodes["left"].astype(np.int64)),
        right=nodes["right"].astype(np.int64),
        column=nodes["feature_idx"].astype(np.int64),
        value=np.where(is_leaf, nodes["value"], nodes["num_threshold"]),
        missing_left=nodes["missing_go_to_left"] != 0,
        width=len(columns),
        link="logistic" if _is_classifier(model) else "identity",
        members={node: codes(node) for node in np.flatnonzero((nodes["is_categorical"] != 0) & ~is_leaf).tolist()},
        base=float(model._baseline_prediction[0, 0]),
    )
    return Predictor(tree_classifier(ensemble, columns), _raw_scores(model))


def saved_booster(model: Any) -> Booster | None:
    """Read a live XGBoost or LightGBM model through its own file format, with the trees that its `predict` uses."""
    name, library = class_name(model), type(model).__module__.partition(".")[0]
    if library == "xgboost" and (name == "Booster" or hasattr(model, "get_booster")):
        booster = model if name == "Booster" else model.get_booster()
        return read_xgboost(bytes(booster.save_raw("ubj")), stops_early=name != "Booster")
    if library == "lightgbm" and (name == "Booster" or hasattr(model, "booster_")):
        return read_lightgbm((model if name == "Booster" else model.booster_).model_to_string().encode())
    return None


def read_booster(model: Any, booster: Booster, matrix: Matrix) -> Predictor:
    trained = booster.categories(matrix.columns)
    columns, guess = booster.encode(matrix.columns, trained)
    ensemble = booster.ensemble
    if booster.library == "XGBoost":
        ensemble = with_missing(ensemble, getattr(model, "missing", None), is_sparse=matrix.is_sparse)

    def score(cells: Any) -> Floats:
        if booster.library == "LightGBM":
            return np.asarray(model.predict(cells, raw_score=True) / ensemble.divisor)
        if class_name(model) == "Booster":
            return np.asarray(model.inplace_predict(cells, predict_type="margin"))
        return np.asarray(model.predict(cells, output_margin=True))

    categories = [(matrix.columns[index], values) for index, values in trained.items()]
    classifier = tree_classifier(ensemble, columns)
    return Predictor(classifier, score, categories=categories, guess=guess, has_products=ensemble.has_products)


_LINEAR = """LogisticRegression LogisticRegressionCV LinearRegression Ridge RidgeCV RidgeClassifier RidgeClassifierCV
    Lasso LassoCV LassoLars ElasticNet ElasticNetCV BayesianRidge HuberRegressor QuantileRegressor SGDClassifier
    SGDRegressor Perceptron LinearSVC LinearSVR LinearDiscriminantAnalysis"""
_FAMILIES = {
    "MLP": _mlp,
    "DecisionTree": _forest,
    "ExtraTree": _forest,
    "RandomForest": _forest,
    "ExtraTrees": _forest,
    "GradientBoosting": _gradient_boosting,
    "HistGradientBoosting": _histogram_boosting,
}
_PREDICTORS: dict[str, Callable[[Any, Matrix], Predictor]] = {
    **dict.fromkeys(_LINEAR.split(), _linear),
    **{family + task: read for family, read in _FAMILIES.items() for task in ("Classifier", "Regressor")},
}
