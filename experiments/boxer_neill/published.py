"""The figures in Tables 1 and 2 of Boxer and Neill (2025): means over 50 seeds for MLP 1×2."""

from math import nan

MEASURES = {
    "balanced_loss": "Loss",
    "coverage": "Coverage",
    "coverage_gap": "Δ coverage",
    "mean_cost": "Cost",
    "cost_gap": "Δ cost",
    "cost_gap_positive": "Δ cost, y=1",
    "cost_gap_negative": "Δ cost, y=0",
    "twin_cost_gap": "Twin gap",
    "false_positive_rate_gap": "Δ FPR",
    "false_negative_rate_gap": "Δ FNR",
}
BENCHMARKS = ("accuracy", "equal_cost", "balanced_errors", "balanced_errors_equal_cost")
TABLE_1 = (*BENCHMARKS, "full")
TABLE_2 = (*BENCHMARKS, "burden", "excess_burden", "balanced_excess_burden", "full")

PUBLISHED = {
    "mortgage": {
        "accuracy": (0.514, 0.653, 0.203, 0.089, 0.026, 0.027, 0.029, 0.088, 0.294, 0.311),
        "equal_cost": (0.511, 0.771, 0.117, 0.089, 0.013, 0.018, 0.018, 0.051, 0.268, 0.271),
        "balanced_errors": (0.505, 0.763, 0.031, 0.093, 0.018, 0.014, 0.019, 0.014, 0.056, 0.055),
        "balanced_errors_equal_cost": (0.504, 0.812, 0.035, 0.088, 0.011, 0.012, 0.017, 0.012, 0.053, 0.053),
        "full": (0.511, 0.999, 0.001, 0.058, 0.007, 0.010, 0.011, 0.004, 0.054, 0.047),
    },
    "german": {
        "accuracy": (0.408, 0.975, 0.014, 0.083, 0.018, 0.017, 0.025, 0.135, 0.411, 0.383),
        "equal_cost": (0.414, 0.957, 0.031, 0.078, 0.012, 0.012, 0.017, 0.110, 0.337, 0.306),
        "balanced_errors": (0.424, 0.892, 0.043, 0.083, 0.015, 0.015, 0.024, 0.069, 0.077, 0.068),
        "balanced_errors_equal_cost": (0.431, 0.891, 0.037, 0.078, 0.014, 0.016, 0.023, 0.054, 0.089, 0.078),
        "full": (0.429, 0.993, 0.005, 0.055, 0.007, 0.007, 0.013, 0.034, 0.143, 0.113),
    },
    "law_school": {
        "accuracy": (0.414, 0.766, 0.507, 0.194, 0.298, 0.239, 0.301, 0.600, 0.656, 0.707),
        "equal_cost": (0.419, 0.681, 0.931, 0.149, 0.343, 0.120, 0.318, nan, 0.664, 0.741),
        "balanced_errors": (0.454, 0.661, 0.097, 0.215, 0.071, 0.112, 0.059, 0.133, 0.070, 0.099),
        "balanced_errors_equal_cost": (0.447, 0.848, 0.062, 0.180, 0.051, 0.089, 0.042, 0.145, 0.080, 0.130),
        "burden": (0.417, 0.985, 0.042, 0.166, 0.215, 0.218, 0.206, 0.369, 0.654, 0.552),
        "excess_burden": (0.423, 0.971, 0.112, 0.151, 0.180, 0.166, 0.177, 0.368, 0.618, 0.519),
        "balanced_excess_burden": (0.449, 0.783, 0.080, 0.192, 0.065, 0.092, 0.057, 0.173, 0.059, 0.121),
        "full": (0.450, 1.000, 0.000, 0.119, 0.018, 0.033, 0.017, 0.140, 0.124, 0.137),
    },
}
