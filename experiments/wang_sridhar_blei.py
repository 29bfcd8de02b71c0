"""Rerun the empirical studies in the supplement of Wang, Sridhar and Blei, and print them as Markdown tables.

python -m experiments.wang_sridhar_blei FOLDER, where FOLDER holds adult.csv, compas.csv and german.csv.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import wayin
from benchmarks.harness import SHARED
from wayin.adjust.adjust import AdjustOptions, adjust
from wayin.audit.fairness import fairness
from wayin.audit.options import AuditOptions
from wayin.audit.population import population_of
from wayin.importers.draft import draft_features
from wayin.lowering.problem import Problem
from wayin.replay.decide import decide
from wayin.tables import Table, as_table

METHODS = {"plain": "ML", "ftu": "FTU", "eco": "eco", "fair_learning": "FairLearning", "cf": "cf"}


@dataclass(frozen=True)
class Study:
    title: str
    frame: pd.DataFrame
    label: str
    contrasts: dict[str, tuple[str, str]]  # for each protected feature, the values a and a′
    inputs: list[str]
    is_real: bool = False


def admissions(shift: float, count: int = 20_000) -> Study:
    """A ~ Bernoulli(0.5), S = clip(λA + U(0, 1), 0, 1) and Y ~ Bernoulli(σ(−1 + 2S + A)), where A = 1 is male."""
    rng = np.random.default_rng(0)
    is_male = rng.random(count) < 0.5
    score = np.clip(shift * is_male + rng.random(count), 0, 1)
    admitted = rng.random(count) < expit(-1 + 2 * score + is_male)
    frame = pd.DataFrame({"sex": np.where(is_male, "male", "female"), "test": score, "admitted": admitted})
    return Study(f"Admissions, λ = {shift}", frame, "admitted", {"sex": ("female", "male")}, ["test"])


def adult(folder: Path) -> Study:
    frame = pd.read_csv(folder / "adult.csv")
    inputs = ["age", "workclass", "education_num", "marital_status", "occupation"]
    inputs += ["capital_gain", "capital_loss", "hours_per_week"]
    return Study("Adult", frame, "high_income", {"sex": ("female", "male"), "race": ("black", "white")}, inputs)


def compas(folder: Path) -> Study:
    frame = pd.read_csv(folder / "compas.csv").dropna(subset="days_b_screening_arrest")
    frame["race"] = frame["race"].replace(["asian", "native_american"], "other")  # too few to be in every split
    contrasts = {"race": ("caucasian", "african_american"), "sex": ("female", "male")}
    return Study("COMPAS", frame, "decile_score", contrasts, ["priors_count", "juv_fel_count", "juv_misd_count"], True)


def german(folder: Path) -> Study:
    frame = pd.read_csv(folder / "german.csv")
    frame["marital_status"] = np.where(frame["personal_status"].str.endswith("single"), "single", "other")
    contrasts = {"sex": ("female", "male"), "marital_status": ("other", "single")}
    inputs = [name for name in frame if name not in (*contrasts, "personal_status", "good_credit")]
    return Study("German credit", frame, "good_credit", contrasts, inputs)


def splits(frame: pd.DataFrame, count: int) -> Iterator[tuple[Table, Table]]:
    """Yield training and test rows: the data set's own split if it has one, and else random ones of 75% and 25%."""
    if "is_test" in frame:
        masks = [frame["is_test"].to_numpy() == 1]
    else:
        masks = [np.random.default_rng(seed).permutation(len(frame)) < len(frame) / 4 for seed in range(count)]
    for is_test in masks:
        yield as_table(frame[~is_test]), as_table(frame[is_test])


def unfitted(study: Study) -> Problem:
    """Return a model that reads every input and gives each no weight, for the baselines to refit."""
    features = draft_features(study.frame, columns=[*study.contrasts, *study.inputs])
    terms = [f["name"] if f["type"] == "number" else f"{f['name']}={f['values'][0]}" for f in features]
    link = "identity" if study.is_real else "logistic"
    document = {
        "name": "study",
        "features": [f | {"protected": True} if f["name"] in study.contrasts else f for f in features],
        "classifier": {"kind": "linear", "weights": dict.fromkeys(terms, 0), "bias": 0, "link": link},
        "approve_if": "probability > 0.5",
    }
    return wayin.load(document).problem


def metrics(study: Study, problem: Problem, train: Table, test: Table, protected: str) -> dict[str, float]:
    """Return the metrics on the test rows, with the groups' means taken from the training rows."""
    group, reference = study.contrasts[protected]
    options = AuditOptions(by=protected, label=study.label, reference=reference)
    people, source = population_of(problem, test, options), population_of(problem, train, options)
    found, _ = fairness(problem, people, decide(problem, people.rows).probability, options, means_from=source)
    figures = {
        f"{rho}_{key}": found[rho][group][key] for rho in ("rho_eco", "rho_cf") for key in ("value", "deviation")
    }
    figures["KL"] = found["kl"]["groups"][group]
    if not study.is_real:
        return figures | {"Prediction": found["prediction"]["value"]}
    error = found["rmse"]["value"]
    return figures | {"RMSE": error, "R²": 1 - error**2 / test.numbers(study.label).var()}


def run(study: Study, count: int) -> pd.DataFrame:
    """Return each metric's mean over the splits, by protected feature and decision-maker."""
    blank, results = unfitted(study), []
    for train, test in splits(study.frame, count):
        plain = adjust(blank, train, AdjustOptions(method="plain", label=study.label)).problem
        for method, name in METHODS.items():
            problem = adjust(plain, train, AdjustOptions.parse({"method": method, "label": study.label})).problem
            results += [{"by": by, "model": name} | metrics(study, problem, train, test, by) for by in study.contrasts]
    return pd.DataFrame(results).groupby(["by", "model"], sort=False).mean()


def markdown(study: Study, results: pd.DataFrame) -> str:
    others = list(results.columns[4:])
    lines = [f"### {study.title}", "", f"| a − a′ | Model | ρ_eco | ρ_cf | {' | '.join(others)} |"]
    lines.append("| --- | --- |" + " ---: |" * (2 + len(others)))
    for by, contrast in study.contrasts.items():
        for model, row in results.loc[by].iterrows():
            cells = [f"{0 if abs(value) < 1e-12 else 100 * value:.{0 if abs(value) < 1e-12 else 1}f}" for value in row]
            rhos = f"{cells[0]} ({cells[1]}) | {cells[2]} ({cells[3]})"
            lines.append(f"| {' − '.join(contrast)} | {model} | {rhos} | {' | '.join(cells[4:])} |")
    return "\n".join([*lines, ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=SHARED / "data")
    parser.add_argument("--splits", type=int, default=20, help="random splits to average over (default: 20)")
    arguments = parser.parse_args()
    if arguments.splits < 1:
        parser.error("--splits must be at least 1")
    try:
        studies = [admissions(0.02), admissions(2.0), *(read(arguments.folder) for read in (adult, compas, german))]
    except FileNotFoundError as error:
        parser.error(f"{error.filename} is missing; name the folder that holds the three data sets")
    print("Figures are × 10⁻², on test rows. Standard deviations over people are in brackets.\n")
    for study in studies:
        print(markdown(study, run(study, arguments.splits)), flush=True)


if __name__ == "__main__":
    main()
