"""Coverage: the share of denied applicants who have any plan."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wayin.audit.blocks import in_blocks
from wayin.audit.grouping import Grouping, GroupOptions, chosen_feature
from wayin.lowering.problem import Problem
from wayin.model.applicants import Applicants
from wayin.recourse.solve import STATUSES, solve
from wayin.recourse.spread import Control


class CoverageOptions(GroupOptions):
    pass


@dataclass(frozen=True, slots=True)
class GroupCoverage:
    approved: int
    recourse: int
    no_recourse: int
    undecided: int
    coverage: float | None  # recourse / denied
    coverage_upper: float | None  # the same, if every undecided applicant has a plan


@dataclass(frozen=True, eq=False)
class Coverage:
    model_id: str
    by: str | None
    overall: GroupCoverage
    groups: dict[str, GroupCoverage]
    _status: NDArray[np.uint8] = field(repr=False)
    _index: pd.Index | None = field(repr=False)

    @property
    def exact(self) -> bool:
        """Whether every status is proved."""
        return not self.overall.undecided

    @property
    def statuses(self) -> list[str]:
        return [STATUSES[status] for status in self._status.tolist()]

    def to_json(self) -> dict[str, Any]:
        return {
            "model_id": self.model_id,
            "by": self.by,
            "statuses": self.statuses,
            "overall": asdict(self.overall),
            "groups": {name: asdict(group) for name, group in self.groups.items()},
        }

    def to_frame(self) -> pd.DataFrame:
        """One row for each applicant, under the index that they came with."""
        return pd.DataFrame({"status": status_column(self._status)}, index=self._index)


def coverage(
    problem: Problem, applicants: Applicants, options: CoverageOptions, control: Control | None = None
) -> Coverage:
    """Find who has a plan. Any plan will do, which is quicker than proving the cheapest."""
    document, feature = problem.document, chosen_feature(problem.document, options)
    rows = problem.read(applicants)
    run = partial(solve, problem, options=options, any_plan=True, control=control)
    status = in_blocks(rows, lambda block: {"status": run(block)[1].status})["status"]
    return Coverage(
        document.id,
        feature.name if feature else None,
        group_coverage(status, Grouping.everyone(len(rows)))["overall"],
        group_coverage(status, Grouping.by(document, feature, rows)) if feature else {},
        status,
        applicants.index if isinstance(applicants, pd.DataFrame) else None,
    )


def group_coverage(status: NDArray[np.uint8], grouping: Grouping) -> dict[str, GroupCoverage]:
    counts = np.bincount(grouping.codes * len(STATUSES) + status, minlength=len(grouping) * len(STATUSES))
    groups = {}
    for name, (approved, recourse, none, undecided) in zip(grouping.names, counts.reshape(-1, 4).tolist(), strict=True):
        denied = recourse + none + undecided
        shares = (recourse / denied, (recourse + undecided) / denied) if denied else (None, None)
        groups[name] = GroupCoverage(approved, recourse, none, undecided, *shares)
    return groups


def status_column(status: NDArray[np.uint8]) -> pd.Categorical[str]:
    return pd.Categorical.from_codes(status.astype(np.int8), pd.Index(STATUSES))
