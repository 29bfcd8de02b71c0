import pandas as pd
import pytest

import wayin


def test_cf_leaves_a_special_code_in_its_bin_and_out_of_the_means():
    features = [
        {"name": "sex", "type": "category", "values": ["f", "m"], "protected": True},
        {"name": "months", "type": "number", "min": 0, "max": 100, "step": 1, "action": "increase", "special": [-9]},
    ]
    card = {"edges": [0, 50], "points": [5, 10, 30]}
    classifier = {"kind": "scorecard", "link": "identity", "base": 0, "characteristics": {"months": card}}
    model = wayin.load({"name": "m", "features": features, "classifier": classifier, "approve_if": "score >= 30"})
    people = pd.DataFrame([("f", 20), ("f", -9), ("m", 60), ("m", -9)] * 20, columns=["sex", "months"])

    fair = model.adjust(people, method="cf").model

    assert [group.means for group in fair.document.classifier.groups] == [{"months": 20}, {"months": 60}]
    assert fair.decide(people[:4]).score.tolist() == pytest.approx([20, 5, 20, 5])
    assert [result.status for result in fair.recommend(people[:2])] == ["recourse", "no_recourse"]
