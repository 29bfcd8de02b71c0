"""The cases where exact tools give up. Each applicant is solved alone, through the library, with a second to spend."""

import statistics
import sys
import tempfile
import time
from collections import Counter

import numpy as np

from benchmarks.cases import Case, credit, german, scorecard
from benchmarks.families import FAMILIES, WITH_RULES, linear_family, network_family
from benchmarks.harness import duration, figure, heading, target
from benchmarks.http import drive, wire
from tests.service.server import Server


class Run:
    def __init__(
        self, case: Case, count: int, engine: str = "auto", limit: float = 1.0, call: str = "recommend"
    ) -> None:
        people, ask = case.denied(count).to_dict("records"), getattr(case.model, call)
        ask(people[0], engine=engine, time_limit=0.01)
        self.results, self.times = [], []
        for person in people:
            start = time.perf_counter()
            answer = ask(person, engine=engine, time_limit=limit)
            self.results.append(answer[0] if call == "recommend" else answer)
            self.times.append(time.perf_counter() - start)
        self.median, self.mean = statistics.median(self.times), statistics.fmean(self.times)
        self.proved = statistics.fmean(result.exact for result in self.results)

    def show(self, name: str) -> "Run":
        statuses = Counter(result.status for result in self.results)
        gaps = [1 - r.lower_bound / r.plans[0].cost for r in self.results if r.plans and not r.optimal]
        times = ", ".join(map(duration, np.quantile(self.times, [0.5, 0.9, 1])))
        figure(f"{name}: median, p90, longest", times)
        summary = f"{self.proved:.1%} of {len(self.results):,} proved; {dict(statuses)}"
        figure("", summary + (f"; median gap where unproved {statistics.median(gaps):.0%}" if gaps else ""))
        return self


def boosted() -> None:
    heading("XGBoost 300×6 on credit default, 12 one-way amounts")
    case = credit("XGBoost", 300, 6)
    target("share proved", Run(case, 1000).show("probability < 0.3").proved, at_least=1)
    target(
        "share proved", Run(case.approving("probability < 0.05"), 1000).show("probability < 0.05").proved, at_least=1
    )
    for kind in ("XGBoost", "LightGBM"):
        case = credit(kind, 500, 6)
        heading(case.name)
        target("share proved", (run := Run(case, 300).show("auto")).proved, at_least=0.99)
        over_http(case)
        target("recommendations ÷ coverage, means", run.mean / Run(case, 300, call="coverage").mean, at_least=1)


def over_http(case: Case, count: int = 61) -> None:
    """Send one applicant in each request. The median is below `cpsat`'s time limit, so the limit does not shape it."""
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        model = server.http.post("/v1/models", json=case.model.document.to_json()).json()["id"]
        path, people = f"/v1/models/{model}/recommendations", case.denied(count + 5).to_dict("records")
        medians, batches = {}, {}
        for engine in ("auto", "cpsat"):
            requests = [wire("", path, {"applicants": [one], "engine": engine, "time_limit": 1}) for one in people]
            drive(server, requests[count:])  # others than those timed
            medians[engine] = statistics.median(drive(server, requests[:count]))
            figure(f"{engine} over HTTP, median of {count}", duration(medians[engine]))
            batch = wire("", path, {"applicants": people[:count], "engine": engine, "time_limit": 1})
            (batches[engine],) = drive(server, [batch])
            figure("and all of them in one request", duration(batches[engine]))
    target("cpsat ÷ auto, medians", medians["cpsat"] / medians["auto"], at_least=100)
    figure("cpsat ÷ auto in one request, where cpsat leaves some unproved", round(batches["cpsat"] / batches["auto"]))


def strict() -> None:
    heading("XGBoost 300×6 at cut-offs strict enough to leave people without recourse")
    for cut, count in ((0.0003, 20), (0.00003, 1000)):
        run = Run(credit("XGBoost", 300, 6).approving(f"probability < {cut}"), count).show(f"probability < {cut}")
        target("share proved", run.proved, at_least=1)


def huge() -> None:
    for case, count in ((credit("XGBoost", 1000, 8), 100), (credit("forest", 100), 30)):
        heading(case.name)
        run = Run(case, count).show("auto")
        target(
            "share with a plan or proved to have none",
            np.mean([r.status != "undecided" for r in run.results]),
            at_least=1,
        )


def networks() -> None:
    for case, count, goal in ((credit("MLP", 32, 32, amounts=10), 200, 0.95), (german("MLP", 10, 10), 400, 1)):
        heading(case.name)
        target("share proved", Run(case, count).show("auto").proved, at_least=goal)


def cards() -> None:
    heading("A scorecard of 100 features, 40 actionable, with 20 rules")
    auto, cpsat = Run(scorecard(), 500).show("auto"), Run(scorecard(), 50, "cpsat").show("cpsat")
    target("share proved", auto.proved, at_least=1)
    target("cpsat ÷ auto on those applicants, medians", cpsat.median / statistics.median(auto.times[:50]), at_least=20)


def handing_over() -> None:
    heading("auto ÷ the better of search and cpsat, by mean time")
    cases = [linear_family(name, seed=2) for name in FAMILIES] + [network_family(n, 8, seed=3) for n in WITH_RULES]
    for case in (*cases, scorecard(), german("MLP", 10, 10), credit("XGBoost", 100, 4)):
        auto, search, cpsat = (Run(case, 20, engine, 0.5).mean for engine in ("auto", "search", "cpsat"))
        times = ", ".join(map(duration, (auto, search, cpsat)))
        target(f"{case.name} ({times})", auto / min(search, cpsat), at_most=1.5)


if __name__ == "__main__":
    sections = {section.__name__: section for section in (boosted, strict, huge, networks, cards, handing_over)}
    for name in sys.argv[1:] or sections:
        sections[name]()
