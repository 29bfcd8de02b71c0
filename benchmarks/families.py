"""Made-up models whose difficulty lies in their rules, causes or ties rather than their classifier."""

import warnings

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import wayin
from benchmarks.cases import Case


def linear_family(name: str, seed: int = 0) -> Case:
    rng, count = np.random.default_rng(seed), 12
    names = [f"x{index}" for index in range(count)]
    tops = rng.choice([50, 1000, 100_000], count)
    features = [
        {"name": n, "type": "number", "min": 0, "max": int(top), "step": 1, "action": "any"}
        for n, top in zip(names, tops, strict=True)
    ]
    weights, rules, policy = rng.normal(size=count) / tops, [], "score > {cut}"
    match name:
        case "shared budgets":
            for _ in range(6):
                chosen = rng.choice(count, 4, replace=False)
                moves = (f"change({names[i]}) / {tops[i] * np.sign(weights[i]):.0f}" for i in chosen)
                rules.append(f"{' + '.join(moves)} <= 0.5")
        case "linked changes":
            pairs = (rng.choice(count, 2, replace=False) for _ in range(5))
            rules = [f"change({names[a]}) / {tops[a]} <= change({names[b]}) / {tops[b]}" for a, b in pairs]
        case "causal web" | "causes and a rule":
            rules = [f"change(x0) / {tops[0]} <= change(x1) / {tops[1]} + 0.1"] * (name != "causal web")
            for child in range(1, count):
                parents = rng.choice(child, min(child, 2), replace=False)
                features[child]["causes"] = {names[p]: rng.normal(0, 0.4) * tops[child] / tops[p] for p in parents}
        case "ratios":
            features += [
                {
                    "name": "dti",
                    "type": "number",
                    "formula": f"(x0 / {tops[0]} + x1 / {tops[1]}) / (x2 / {tops[2]} + 1)",
                },
                {"name": "ltv", "type": "number", "formula": f"x3 / {tops[3]} / (x4 / {tops[4]} + 0.5)"},
            ]
            policy = "score > {cut} and dti <= 0.43 and ltv <= 0.4"
        case "narrow band":
            policy = "{cut} < score < {cut} + 1e-7"
        case "equal rates":
            weights = rng.integers(2, 9, count).astype(float) * 2
            weights[0] = 1
            for feature, weight in zip(features, weights, strict=True):
                feature |= {"max": 100_000, "weight": float(weight) + (weight == 1) * 5}
    table = pd.DataFrame(rng.integers(0, tops + 1, (400, count)), columns=names)
    cut = float(np.quantile(table.to_numpy() @ weights, 0.8))
    classifier = {"kind": "linear", "weights": dict(zip(names, weights.tolist(), strict=True)), "bias": 0}
    document = {"name": name, "features": features, "classifier": classifier, "rules": rules}
    return Case(f"Linear, {name}", wayin.load(document | {"approve_if": policy.format(cut=cut)}), table)


def network_family(name: str, units: int, seed: int = 0) -> Case:
    """The same, with a network that is fitted to the linear model's scores."""
    case = linear_family(name, seed)
    network = make_pipeline(StandardScaler(), MLPRegressor(hidden_layer_sizes=units, max_iter=600, random_state=seed))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(case.table, case.model.decide(case.table).score)
    document = {key: value for key, value in case.model.document.to_json().items() if key != "classifier"}
    return Case(f"MLP 1×{units}, {name}", wayin.import_model(network, document), case.table)


WITH_RULES = ("shared budgets", "linked changes", "causes and a rule", "ratios")
FAMILIES = (*WITH_RULES, "causal web", "narrow band", "equal rates")
