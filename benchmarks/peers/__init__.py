"""Wayin beside four other recourse tools, on the same models and applicants."""
