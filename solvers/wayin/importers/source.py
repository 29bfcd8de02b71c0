"""A model as one of the readers hands it over to be proved."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from wayin.importers.columns import Floats
from wayin.model.classifiers import Plain, Trees, precision_of


@dataclass(frozen=True, eq=False)
class Source:
    library: str
    classifier: Plain
    score: Callable[[Floats], Floats | None] = lambda rows: None
    """The source's own scores for rows of applicants, or None if its library is not at hand."""
    fills: dict[str, float] = field(default_factory=dict)
    """The `fill` that numbers need, to stand for the source's imputers."""
    guess: str | None = None
    """Something that had to be assumed, and that only the user's own scores can confirm."""
    has_products: bool = False
    has_slope: bool = False
    """These two are as for an `Ensemble`."""

    @property
    def has_exact_sigmoid(self) -> bool:
        """Whether replay repeats the source's probability step by step."""
        is_exact = not (self.classifier.tolerance or self.has_slope)
        return self.is_float32 or (isinstance(self.classifier, Trees) and is_exact)

    @property
    def is_float32(self) -> bool:
        return precision_of(self.classifier) == "float32"

    def with_tolerance(self, tolerance: float) -> Plain:
        return self.classifier.model_copy(update={"tolerance": tolerance})
