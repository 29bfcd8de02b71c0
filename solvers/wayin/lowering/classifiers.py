"""Each kind of classifier as a `Scorer`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from wayin import limits
from wayin.errors import InputError
from wayin.lowering.forests import lower_scorecard, lower_trees
from wayin.lowering.inputs import InputList
from wayin.lowering.running import BITS
from wayin.lowering.scorer import Network, Scale, Scorer, no_forest, no_network, one_member
from wayin.model.classifiers import Linear, Mlp, Plain, Scorecard, Trees, precision_of
from wayin.model.document import Document


def lower_classifier(document: Document, classifier: Plain) -> Scorer:
    inputs, network, forest = InputList(document), no_network(), no_forest()
    match classifier:
        case Linear():
            terms = sorted(classifier.weights)  # documents that differ only in key order get the same plans
            layers: list[tuple[ArrayLike, ArrayLike]] = [([[classifier.weights[t] for t in terms]], [classifier.bias])]
            network = _lower_network(terms, layers, inputs, "classifier.weights")
        case Mlp():
            layers = [(layer.weights, layer.bias) for layer in classifier.layers]
            network = _lower_network(classifier.inputs, layers, inputs, "classifier.inputs")
        case Trees():
            forest = lower_trees(classifier, inputs)
        case Scorecard():
            forest = lower_scorecard(classifier, inputs)
    packed, none = inputs.pack(), np.zeros(0)
    scale = Scale(
        is_logistic=classifier.link == "logistic",
        bits=BITS[precision_of(classifier)],
        is_probability=False,
        divisor=forest.divisor,
        share=none,
        shift=none,
    )
    return Scorer(
        is_forest=isinstance(classifier, Trees | Scorecard),
        inputs=packed,
        network=network,
        forest=forest,
        members=one_member(len(packed.feature)),
        scale=scale,
    )


def _lower_network(
    terms: Sequence[str], layers: Sequence[tuple[ArrayLike, ArrayLike]], inputs: InputList, field: str
) -> Network:
    for term in terms:
        inputs.complete_term(term, field)
    largest = limits.MAGNITUDE
    for weights, bias in layers:
        largest = largest * float(np.abs(weights).sum(axis=1).max()) + float(np.abs(bias).max())
    if largest > 1e200:
        raise InputError("these weights are so large that a score could overflow; rescale them.", "classifier.layers")
    return pack_network(layers)


def pack_network(layers: Sequence[tuple[ArrayLike, ArrayLike]]) -> Network:
    """Pack layers of (weights [unit][input], bias [unit])."""
    return Network(
        width=np.array([np.shape(layers[0][0])[1], *(np.size(bias) for _, bias in layers)]),
        weights=np.concatenate([np.ravel(weights) for weights, _ in layers]),
        bias=np.concatenate([np.ravel(bias) for _, bias in layers]),
    )
