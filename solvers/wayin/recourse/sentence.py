"""A plan in plain words, with what to do apart from what follows."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal

from wayin.model.features import Category, Feature, Value, spelt

Move = tuple[Feature, Value, Value]

_CURRENCIES = ("$", "€", "£", "¥", "₹")


def sentence(actions: Sequence[Move], effects: Sequence[Move]) -> str:
    """For example: "Lower the credit amount from 6,000 to 3,599. The duration then falls from 24 to 18." """
    steps = [_action(*move) for move in actions]
    results = [_effect(*move, "" if index else "then ") for index, move in enumerate(effects)]
    return " ".join(f"{text[0].upper()}{text[1:]}." for text in map(_listed, (steps, results)) if text)


def called(feature: Feature) -> str:
    label = feature.label or feature.name.replace("_", " ")
    return label if label.lower().startswith(("the ", "your ")) else f"the {label}"


def worded(feature: Feature, value: Value, *, with_unit: bool = True) -> str:
    """Write a value for a person: in full if it can be acted on, and a formula's to four significant digits."""
    if value is None:
        return "missing"
    if isinstance(feature, Category):
        text = spelt(value).replace("_", " ")
    else:
        is_rounded = feature.formula is not None and abs(float(value)) < 1000
        text = f"{Decimal(f'{value:.4g}' if is_rounded else repr(round(value, 2) if feature.formula else value)):,f}"  # type: ignore[arg-type]
    unit = feature.unit
    if unit is None:
        return text
    if unit.endswith(_CURRENCIES):
        return f"-{unit}{text[1:]}" if text.startswith("-") else f"{unit}{text}"
    return f"{text}%" if unit == "%" else f"{text} {unit}" if with_unit else text


def _span(feature: Feature, before: Value, after: Value) -> str:
    return f"from {worded(feature, before, with_unit=False)} to {worded(feature, after)}"


def _action(feature: Feature, before: Value, after: Value) -> str:
    if before == after:
        return f"keep {called(feature)} at {worded(feature, before)}"
    verb = "change" if isinstance(feature, Category) else "raise" if after > before else "lower"  # type: ignore[operator]
    return f"{verb} {called(feature)} {_span(feature, before, after)}"


def _effect(feature: Feature, before: Value, after: Value, then: str) -> str:
    if before is None:
        return f"{called(feature)} {then}becomes {worded(feature, after)}"
    verb = "rises" if after > before else "falls"  # type: ignore[operator]
    return f"{called(feature)} {then}{verb} {_span(feature, before, after)}"


def _listed(parts: Sequence[str]) -> str:
    return " and ".join(parts) if len(parts) < 3 else f"{', '.join(parts[:-1])}, and {parts[-1]}"
