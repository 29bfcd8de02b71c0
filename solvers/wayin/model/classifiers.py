"""The kinds of classifier that a document can hold."""

from __future__ import annotations

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator, with_config
from typing_extensions import TypedDict

from wayin import limits
from wayin.errors import InputError
from wayin.model.features import Level
from wayin.model.schema import ByName, Many, Positive, Real, Schema

Precision = Literal["exact", "float64", "float32"]


class _Classifier(Schema):
    link: Literal["logistic", "identity"] = "logistic"
    """How `probability` follows from `score`."""
    tolerance: Annotated[Real, Field(ge=0)] = 0.0
    """How far the source library's score may be from this one. Plans clear each cut-off by this much more."""


class Linear(_Classifier):
    kind: Literal["linear"]
    weights: ByName[Real]
    bias: Real


class Layer(Schema):
    weights: Many[Many[Real]] = Field(min_length=1)
    """One row for each unit, with one weight for each input."""
    bias: Many[Real]


class Mlp(_Classifier):
    kind: Literal["mlp"]
    inputs: Many[str] = Field(min_length=1)
    layers: Many[Layer] = Field(min_length=1, max_length=limits.LAYERS)

    @model_validator(mode="after")
    def _shapes_fit(self) -> Self:
        width, size = len(self.inputs), 0
        for depth, layer in enumerate(self.layers):
            if any(len(row) != width for row in layer.weights):
                raise InputError(f"each row needs {width} weights, one for each input.", f"layers[{depth}].weights")
            size += width * len(layer.weights)
            width = len(layer.weights)
            if len(layer.bias) != width:
                raise InputError(f"this needs {width} numbers, one for each unit.", f"layers[{depth}].bias")
        if width != 1:
            raise InputError(f"the last layer has {width} units; it needs one, the score.", "layers")
        if size > limits.NETWORK_WEIGHTS:
            raise InputError(f"there are {size:,} weights; the limit is {limits.NETWORK_WEIGHTS:,}.", "layers")
        return self


@with_config(ConfigDict(extra="forbid"))
class Node(TypedDict, total=False):
    """A leaf's `value`, or a split: left when `term` ≤ `threshold`, or when the category `term` is in `values`."""

    value: Real
    term: str
    threshold: Annotated[float, Field(strict=True, allow_inf_nan=False)]
    values: Many[Level | None]
    missing: Literal["left", "right"]
    left: Node
    right: Node


class Trees(_Classifier):
    kind: Literal["trees"]
    base: Real
    trees: Many[Node]
    divisor: Positive = 1.0
    precision: Precision = "exact"
    """Unless `exact`, the sum starts from `base` and is rounded to this after each tree, as the source's is."""


class Card(Schema):
    edges: Many[Real] | None = Field(default=None, max_length=10 * limits.CATEGORY_VALUES)
    """For a number. A value equal to an edge falls in the upper bin."""
    points: Many[Real] | ByName[Real]
    missing: Real | None = None

    @model_validator(mode="after")
    def _bins_fit(self) -> Self:
        if isinstance(self.points, list) != (self.edges is not None):
            raise InputError("give a number `edges` and a list, and a category {value: points} alone.", "points")
        if self.edges is not None and len(self.points) != len(self.edges) + 1:
            raise InputError(f"{len(self.edges)} edges need {len(self.edges) + 1} points.", "points")
        if any(low >= high for low, high in pairwise(self.edges or ())):
            raise InputError("edges must rise; sort them and drop repeats.", "edges")
        return self


class Scorecard(_Classifier):
    kind: Literal["scorecard"]
    base: Real
    characteristics: dict[str, Card]


Plain = Linear | Mlp | Trees | Scorecard


class Group(Schema):
    values: Many[Level]
    """One value for each of the adjusted model's protected features."""
    share: Annotated[Real, Field(gt=0, le=1)]
    means: ByName[Real] = Field(default_factory=dict)
    """For `cf`, the group's mean of each number, and of each `category=value`, that the base reads."""


class Adjusted(Schema):
    """The eco or cf decision-maker of Wang, Sridhar and Blei: a weighted mean of the base's probability."""

    kind: Literal["adjusted"]
    method: Literal["eco", "cf"]
    base: Annotated[Plain, Field(discriminator="kind")]
    protected: Many[str] = Field(min_length=1)
    groups: Many[Group] = Field(min_length=1, max_length=limits.ADJUSTED_GROUPS)

    @property
    def link(self) -> Literal["logistic", "identity"]:
        return self.base.link


Classifier = Annotated[Plain | Adjusted, Field(discriminator="kind")]


def precision_of(classifier: Plain | Adjusted) -> Precision:
    return classifier.precision if isinstance(classifier, Trees) else "exact"
