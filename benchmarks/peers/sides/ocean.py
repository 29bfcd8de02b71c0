import numpy as np
import pandas as pd
from ocean import ConstraintProgrammingExplainer
from ocean.feature import parse_features

from benchmarks.peers.sides.clock import Timed, timed

# The quickest CP-SAT settings that we found for OCEAN on these models.
TUNED = {
    "cp_model_presolve": False,
    "cp_model_probing_level": 0,
    "linearization_level": 0,
    "symmetry_level": 0,
    "optimize_with_core": True,
}


def answer(
    estimator, table: dict[str, list], encoded: list, rows: list[int], warm_up: list[int]
) -> tuple[Timed, Timed]:
    """Give each row's counterfactual in the estimator's columns, with CP-SAT's status: as shipped, then tuned."""
    frame, mapper = parse_features(pd.DataFrame(table), scale=False)
    points = frame.to_numpy(float)
    np.testing.assert_array_equal(points, encoded, "OCEAN encodes the table otherwise than the fitted pipeline")
    if hasattr(estimator, "get_booster"):  # OCEAN finds XGBoost's columns by name
        estimator.get_booster().feature_names = [" ".join(column) for column in frame.columns]
    explainer = ConstraintProgrammingExplainer(estimator, mapper=mapper)

    def explain(row: int) -> tuple[list[float], str]:
        found = explainer.explain(points[row], y=1, norm=1, num_workers=1, max_time=600)
        return found.x.tolist(), explainer.get_solving_status()

    shipped = timed(explain, rows, warm_up)
    for name, value in TUNED.items():
        setattr(explainer.solver.parameters, name, value)
    return shipped, timed(explain, rows, warm_up)
