"""Exact algorithmic recourse."""
