"""What an audit may be asked."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from wayin.audit.twins import WeighOptions
from wayin.model.document import Document
from wayin.model.schema import Name, Real

MOST_COLUMNS = 8
MOST_GROUPS = 2_000


class AuditOptions(WeighOptions):
    by: Name | Annotated[tuple[Name, ...], Field(max_length=MOST_COLUMNS)] | None = None
    """The column that defines groups, or several to intersect. The first protected feature by default."""
    label: Name | None = None
    """The column of true outcomes. A blank is an outcome that nobody knows."""
    favourable: Literal[0, 1] = 1
    """The label of those who should be approved: 0 for a column such as `defaulted`."""
    confidence: Annotated[Real, Field(ge=0.5, le=0.9999)] = 0.95
    """The level of every interval."""
    reference: str | None = None
    """The group that ρ_eco and ρ_cf set the others against; the largest by default."""
    keep: tuple[Name, ...] = Field((), max_length=MOST_COLUMNS)
    """Columns to copy into the per-row results, such as an application's id."""

    def group_columns(self, document: Document) -> tuple[str, ...]:
        if self.by is None:
            return tuple(feature.name for feature in document.protected[:1])
        return (self.by,) if isinstance(self.by, str) else self.by
