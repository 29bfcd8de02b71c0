"""A document, lowered once. Applicants are the parameters of the result."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

from numpy.typing import ArrayLike

from wayin.lowering.adjusted import lower_adjusted
from wayin.lowering.classifiers import lower_classifier, pack_network
from wayin.lowering.forms import Form, Forms, pack_forms
from wayin.lowering.formulas import Formulas, pack_formulas
from wayin.lowering.gates import Both, Broken, Gates, Test, compare_form, pack_gates, with_cuts
from wayin.lowering.grid import Grid, lower_grid
from wayin.lowering.scorer import Scorer
from wayin.model.applicants import ApplicantReader, Applicants, Rows
from wayin.model.classifiers import Adjusted
from wayin.model.conditions import AllOf, Compare, Quantity, formula_inputs, leaves, size
from wayin.model.document import Document
from wayin.model.expressions import Clause, read_formula, read_policy, read_rule
from wayin.model.features import Number
from wayin.native.struct import Struct

Made = TypeVar("Made")


class Tables(Struct):
    grid: Grid
    forms: Forms
    formulas: Formulas
    scorer: Scorer
    decision: Gates  # roots: the policy, then each rule as the applicant stands (true for a rule with `change`)


@dataclass(frozen=True, eq=False)
class Problem:
    document: Document
    tables: Tables
    policy: tuple[Clause, ...]
    rules: tuple[Clause, ...]
    rule_tests: tuple[Test, ...]  # what each rule asks of a plan
    form_of: Mapping[Compare, int]
    reader: ApplicantReader
    _derived: dict[object, Any] = field(default_factory=dict)
    _idle: dict[object, list[Any]] = field(default_factory=dict)

    @cached_property
    def most_gates(self) -> int:
        """Room for any goal: the policy at three scores, the rules with their ways out, and a few cuts."""
        clauses = sum(3 * size(clause.condition) + 4 for clause in self.policy + self.rules)
        return clauses + 2 * len(self.tables.grid.varying) + 8

    def read(self, applicants: Applicants) -> Rows:
        return self.reader.read(applicants)

    def reads(self, feature: int) -> bool:
        """Whether any cause, the classifier or a condition reads a category."""
        tables = self.tables
        causes = (operand for form in tables.grid.effect if form >= 0 for operand, _ in tables.forms.exact[form].terms)
        free = tables.scorer.members.pinned[0] != tables.scorer.members.pinned[0]
        return (
            feature in tables.scorer.inputs.feature[free]
            or feature in tables.scorer.members.group_features
            or any(operand.feature == feature for operand in causes)
            or any(feature in clause.features for clause in self.policy + self.rules)
        )

    def with_layers(self, layers: Sequence[tuple[ArrayLike, ArrayLike]]) -> Problem:
        """Return this `mlp` problem with other weights of the same shape, cheaply. `document` keeps the old ones."""
        scorer = replace(self.tables.scorer, network=pack_network(layers))
        return replace(self, tables=replace(self.tables, scorer=scorer), _derived={})

    def derived(self, make: Callable[[Problem], Made]) -> Made:
        """Return `make(self)`, computed once. Threads share it, so it must not change."""
        if make not in self._derived:
            self._derived[make] = make(self)
        return cast(Made, self._derived[make])

    def borrow(self, make: Callable[[Problem], Made]) -> Loan[Made]:
        """Lend the caller alone a workspace from `make`, which must serve any weights of the same shape."""
        return Loan(self._idle.setdefault(make, []), make, self)

    def __reduce__(self) -> tuple[Any, ...]:
        return lower, (self.document,)


class Loan(Generic[Made]):
    __slots__ = ("_idle", "_item")

    def __init__(self, idle: list[Made], make: Callable[[Problem], Made], problem: Problem) -> None:
        self._idle = idle
        try:
            self._item = idle.pop()
        except IndexError:
            self._item = make(problem)

    def __enter__(self) -> Made:
        return self._item

    def __exit__(self, *_: object) -> None:
        self._idle.append(self._item)


def lower(document: Document) -> Problem:
    """Check a document's names and expressions, and lower it."""
    formulas = {
        position: read_formula(document, feature.formula, f"features.{feature.name}.formula")
        for position, feature in enumerate(document.features)
        if isinstance(feature, Number) and feature.formula is not None
    }
    forms: list[Form] = []
    grid = lower_grid(document, formulas, forms)
    if isinstance(document.classifier, Adjusted):
        scorer = lower_adjusted(document, document.classifier)
    else:
        scorer = lower_classifier(document, document.classifier)
    policy = read_policy(document)
    rules = tuple(read_rule(document, text, f"rules[{index}]") for index, text in enumerate(document.rules))

    compares = [leaf for clause in policy + rules for leaf in leaves(clause.condition) if isinstance(leaf, Compare)]
    rule_tests, now = [], [with_cuts(AllOf(tuple(clause.condition for clause in policy)), scorer.scale)]
    for index, rule in enumerate(rules):
        holds = with_cuts(rule.condition, scorer.scale)
        now.append(Both(True, ()) if rule.has_change else holds)
        inputs = {f for read in rule.features for f in (formula_inputs(formulas[read]) if read in formulas else {read})}
        still = [_has_not_moved(f, sign) for f in sorted(inputs) if grid.varies[f] for sign in (1, -1)]
        compares += still
        rule_tests.append(holds if rule.has_change else Both(False, (holds, Both(True, (Broken(index), *still)))))
    form_of = {compare: len(forms) + index for index, compare in enumerate(dict.fromkeys(compares))}
    forms += (compare_form(compare, grid) for compare in form_of)

    decision = pack_gates(now, form_of)
    tables = Tables(
        grid=grid, forms=pack_forms(forms), formulas=pack_formulas(formulas), scorer=scorer, decision=decision
    )
    return Problem(document, tables, policy, rules, tuple(rule_tests), form_of, ApplicantReader(document.features))


def _has_not_moved(feature: int, sign: int) -> Compare:
    return Compare(((Quantity(feature, True), Fraction(sign)),), Fraction(0), False)
