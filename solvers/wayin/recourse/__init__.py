"""Solve for applicants, and explain the answers."""
