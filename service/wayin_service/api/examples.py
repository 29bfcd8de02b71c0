"""The bodies shown on the docs page. Those with applicants suit the `mortgage` model."""

from typing import Any

DENIED = {"gender": "female", "age": 34, "credit_available": 0.42, "credit_score": 590}
APPROVED = {"gender": "male", "age": 51, "credit_available": 0.7, "credit_score": 720}
APPLICANTS = {"applicants": [DENIED, APPROVED]}
TO_PROVE = {"applicants": [DENIED], "time_limit": 60}
PLANS: dict[str, Any] = {"applicants": [DENIED], "plans": [{"credit_available": 0.8}, {"age": 30}]}

DOCUMENT: dict[str, Any] = {
    "name": "small-loans",
    "features": [
        {"name": "sex", "type": "category", "values": ["female", "male"], "protected": True},
        {"name": "savings", "type": "number", "min": 0, "max": 20000, "step": 100, "action": "increase"},
        {"name": "amount", "type": "number", "min": 500, "max": 15000, "step": 100, "action": "decrease"},
        {"name": "months", "type": "number", "min": 6, "max": 72, "step": 1, "causes": {"amount": 0.0025}},
    ],
    "classifier": {"kind": "linear", "weights": {"savings": 0.0002, "amount": -0.0001, "months": -0.03}, "bias": 0.8},
    "approve_if": "score > 0",
}
