"""Bounds and splits for linear models and ReLU networks."""
