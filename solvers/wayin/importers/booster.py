"""What XGBoost and LightGBM files have in common, once read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from wayin.errors import InputError, shown
from wayin.importers.columns import Column, Tabled, as_category, codes, match_names, match_unnamed
from wayin.importers.ensemble import Damaged, Ensemble
from wayin.model.document import Document

Library = Literal["XGBoost", "LightGBM"]
Trained = dict[int, list[Any]]
"""For each column that was a pandas category, its values in the order of their codes."""


@dataclass(frozen=True, eq=False)
class Booster:
    library: Library
    content: bytes
    ensemble: Ensemble
    names: list[str]
    is_named: bool
    """False if the library made the names up."""
    rounds: int
    categories: Callable[[Sequence[Column]], Trained]
    unrecorded: frozenset[int] = frozenset()
    """The columns that may have been pandas categories, in a file too old to hold their values."""
    factor: float = 1.0
    """The score for each unit of the library's raw output."""

    def saved_as(self, name: str) -> str:
        return name.replace(" ", "_") if self.library == "LightGBM" else name

    def match(self, document: Document) -> tuple[list[Column], str | None]:
        if self.is_named:
            return match_names(document, self.names, self.saved_as), None
        return match_unnamed(document, self.names)

    def encode(self, columns: Sequence[Column], trained: Trained) -> tuple[list[Column], str | None]:
        """Turn categories into the numbers that the trees read. Also return any guess that this took."""
        ensemble, encoded, guess = self.ensemble, list(columns), None
        categorical = set(ensemble.column[list(ensemble.members)].tolist())
        used = set(ensemble.used)
        for index, column in enumerate(columns):
            if index in trained and index in used:
                found = codes(column, trained[index], allows_unseen=self.library == "LightGBM")
                encoded[index] = as_category(column).holding(found)
            elif isinstance(column, Tabled) and (column.has_text or index in self.unrecorded):
                feature = column.feature
                ranks = [None if cell is None else feature.index[cell] for cell in column.cells]
                encoded[index] = column.holding(ranks)
                if index in used and ranks != list(column.cells) and (index in categorical or not feature.ordered):
                    guess = (
                        f"the model does not record how {shown(feature.name)} was coded, "
                        "so its `values` are taken as 0, 1, 2 and so on"
                    )
        return encoded, guess


@contextmanager
def reading(library: Library) -> Iterator[None]:
    """Word whatever goes wrong in taking a file apart. Its parts may be absent or of any type."""
    try:
        with np.errstate(all="ignore"):
            yield
    except InputError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        complaint = f"a part is malformed ({shown(str(error), 100)})"
        if isinstance(error, Damaged | KeyError):
            complaint = str(error) if isinstance(error, Damaged) else f"it has no {shown(error.args[0])}"
        raise InputError(
            f"this is not a whole {library} model: {complaint}; save it again with `save_model`.", "file"
        ) from None


def unsupported(what: str, cure: str = "docs/importing.md lists what can.") -> InputError:
    return InputError(f"{what} cannot be imported exactly; {cure}")
