from functools import partial

import numpy as np
import pandas as pd
from reachml import ActionSet, ReachableSetEnumerator
from reachml.constraints import OneHotEncoding

from benchmarks.peers.sides.clock import Timed, timed


def answer(
    columns: dict[str, list], weights: list, bias: float, free: list[str], rows: list[int], warm_up: list[int]
) -> dict[str, Timed]:
    """Give, for each solver, whether each row of the batch has recourse and how many points it can reach."""
    frame = pd.DataFrame(columns)
    points, coefficients = frame.to_numpy(float), np.array(weights)
    is_free = np.array([name.partition("=")[0] in free for name in columns])
    action_set = ActionSet(frame.loc[:, is_free])  # fixed columns would only slow it
    for feature in free:
        if names := [name for name in columns if name.startswith(f"{feature}=")]:
            action_set.constraints.add(OneHotEncoding(names=names, limit=1, limit_type="equal"))

    def cover(solver: str, batch: list[int]) -> list[tuple[bool, int]]:
        # As in reachml's database, rows that agree on the free columns share one enumeration. Calling the enumerator
        # directly spares it the database's file and its point-by-point search for duplicates.
        actions, verdicts = {}, []
        for point in points[batch]:
            key = point[is_free].tobytes()
            if key not in actions:
                enumerator = ReachableSetEnumerator(action_set, point[is_free], solver=solver)
                enumerator.enumerate()
                actions[key] = enumerator.feasible_actions
            scores = actions[key] @ coefficients[is_free] + point @ coefficients + bias
            verdicts.append((bool((scores > 0).any()), len(scores)))
        return verdicts

    return {solver: timed(partial(cover, solver), [rows], [warm_up]) for solver in ("scip", "cplex")}
