"""The engines through the library, on Boxer and Neill's German Credit setting, and a million applicants."""

import resource
import statistics
import subprocess
import sys
import time

import numpy as np
import pandas as pd

import wayin
from benchmarks.harness import duration, each_seconds, figure, heading, median_seconds, target
from wayin.example import mortgage_applicants, mortgage_document

ONE_THREAD = wayin.Control(threads=1)


def per_applicant(model: wayin.Model, people: pd.DataFrame, engine: str, repeats: int) -> float:
    def solve() -> None:
        assert model.recommend(people, engine=engine, time_limit=60, control=ONE_THREAD).exact

    model.recommend(people[:1], engine=engine)
    return (median_seconds(solve, repeats) if repeats > 1 else each_seconds(lambda _: solve(), [0])[0]) / len(people)


def engines() -> None:
    from benchmarks.cases import german

    for case in (german("logistic"), german("MLP", 4)):
        heading(f"{case.name}: mean time for a denied applicant, replay included")
        auto = per_applicant(case.model, case.denied(10_000), "auto", 5)
        cpsat, sat = (per_applicant(case.model, case.denied(100), engine, 1) for engine in ("cpsat", "sat"))
        alone = each_seconds(lambda one, case=case: case.model.recommend(one)[0], case.denied(1000).to_dict("records"))
        figure("auto in a batch of 10,000; cpsat; sat", "; ".join(map(duration, (auto, cpsat, sat))))
        figure("auto, one applicant at a time, with the plan in words (median)", duration(statistics.median(alone)))
        target("cpsat ÷ auto", cpsat / auto, at_least=200)
        target("sat ÷ cpsat", sat / cpsat, at_most=30)


def features() -> None:
    heading("Each call on the example model, for one applicant and for each of 100,000, beside plain scoring")
    model, people = wayin.load(mortgage_document()), mortgage_applicants(100_000, 1)
    one = people[~model.decide(people).approved].iloc[0].to_dict()
    calls = {
        "decide": model.decide,
        "coverage": lambda x: model.coverage(x, control=ONE_THREAD),
        "recommend": lambda x: model.recommend(x, control=ONE_THREAD),
        "recommend, 3 plans": lambda x: model.recommend(x, plans=3, control=ONE_THREAD),
        "recommend, with reasons": lambda x: model.recommend(x, reasons=True, control=ONE_THREAD),
        "recommend, written out as JSON": lambda x: model.recommend(x, control=ONE_THREAD).to_json(),
        "burden, twins included": lambda x: model.burden(x, control=ONE_THREAD),
    }
    for name, call in calls.items():
        alone, many = median_seconds(lambda c=call: c(one), 200), median_seconds(lambda c=call: c(people), 1)
        figure(name, f"{duration(alone)}; {duration(many / len(people))}")


def million() -> None:
    """Run in a process of its own, so that the peak is this work's alone."""
    model, people = wayin.load(mortgage_document()), mortgage_applicants(1_000_000, 2)
    model.recommend(people[:100])
    wall, cpu = time.perf_counter(), time.process_time()
    results = model.recommend(people)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    statuses = results.to_frame(sentences=False)["status"]
    heading("A million applicants of the example model, on every core")
    figure(
        f"{np.mean(statuses != 'approved'):.0%} denied: time; cores kept busy", f"{duration(wall)}; {cpu / wall:.2f}"
    )
    target("peak memory of the process, MB", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, at_most=1000)


if __name__ == "__main__":
    if sys.argv[1:] == ["million"]:
        million()
    else:
        subprocess.run([sys.executable, "-m", "benchmarks.library", "million"], check=True)
        engines()
        features()
