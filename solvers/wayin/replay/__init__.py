"""The exact meaning of a model: what a plan does, what it scores and whether it is approved."""
