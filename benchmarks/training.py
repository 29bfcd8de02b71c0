"""How fast a training is: beside `cpsat`, as rows grow, and over the paper's Table 9."""

import time
from pathlib import Path

from benchmarks.harness import SHARED, dataset, duration, figure, heading, median_seconds, target
from experiments.boxer_neill.settings import SETTINGS
from experiments.boxer_neill.trials import Trial, options_for, run_trial, trials
from wayin.engines.protocol import Stop
from wayin.example import mortgage_applicants
from wayin.tables import as_table
from wayin.training import TrainOptions, prepare, run_restart, train
from wayin.training.spsa import descend
from wayin.training.study import Study


def beside_cpsat() -> None:
    heading("German credit, objective `full`: the same restart with each engine, on one thread")
    table = as_table(dataset("german"))
    for size in ("lr", "mlp2"):
        asked = options_for(Trial("german", size, "full", 0)) | {"epochs": 2, "start": "mixed"}
        fast, slow = (prepare(table, TrainOptions.parse(asked | {"engine": name})) for name in ("auto", "cpsat"))
        fast_seconds = median_seconds(lambda fast=fast: run_restart(table, fast, 0), 15)
        started, found = time.perf_counter(), run_restart(table, slow, 0)
        slow_seconds, expected = time.perf_counter() - started, run_restart(table, fast, 0)
        assert found.solves == expected.solves and abs(found.loss - expected.loss) < 1e-9, "the steps differ"
        figure(
            f"{size}: {found.solves:,} solves with auto, cpsat", f"{duration(fast_seconds)}, {duration(slow_seconds)}"
        )
        target(f"{size}: auto over cpsat", slow_seconds / fast_seconds, at_least=200)


def as_rows_grow() -> None:
    heading("Mortgage, logistic, objective `full`: one epoch, with the full loss before and after it")
    taken = []
    for count in (20_000, 200_000):
        table = as_table(mortgage_applicants(count, 0))
        options = TrainOptions.parse(options_for(Trial("mortgage", "lr", "full", 0)) | {"epochs": 1, "start": "mixed"})
        study, plan = Study(table, options), prepare(table, options)
        started, restarts = time.perf_counter(), [descend(study, plan, index, Stop()) for index in range(8)]
        taken.append((time.perf_counter() - started) / 8)
        solves = sum(restart.solves for restart in restarts) / 8  # follows the share denied, which differs by descent
        figure(f"{count:,} rows: {solves:,.0f} solves, {duration(taken[-1] / solves)} each", duration(taken[-1]))
    target("ten times the rows, times as long", taken[1] / taken[0], at_most=11)


def whole_trainings(folder: Path) -> None:
    heading("Whole trainings")
    options = TrainOptions.parse({"label": "good_credit", "features": SETTINGS["german"].features})
    frame = dataset("german")
    figure(
        "German credit, logistic, all defaults, every core", duration(median_seconds(lambda: train(frame, options), 3))
    )
    nine = [trial for trial in trials(0) if trial == Trial(*trial[:4])]
    cpu = sum(run_trial(trial._replace(seed=seed % 50), folder)["cpu_seconds"] for seed, trial in enumerate(nine))
    figure(f"each of Table 9's {len(nine)} trainings once, CPU time", duration(cpu))
    target("Table 9's 50 seeds on two cores, projected from that, in minutes", cpu * 50 / 2 / 60, at_most=60)


if __name__ == "__main__":
    beside_cpsat()
    as_rows_grow()
    whole_trainings(SHARED / "data")
