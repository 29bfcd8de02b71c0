"""Make a fitted model fair, and compare models. docs/adjustments.md is the manual."""
