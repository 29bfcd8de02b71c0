import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.adjust import reference
from tests.adjust.reference import KINDS, Reference
from tests.adjust.test_adjust import LINEAR, PEOPLE, RECORDS, adjusted, decided
from wayin.adjust.adjust import AdjustOptions, adjust
from wayin.audit.audit import AuditOptions, audit
from wayin.errors import InputError

BOTH = ["sex", "race"]


def metrics(problem, people=PEOPLE, **options):
    return audit(problem, people, AuditOptions.parse(options)).summary["fairness"]


def size(rho):
    """Zero only if every applicant's difference is."""
    return max(abs(figure["value"]) + figure["deviation"] for figure in rho.values())


@pytest.mark.parametrize("kind", KINDS)
def test_rho_equals_its_definition(kind):
    model = reference.classifier(kind)
    truth, found = Reference(model, PEOPLE, BOTH), metrics(reference.problem(model), reference="m")
    differences = {"rho_eco": [], "rho_cf": []}
    for person in RECORDS:
        at, own, groups = reference.terms(person), truth.group(person), [(sex, person["race"]) for sex in "fm"]
        worlds = {"rho_eco": [at, at], "rho_cf": [truth.shifted(at, own, group) for group in groups]}
        for name, pair in worlds.items():
            woman, man = (reference.probability(model, each) for each in map(truth.placed, pair, groups))
            differences[name].append(woman - man)
    for name, values in differences.items():
        assert (found[name]["f"]["value"], found[name]["f"]["deviation"]) == pytest.approx(
            (np.mean(values), np.std(values))
        )


@pytest.mark.parametrize("by", ["sex", BOTH])
@pytest.mark.parametrize("kind", KINDS)
def test_the_theorems(kind, by):
    base = reference.problem(reference.classifier(kind))
    assert size(metrics(base, by=by)["rho_eco"]) > 1e-3
    for method in ("eco", "ftu", "cf", "fair_learning"):
        found = metrics(adjusted(base, method, label="repaid").problem, by=by)
        zero, other = ("rho_eco", "rho_cf") if method in ("eco", "ftu") else ("rho_cf", "rho_eco")
        assert size(found[zero]) < 1e-12 and size(found[other]) > 1e-3, method


def test_rho_cf_finds_a_proxy_for_a_column_that_the_model_never_sees():
    blind = reference.problem({"kind": "linear", "weights": {"income": 1}, "bias": 0, "link": "identity"})
    people = PEOPLE.assign(town=np.where(PEOPLE["race"] == "x", "old", "new")[::-1])
    people["income"] = np.where(people["town"] == "old", 5, 2)
    found = metrics(blind, people, by="town")
    assert found["rho_eco"]["new"]["value"] == 0 and found["rho_cf"]["new"]["value"] == pytest.approx(-3)


def test_kl_and_prediction_equal_their_definitions():
    found, chance, truth = metrics(LINEAR, label="repaid"), decided(LINEAR).probability, PEOPLE["repaid"]
    edges = np.linspace(*np.quantile(chance, [0.01, 0.99]), 11)[1:-1]
    counts = pd.crosstab((chance[:, None] > edges).sum(axis=1), PEOPLE["sex"]) + 0.5
    assert found["kl"]["value"] == pytest.approx(entropy(counts["f"], counts["m"]) + entropy(counts["m"], counts["f"]))
    assert found["kl"]["interval"][0] < found["kl"]["value"] < found["kl"]["interval"][1]
    assert found["prediction"]["value"] == pytest.approx((chance * truth + (1 - chance) * (1 - truth)).mean())
    assert metrics(adjusted(LINEAR, "cf").problem)["kl"]["value"] < found["kl"]["value"] / 2


def test_a_model_of_risk_is_refitted_and_judged_as_one():
    model = reference.classifier("linear")
    risk = model | {"weights": {term: -weight for term, weight in model["weights"].items()}, "bias": -model["bias"]}
    pair = LINEAR, reference.problem(risk, "probability < 0.5")
    first, second = (adjusted(problem, "ftu", label="repaid").problem for problem in pair)
    assert (decided(first).approved == decided(second).approved).all()
    assert metrics(second, label="repaid")["prediction"]["value"] == pytest.approx(
        metrics(first, label="repaid")["prediction"]["value"]
    )


@pytest.mark.parametrize("protected", [["sex"], BOTH])
@pytest.mark.parametrize("method", ["plain", "ftu", "fair_learning"])
def test_baselines_equal_scikit_learns(method, protected):
    inputs = pd.DataFrame(map(reference.terms, RECORDS))[[*reference.TERMS[:-1], "degree=school", "degree=college"]]
    if method != "plain":
        inputs = inputs.drop(columns=reference.TERMS[: len(protected)])
    if method == "fair_learning":
        inputs -= inputs.groupby([PEOPLE[name] for name in protected]).transform("mean")
    logistic = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10, max_iter=1000)).fit(
        inputs, PEOPLE["repaid"]
    )
    found = decided(adjusted(LINEAR, method, label="repaid", protected=protected).problem).probability
    np.testing.assert_allclose(found, logistic.predict_proba(inputs)[:, 1], atol=1e-6)

    base = reference.problem(reference.classifier("linear") | {"link": "identity"})
    real = adjusted(base, method, label="amount", protected=protected).problem
    wanted = LinearRegression().fit(inputs, PEOPLE["amount"]).predict(inputs)
    np.testing.assert_allclose(decided(real).score, wanted, atol=1e-6)
    assert metrics(real, label="amount")["rmse"]["value"] == pytest.approx(
        np.sqrt(((wanted - PEOPLE["amount"]) ** 2).mean())
    )


def test_a_baseline_keeps_the_meaning_of_the_cut_offs():
    logistic = decided(adjusted(LINEAR, "ftu", label="repaid").problem)
    forest = adjusted(reference.problem(reference.classifier("forest"), "score > 0.5"), "ftu", label="repaid")
    assert (decided(forest.problem).approved == logistic.approved).all()
    points = reference.problem(reference.classifier("scorecard") | {"base": 680}, "score >= 680")
    old, new = decided(points).score, decided(adjusted(points, "ftu", label="repaid").problem).score
    assert (new.mean(), new.std(), np.corrcoef(new, logistic.score)[0, 1]) == pytest.approx((old.mean(), old.std(), 1))
    assert size(metrics(points)["rho_eco"]) > 0.01 and metrics(points, label="repaid")["prediction"] is None


def test_a_baseline_is_not_fitted_to_approve_those_who_default():
    approved = decided(LINEAR).approved

    def refitted(**options):
        asked = AdjustOptions(method="plain", label="defaulted", **options)
        return decided(adjust(LINEAR, PEOPLE.assign(defaulted=(~approved).astype(int)), asked).problem).approved

    with pytest.raises(InputError, match="may be the unfavourable") as refused:
        refitted()
    assert refused.value.field == "favourable"
    assert (refitted(favourable=0) == approved).mean() > 0.9
    assert (refitted(favourable=1) != approved).mean() > 0.9
