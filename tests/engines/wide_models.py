"""Random documents with ranges too wide to enumerate, on which the engines can only check each other."""

from tests.engines.random_models import random_case


def wide_case(rng, kind):
    sizes = [rng.choice([3, 20, 300, 10_000]) for _ in range(rng.randint(4, 7))]
    return random_case(rng, kind, sizes)
