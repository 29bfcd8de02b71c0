"""Small documents, and a way to call an engine directly."""

import numpy as np

import wayin
from wayin.engines.protocol import Batch, Progress, Stop
from wayin.engines.registry import engine_named
from wayin.lowering.task import task_for
from wayin.model.options import Options


def number(name, top=10, **more):
    return {"name": name, "type": "number", "min": 0, "max": top, "step": 1, "action": "any"} | more


def linear(**weights):
    return {"kind": "linear", "weights": weights, "bias": 0}


def stump(term, threshold, left, right):
    return {"term": term, "threshold": threshold, "left": {"value": left}, "right": {"value": right}}


def network(inputs, *layers):
    return {"kind": "mlp", "inputs": inputs, "layers": [{"weights": w, "bias": b} for w, b in layers]}


def model(features, classifier, approve_if, **more):
    return wayin.load({"name": "m", "features": features, "classifier": classifier, "approve_if": approve_if} | more)


def hard_model():
    """A large random network, with a cut-off that no solver settles quickly."""
    rng, names = np.random.default_rng(0), [f"x{index}" for index in range(20)]
    layers = [
        (rng.normal(size=(out, in_)) / in_**0.5, rng.normal(size=out)) for in_, out in ((20, 64), (64, 64), (64, 1))
    ]
    classifier = network(names, *((w.tolist(), b.tolist()) for w, b in layers))
    return model([number(name, 100) for name in names], classifier, "score > 150"), dict.fromkeys(names, 50)


def run(engine, problem, applicant, *, start=None, any_plan=False, stop=None, seconds=30.0):
    """`start` is a plan, its cost and a bound."""
    task = task_for(problem, Options())
    progress = Progress.start(task, np.ones(1, bool), np.array([seconds]))
    if start:
        progress.plans[0], progress.cost[0], progress.bound[0] = start
    barred = np.zeros((1, 0, progress.plans.shape[1]), bool)
    engine_named(engine).solve(task, Batch(problem.read(applicant), barred, any_plan, stop or Stop()), progress)
    return progress
