import random
from functools import partial

import dice_ml
import numpy as np
import pandas as pd
from raiutils.exceptions import UserConfigValidationException

from benchmarks.peers.sides.clock import Timed, timed

METHODS = ("random", "genetic", "kdtree")


def answer(
    pipeline, table: dict[str, list], labels: list[int], numbers: list[str], rows: list[int], warm_up: list[int]
) -> dict[str, Timed]:
    """Give, for each method, each row's counterfactual, or None where it finds none."""
    frame = pd.DataFrame(table)
    frame = frame.astype({name: object for name in table if name not in numbers})
    model = dice_ml.Model(model=pipeline, backend="sklearn")
    random.seed(0)  # DiCE draws from the global generators
    np.random.seed(0)

    def explain(explainer, query: pd.DataFrame) -> dict | None:
        try:
            examples = explainer.generate_counterfactuals(
                query, total_CFs=1, desired_class=1, posthoc_sparsity_algorithm="binary"
            ).cf_examples_list[0]
        except UserConfigValidationException as error:
            if "No counterfactuals found" in str(error):
                return None
            raise
        found = examples.final_cfs_df if examples.final_cfs_df_sparse is None else examples.final_cfs_df_sparse
        return {name: (float if name in numbers else str)(found[name].iloc[0]) for name in table}

    results = {}
    for method in METHODS:
        data = dice_ml.Data(dataframe=frame.assign(label=labels), continuous_features=numbers, outcome_name="label")
        queries = ([frame.iloc[[row]] for row in part] for part in (rows, warm_up))
        results[method] = timed(partial(explain, dice_ml.Dice(data, model, method=method)), *queries)
    return results
