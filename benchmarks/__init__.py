"""Benchmarks: each module times one area and prints its figures beside their targets."""
