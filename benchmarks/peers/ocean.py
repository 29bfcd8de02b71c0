"""OCEAN, the exact method for tree ensembles: the same optimal costs, and the time to find them."""

import math
from typing import Any

import numpy as np

from benchmarks.harness import figure, heading, target
from benchmarks.peers.contest import Contest, german, speed_up, times
from benchmarks.peers.environments import MODEL_LIBRARIES, Peer

PEER = Peer("ocean", "OCEAN", {"oceanpy": "2.0.7", "ortools": "9.14.6206"} | MODEL_LIBRARIES, pythons=("3.12",))
APPLICANTS = 10  # OCEAN takes seconds for each, and far longer for a few
STEPS = 10**6  # OCEAN's numbers are continuous, so ours take a fine step


def compare(count: int) -> None:
    _compare(german("XGBoost", 100, 4, steps=STEPS), count)
    _compare(german("forest", 100, 5, steps=STEPS), count)


def _compare(contest: Contest, count: int) -> None:
    rows, spare = contest.denied(count)
    heading(f"OCEAN: {contest.name}, all features free, median of {len(rows)} denied applicants")
    encoder, estimator = contest.source[0], contest.source[-1]
    encoded = encoder.transform(contest.table)
    scaled = {name: encoded[:, encoder.output_indices_[name].start] for name in contest.ranges}
    table = contest.table.assign(**scaled).to_dict("list")
    shipped, tuned = PEER.ask(estimator=estimator, table=table, encoded=encoded.tolist(), rows=rows, warm_up=spare[:1])
    auto, cpsat = contest.recommend(rows, spare), contest.recommend(rows, spare[:1], "cpsat")
    times("OCEAN, CP-SAT as shipped", shipped)
    times("OCEAN, CP-SAT tuned", tuned)
    times("Wayin, auto", auto)
    times("Wayin, cpsat", cpsat)
    for name, theirs in (("as shipped", shipped), ("tuned", tuned)):
        speed_up(f"auto, times as fast as OCEAN {name}", auto, theirs, at_least=1000)
        speed_up(f"cpsat, times as fast as OCEAN {name}", cpsat, theirs, at_least=2)

    faults = 0
    for index, row in enumerate(rows):
        results = auto.answers[index], cpsat.answers[index]
        ours = [contest.price(row, contest.after(row, result)) for result in results]
        if all(result.optimal for result in results) and max(ours) < math.inf and math.isclose(*ours):
            verdicts = dict(_verdict(contest, row, ours[0], *side.answers[index]) for side in (shipped, tuned))
        else:
            verdicts = {f"OURS IS UNPROVED, DENIED, OR NOT THE SAME ON cpsat ({ours[1]:.7f})": True}
        faults += any(verdicts.values())
        their = contest.distance(row, _decoded(contest, tuned.answers[index][0]))
        figure(f"Row {row}: our distance {ours[0]:.7f}, OCEAN's {their:.7f}", "; ".join(verdicts))
    target("Differences in cost that the source model does not explain", faults, at_most=0)


def _decoded(contest: Contest, point: list[float]) -> dict[str, Any]:
    encoder, values = contest.source[0], {}
    for name in contest.table:
        part = np.array([point[encoder.output_indices_[name]]])
        values[name] = encoder.named_transformers_[name].inverse_transform(part).item()
    return values


def _verdict(contest: Contest, row: int, our: float, point: list[float], status: str) -> tuple[str, bool]:
    """Judge OCEAN's plan against ours, which the source model has approved. Also say whether the fault is ours."""
    probability = float(contest.source[-1].predict_proba(np.array([point]))[0, 1])
    after = _decoded(contest, point)
    their = contest.distance(row, after)
    slack = len(contest.ranges) / STEPS  # each number may overshoot a split by a step
    if abs(our - their) <= slack:
        return "equal" if probability > 0.5 else "equal, but the source model denies OCEAN's plan", False
    if probability <= 0.5:
        return f"the source model approves ours and denies OCEAN's, at {probability:.6f}", False
    if our < their:
        return f"the source model approves both, and OCEAN's ({status.lower()}) is dearer", False
    return f"OCEAN'S IS CHEAPER AND APPROVED, at {probability:.6f}", True
