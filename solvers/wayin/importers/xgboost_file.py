"""XGBoost's JSON and UBJ model files."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pydantic_core
from numpy.typing import NDArray

from wayin.errors import shown
from wayin.importers.booster import Booster, Trained, reading, unsupported
from wayin.importers.columns import MOST_COLUMNS, Column, Tabled, fault
from wayin.importers.ensemble import Ensemble, Ints, Link, require, to_float32
from wayin.importers.ubjson import read_ubjson

_BASE_IS_PROBABILITY = ("binary:logistic", "reg:logistic")
_REGRESSIONS = ("squarederror", "linear", "squaredlogerror", "absoluteerror", "pseudohubererror", "quantileerror")
_LINKS: dict[str, Link] = {
    **dict.fromkeys((*_BASE_IS_PROBABILITY, "binary:logitraw"), "logistic"),
    **dict.fromkeys((f"reg:{loss}" for loss in _REGRESSIONS), "identity"),
}


def read_xgboost(content: bytes, *, stops_early: bool = True) -> Booster:
    with reading("XGBoost"):
        is_binary = content[1:2] in (b"L", b"l", b"I", b"U", b"i")
        saved = read_ubjson(content) if is_binary else pydantic_core.from_json(content, allow_inf_nan=True)
        learner = saved["learner"]
        parameters, objective = learner["learner_model_param"], learner["objective"]["name"]
        outer = learner["gradient_booster"]
        if outer["name"] not in ("gbtree", "dart"):
            raise unsupported(f"the booster {shown(outer['name'])}", "use gbtree or dart.")
        if objective not in _LINKS:
            raise unsupported(f"the objective {shown(objective)}", f"use one of {', '.join(_LINKS)}.")
        if int(parameters["num_class"]) > 1 or int(parameters.get("num_target", 1)) > 1:
            raise unsupported("a model with several outputs", "fit it on one target.")
        model = outer.get("gbtree", outer)["model"]
        trees, each = model["trees"], int(model["gbtree_model_param"].get("num_parallel_tree", 1))
        require(len(trees) == int(model["gbtree_model_param"]["num_trees"]), "the count of trees is wrong")
        require(each > 0 and len(trees) % each == 0, "its last round is incomplete")
        rounds = len(trees) // each
        if stops_early and "best_iteration" in learner.get("attributes", {}):
            best = int(learner["attributes"]["best_iteration"])
            require(0 <= best < rounds, "its best iteration is not among its rounds")
            rounds = best + 1
        width = int(parameters["num_feature"])
        require(0 < width <= MOST_COLUMNS, f"it needs 1 to {MOST_COLUMNS:,} columns")
        names = list(learner.get("feature_names", ()))
        require(len(names) in (0, width) and all(type(name) is str for name in names), "a column has no name")

        ensemble = _ensemble(trees[: rounds * each], width, _LINKS[objective])
        ensemble = _with_base(ensemble, parameters["base_score"], objective in _BASE_IS_PROBABILITY)
        if "weight_drop" in outer:
            ensemble = _weighted(ensemble, np.array(outer["weight_drop"], np.float32)[: rounds * each])
        ensemble.check()
        stored = {
            index: _stored_values(entry)
            for index, entry in enumerate(model.get("cats", {}).get("enc", ()))
            if len(entry["values"])
        }
        require(all(index < width for index in stored), "it has categories for no column")
        kinds = learner.get("feature_types", ())
        return Booster(
            library="XGBoost",
            content=content,
            ensemble=ensemble,
            names=names or [f"f{index}" for index in range(width)],
            is_named=bool(names),
            rounds=rounds,
            categories=lambda columns: _categories(stored, columns),
            unrecorded=frozenset(i for i, kind in enumerate(kinds) if kind == "c" and "cats" not in model),
        )


def _whole(numbers: Any) -> Ints:
    array = np.asarray(numbers)
    require(array.ndim == 1 and (array.dtype.kind in "iub" or not len(array)), "a list should hold whole numbers")
    return array.astype(np.int64)


def _ensemble(trees: Sequence[Any], width: int, link: Link) -> Ensemble:
    require(trees, "it has no trees")
    sizes = [int(tree["tree_param"]["num_nodes"]) for tree in trees]

    def joined(key: str) -> NDArray[Any]:
        require([len(tree[key]) for tree in trees] == sizes, f"a tree's {key} do not match its nodes")
        array = np.concatenate([tree[key] for tree in trees])
        require(array.ndim == 1 and array.dtype.kind in "iubf", f"a tree's {key} are not numbers")
        return array

    left, right = _whole(joined("left_children")), _whole(joined("right_children"))
    missing_left, value = _whole(joined("default_left")) != 0, joined("split_conditions").astype(np.float32)
    value = np.where(left == -1, value, np.nextafter(value, np.float32(-np.inf)))  # `<` becomes `<=`
    members: dict[int, frozenset[int]] = {}
    first = 0
    for tree, size in zip(trees, sizes, strict=True):
        members |= {first + node: codes for node, codes in _members(tree, size).items() if left[first + node] != -1}
        first += size
    swapped = list(members)  # XGBoost sends the listed codes to the right
    left[swapped], right[swapped], missing_left[swapped] = right[swapped], left[swapped], ~missing_left[swapped]
    require((left[swapped] != -1).all(), "a split has one child")
    return Ensemble(
        sizes=np.array(sizes),
        left=left,
        right=right,
        column=_whole(joined("split_indices")),
        value=value.astype(np.float64),
        missing_left=missing_left,
        width=width,
        link=link,
        cast=to_float32,
        members=members,
        bits=24,
    )


def _members(tree: Any, size: int) -> dict[int, frozenset[int]]:
    categorical = np.flatnonzero(tree.get("split_type", ())).tolist()
    if not categorical:
        return {}
    keys = ("categories", "categories_nodes", "categories_segments", "categories_sizes")
    codes, nodes, starts, counts = (_whole(tree[key]).tolist() for key in keys)
    require(nodes == categorical and nodes[-1] < size, "a categorical split has no categories")
    ends = [start + count for start, count in zip(starts, counts, strict=True)]
    require(starts == [0, *ends[:-1]] and min(counts) >= 0 and ends[-1] <= len(codes), "lists of categories overlap")
    return {node: frozenset(codes[start:end]) for node, start, end in zip(nodes, starts, ends, strict=True)}


def _with_base(ensemble: Ensemble, text: str, is_probability: bool) -> Ensemble:
    """The fitted base score is saved as "2E-1" or "[2E-1]", and turned into a margin in float32."""
    base, one = np.float32(float(text.strip("[]"))), np.float32(1)
    if not is_probability:
        return replace(ensemble, base=float(base))
    require(0 < base < 1, "its base score is not a probability")
    margin = np.float32(-math.log(one / base - one))
    error = float(np.spacing(abs(margin))) if margin else 0.0  # C's logf need not round correctly
    return replace(ensemble, base=float(margin) + 0.0, leaf_error=error)


def _weighted(ensemble: Ensemble, weights: NDArray[np.float32]) -> Ensemble:
    """Apply dart's weights. XGBoost adds the base to each leaf, takes it off and multiplies: three roundings."""
    require(weights.shape == ensemble.sizes.shape, "dart has no weight for a tree")
    is_leaf = ensemble.left == -1
    largest = np.maximum.reduceat(np.where(is_leaf & ensemble.reached, np.abs(ensemble.value), 0), ensemble.roots)
    error = 3 * 2.0**-24 * float(((largest + abs(ensemble.base)) * np.abs(weights)).sum())
    value = np.where(is_leaf, ensemble.value * np.repeat(weights, ensemble.sizes), ensemble.value)
    return replace(ensemble, value=value, leaf_error=ensemble.leaf_error + error)


_Texts = tuple[bytes, list[int]]


def _stored_values(entry: Any) -> list[Any] | _Texts:
    if "offsets" not in entry:
        numbers = np.asarray(entry["values"])
        require(numbers.ndim == 1 and numbers.dtype.kind in "iuf", "a category's values are not numbers")
        return list(numbers.tolist())
    offsets = _whole(entry["offsets"])
    require(len(offsets) > 1 and offsets[0] == 0 and (np.diff(offsets) >= 0).all(), "a category's values overlap")
    return _whole(entry["values"]).astype(np.uint8).tobytes(), offsets.tolist()


def _categories(stored: dict[int, list[Any] | _Texts], columns: Sequence[Column]) -> Trained:
    return {i: values if isinstance(values, list) else _texts(*values, columns[i]) for i, values in stored.items()}


def _texts(data: bytes, offsets: list[int], column: Column) -> list[str]:
    """Split a category's values, which are saved end to end in UTF-8.

    XGBoost 3.1 and 3.2 count offsets in characters but keep only that many bytes, so accents cut the last values
    short. Those are recovered from the declared values, by their start and their length.
    """
    declared = [cell for cell in column.cells if isinstance(cell, str)] if isinstance(column, Tabled) else []
    by_bytes = [data[start:end].decode(errors="replace") for start, end in pairwise(offsets)]
    if data.isascii() or not isinstance(column, Tabled) or set(declared) <= set(by_bytes):
        return by_bytes
    text, values = data.decode(errors="ignore"), list[str]()
    unplaced = dict.fromkeys(declared)
    for start, end in pairwise(offsets):
        value = text[start:end]
        if len(value) < end - start and unplaced:
            fits = [cell for cell in unplaced if len(cell) == end - start and cell.startswith(value)]
            if len(fits) != 1:
                message = "XGBoost cut this category's values short, as some are not ASCII; fit it on ASCII values."
                raise fault(column.feature, message)
            value = fits[0]
        unplaced.pop(value, None)
        values.append(value)
    return values
