"""Whether conditions hold at a point."""

from __future__ import annotations

from wayin.lowering.forms import FORMULA, OWN
from wayin.lowering.gates import ABOVE, ALL, AMONG, ANY, AT_LEAST, BROKEN, HIGH, LOW, PRESENT, Gates
from wayin.lowering.grid import COMPUTED
from wayin.lowering.problem import Tables
from wayin.native.jit import inline, kernel
from wayin.replay.point import Point
from wayin.replay.values import estimate_form, form_floor


@inline
def is_present(tables: Tables, point: Point, feature: int) -> bool:
    if tables.grid.kind[feature] == COMPUTED:
        return bool(point.value[feature] == point.value[feature])
    return not point.is_stuck[feature]


@kernel
def _compares(tables: Tables, point: Point, form: int, strict: bool) -> bool:
    forms = tables.forms
    for term in range(forms.start[form], forms.start[form + 1]):
        reads_value = forms.kind[term] == OWN or forms.kind[term] == FORMULA
        if reads_value and not is_present(tables, point, forms.feature[term]):
            return False
    value, error = estimate_form(tables, point, form)
    if abs(value) > error:
        return value > 0
    floor, is_whole = form_floor(tables, point, form)
    return floor > 0 or (floor == 0 and not (strict and is_whole))


@kernel
def evaluate(tables: Tables, gates: Gates, point: Point) -> bool:
    """Fill `point.truth`, and return that of the first root."""
    truth = point.truth
    for gate in range(len(gates.operator)):
        operator, subject = gates.operator[gate], gates.subject[gate]
        if operator == HIGH:
            holds = point.raw >= gates.cut[gate]
        elif operator == LOW:
            holds = point.raw <= gates.cut[gate]
        elif operator in (ALL, ANY):
            holds = operator == ALL
            for part in range(gates.start[gate], gates.start[gate + 1]):
                holds = holds and truth[gates.parts[part]] if operator == ALL else holds or truth[gates.parts[part]]
        elif operator in (AT_LEAST, ABOVE):
            holds = _compares(tables, point, subject, operator == ABOVE)
        elif operator == AMONG:
            holds = False
            for part in range(gates.start[gate], gates.start[gate + 1]):
                holds = holds or gates.parts[part] == point.value[subject]
        elif operator == BROKEN:
            holds = point.is_broken[subject]
        else:
            holds = is_present(tables, point, subject) == (operator == PRESENT)
        truth[gate] = holds
    return bool(truth[gates.roots[0]])
