"""Recommendations: the cheapest plan for each denied applicant, and others unlike it."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from wayin import limits
from wayin.engines.registry import engine_for
from wayin.lowering.problem import Problem
from wayin.lowering.task import task_for
from wayin.model.applicants import Applicants
from wayin.model.options import Options
from wayin.recourse.results import Recommendations
from wayin.recourse.solve import RECOURSE, solve, solve_task
from wayin.recourse.spread import Control


class RecommendOptions(Options):
    plans: Annotated[int, Field(strict=True, ge=1, le=limits.PLANS)] = 1
    """How many plans to give. Each is the cheapest whose acted features do not include all those of an earlier one."""


def recommend(
    problem: Problem, applicants: Applicants, options: RecommendOptions, control: Control | None = None
) -> Recommendations:
    rows = problem.read(applicants)
    decisions, first = solve(problem, rows, options, control=control)
    rounds = [first]
    while len(rounds) < options.plans and (is_open := rounds[-1].status == RECOURSE).any():
        barred = np.stack([~np.isnan(solution.replayed.plans) for solution in rounds], axis=1)
        task, engine = task_for(problem, options), engine_for(problem, options.engine)
        quiet = control and replace(control, on_progress=None)
        rounds.append(solve_task(task, engine, rows, is_open, first.seconds, barred=barred, control=quiet))
    return Recommendations(
        problem, decisions, rounds, applicants.index if isinstance(applicants, pd.DataFrame) else None
    )
