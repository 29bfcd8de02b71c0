import numpy as np
import pandas as pd
from recourse import ActionSet, RecourseBuilder

from benchmarks.peers.sides.clock import Timed, timed

DIRECTIONS = {"increase": 1, "decrease": -1, "any": 0}


def answer(
    columns: dict[str, list], weights: list, bias: float, actions: dict[str, str], rows: list[int], warm_up: list[int]
) -> Timed:
    """Give each row's new values, or None where there is no plan."""
    frame = pd.DataFrame(columns)
    points = frame.to_numpy(float)
    bounds = {name: (min(values), max(values), "absolute") for name, values in columns.items()}
    action_set = ActionSet(frame, custom_bounds=bounds, print_flag=False, check_flag=False)
    for name in columns:
        action_set[name].actionable = name in actions
    for name, action in actions.items():
        action_set[name].step_direction = DIRECTIONS[action]
    builder = RecourseBuilder(
        action_set=action_set,
        coefficients=np.array(weights),
        intercept=bias,
        solver="python-mip",
        mip_cost_type="total",
        print_flag=False,
        check_flag=False,
    )

    def solve(row: int) -> dict[str, int] | None:
        builder.x = points[row]
        builder.mip.verbose, builder.mip.threads = 0, 1
        found = builder.fit()
        if not found["feasible"]:
            return None
        return {
            name: round(to) for name, to in zip(columns, points[row] + found["actions"], strict=True) if name in actions
        }

    return timed(solve, rows, warm_up)
