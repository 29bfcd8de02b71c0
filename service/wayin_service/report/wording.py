"""How figures and users' text are written for people, on the page and in a terminal."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

Json = dict[str, Any]
Spell = Callable[[float | None], str]

NOTHING = "–"

# Control codes, marks that reorder the text around them, and halves of a character.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    """Spell out the characters that would act on a terminal or a page instead of being read."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def clipped(text: str, width: int = 100) -> str:
    """Shorten from the middle, since long names often differ only at the end."""
    return text if len(text) <= width else f"{text[: width // 2]}…{text[1 - width // 2 :]}"


def without_code(note: str) -> str:
    """Turn the names of fields in the library's notes into words, for readers who never see the JSON."""
    return re.sub(r"(?<= )`([a-z_]+)`(?=[ .,])", lambda match: match[1].replace("_", " "), note)


def group_name(name: str) -> str:
    return "(not recorded)" if name == "null" else clipped(name)


def count(value: float | None) -> str:
    return NOTHING if value is None else f"{value:,.0f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float | None) -> str:
    """Only everyone is 100% and only nobody is 0%: rounding must not hide the few who are shut out."""
    if share is None:
        return NOTHING
    return "<0.1%" if 1e-12 < share < 0.001 else ">99.9%" if 0.999 < share < 1 - 1e-12 else f"{share:.1%}"


def points(gap: float | None) -> str:
    return percent(gap).removesuffix("%")


def decimal(value: float | None) -> str:
    """Three decimals, or as many more as show two digits, for costs can be very small."""
    if value is None:
        return NOTHING
    if abs(value) < 1e-12:
        return "0.000"
    places = max(3, 1 - math.floor(math.log10(abs(value))))
    return f"{value:,.{places}f}" if places <= 6 else f"{value:.1e}"


def as_written(value: float) -> str:
    return f"{value:,}".removesuffix(".0")


def between(ends: Sequence[float | None] | None, spell: Spell) -> str:
    if ends is None:
        return NOTHING
    low, high = ends
    if high is None:
        return "unbounded" if low is None else f"{spell(low)} or more"
    return f"{spell(high)} or less" if low is None else f"{spell(low)} to {spell(high)}"


def level(audit: Json) -> str:
    return f"{audit['confidence'] * 100:g}%"
