"""The bins of a points table, as people and scorecard tools write them."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from wayin.tables.column import folded

MISSING = frozenset(("missing", "na", "n/a", "nan", "null", "none", "blank", "<missing>", "<na>", "missing value"))
OTHER = frozenset(("other", "others", "all other", "all others", "else", "otherwise", "default", "rest"))
SPECIAL = frozenset(("special", "special value", "special values"))


class End(NamedTuple):
    number: str | None
    """As written, or None for no limit."""
    is_closed: bool | None
    """None for an end of a range such as 25-35, which does not say."""


_OPEN = End(None, False)
_NUMBER = r"[-+]?[$€£]? ?-?(?:\d(?:[\d.,' ]*\d)?|\.\d+)(?:e[-+]?\d+)?(?: ?[$€£])?|[-+]?(?:inf|infinity|∞)|low|high"
_LOW, _HIGH = rf"(?P<low>{_NUMBER})", rf"(?P<high>{_NUMBER})"
_NAME = r"(?:[^\W\d][^<>=]*?)"
_SPELLINGS = (("≤", "<="), ("≥", ">="), ("=<", "<="), ("=>", ">="), ("−", "-"), ("–", "-"), ("—", "-"))
_FORMS: tuple[tuple[str, bool | None, bool | None], ...] = (  # a pattern, and whether each end is closed
    (rf"{_LOW} ?(?:-|to|\.\.\.?) ?(?:<|under |less than ) ?{_HIGH}", True, False),
    (rf"(?:>|over ) ?{_LOW} ?(?:-|to|and <=|, ?<=) ?{_HIGH}", False, True),
    (rf">= ?{_LOW} ?(?:and|&|,) ?< ?{_HIGH}", True, False),
    (rf"(?:from |between )?{_LOW} ?(?:-|to|and|\.\.\.?) ?{_HIGH}", None, None),
    (rf"{_LOW} ?<= ?{_NAME} ?< ?{_HIGH}", True, False),
    (rf"{_LOW} ?< ?{_NAME} ?<= ?{_HIGH}", False, True),
    (rf"{_LOW} ?<= ?{_NAME} ?<= ?{_HIGH}", True, True),
    (rf"{_LOW} ?< ?{_NAME} ?< ?{_HIGH}", False, False),
    (rf"(?:{_NAME}?<=|up to|at most) ?{_HIGH}", None, True),
    (rf"{_HIGH} (?:or|and) (?:less|fewer|under|below|lower|younger)", None, True),
    (rf"(?:{_NAME}?<|under|below|less than|fewer than) ?{_HIGH}", None, False),
    (rf"(?:{_NAME}?>=|at least|from) ?{_LOW}", True, None),
    (rf"{_LOW}(?: ?\+| (?:or|and) (?:more|over|above|up|higher|older)| ?<= ?{_NAME})", True, None),
    (rf"(?:{_NAME}?>|over|above|more than|greater than) ?{_LOW}", False, None),
    (rf"{_LOW} ?< ?{_NAME}", False, None),
)
_LONGEST = 200  # a range is short, and the patterns above are not linear in time


def end(text: str | None, is_closed: bool | None) -> End:
    is_endless = not text or re.fullmatch(r"[-+]?(inf|infinity|∞)|low|high", folded(text))
    return _OPEN if is_endless else End(text, is_closed)


def read_range(label: str) -> tuple[End, End] | None:
    """Read a range such as [25, 35), 25-34, <25, 60+ or a single number."""
    text = folded(label)
    for written, plain in _SPELLINGS:
        text = text.replace(written, plain)
    if len(text) > _LONGEST:
        return None
    if found := re.fullmatch(r"([\[(\]])(.*)([\])\[])", text):
        opening, inside, closing = found.groups()
        ends = next((parts for mark in (";", ", ", ",") if len(parts := inside.split(mark)) == 2), None)
        if ends is None or not all(re.fullmatch(f"({_NUMBER})?", part.strip()) for part in ends):
            return None
        return end(ends[0].strip(), opening == "["), end(ends[1].strip(), closing == "]")
    if found := re.fullmatch(rf"(?:= ?)?{_LOW}", text):
        return end(found["low"], True), end(found["low"], True)
    for pattern, low_is_closed, high_is_closed in _FORMS:
        if found := re.fullmatch(pattern, text):
            return end(found.groupdict().get("low"), low_is_closed), end(found.groupdict().get("high"), high_is_closed)
    return None


def number_parts(label: str) -> list[str]:
    """Split a bin that takes in missing or special values beside its range, as in `[-inf,26)%,%missing`."""
    parts = re.split(r"%,%|(?:,|;| or| and) (?=missing$)|(?<=^missing)(?:,|;| or| and) ", folded(label))
    return [part.strip() for part in parts]


def category_parts(label: str, known: Collection[str]) -> list[str]:
    """Split a bin into its values. `known` holds the declared ones, folded, which may have commas of their own."""
    if folded(label) in known:
        return [label.strip()]
    start, stop = label.find("["), label.partition("\nCategories (")[0].partition("\nLength: ")[0].rfind("]")
    if 0 <= start < stop and "%,%" not in label:  # a list or array as Python prints it, which optbinning relies on
        inside = label[start + 1 : stop]
        if all(folded(part) in known for part in inside.split(",")):
            return [part.strip() for part in inside.split(",")]
        items = re.findall(r"""np\.\w{1,12}\(|'([^']*)'|"([^"]*)"|([^\s,'"()]+)""", inside)
        return ["".join(item) for item in items if any(item)]
    mark = next((mark for mark in ("%,%", "|", ";", ",", " or ", "/") if mark in label), "\0")
    return [label.strip()] if folded(label) in MISSING else [part.strip() for part in label.split(mark)]
