"""What an audit found, in sentences. They state measurements and pass no judgement."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from wayin_service.report.wording import (
    Json,
    between,
    clipped,
    counted,
    decimal,
    group_name,
    level,
    percent,
    points,
    without_code,
)

_FEWEST_IN_A_PATTERN = 5


class Finding(NamedTuple):
    topic: str
    text: str


def findings(audit: Json) -> list[Finding]:
    topics = {
        "Unfinished": _unfinished,
        "Approval": _approval,
        "Recourse": _recourse,
        "Shut out": _shut_out,
        "Cost": _cost,
        "Burden": _burden,
        "Excess burden": _excess_burden,
        "Errors": _errors,
    }
    return [Finding(topic, text) for topic, sentences in topics.items() if (text := " ".join(sentences(audit)))]


def _unfinished(audit: Json) -> Iterator[str]:
    if not audit["exact"]:
        yield "Some results are not proved. Figures use the best plans found, so the true burden may be lower."
    if undecided := audit["overall"]["undecided"]:
        yield f"For {counted(undecided, 'denied applicant')}, time ran out with neither a plan nor a proof of none."


def _approval(audit: Json) -> Iterator[str]:
    overall = audit["overall"]
    everyone = counted(overall["applicants"], "applicant")
    yield f"The model approves {overall['approved']:,} of {everyone} ({percent(overall['approval_rate'])})."
    yield from _gap(audit, "approval_rate", "By group, the share approved", is_share=True)


def _recourse(audit: Json) -> Iterator[str]:
    overall = audit["overall"]
    if not (denied := overall["applicants"] - overall["approved"]):
        yield "Nobody is denied, so this table shows nothing about recourse."
        return
    found, stuck = overall["recourse"], overall["no_recourse"]
    yield (
        f"Of the {denied:,} denied, {found:,} ({percent(overall['coverage'])}) {'has' if found == 1 else 'have'} a "
        f"plan that gets them approved, and {stuck:,} {'is' if stuck == 1 else 'are'} proved to have no recourse."
    )
    if overall["undecided"]:
        yield f"Given the undecided, the true share with a plan is {between(overall['ranges']['coverage'], percent)}."
    if all(action["frozen"] for action in audit["assumptions"]["actions"]):
        yield "No feature was allowed to change."
    elif limits := _limits(audit["assumptions"]["options"]):
        yield f"Plans were limited in this audit by {' and '.join(limits)}."
    yield from _gap(audit, "coverage", "By group, the share with a plan", is_share=True)


def _limits(options: Json) -> list[str]:
    most = options["max_actions"]
    limits = {
        f"a cap of {counted(most or 0, 'action')}": most is not None,
        counted(len(options["freeze"]), "frozen feature"): options["freeze"],
        "tighter bounds": options["bounds"],
        "a margin on the score": options["margin"],
    }
    return [words for words, applies in limits.items() if applies]


def _shut_out(audit: Json) -> Iterator[str]:
    for segment in audit["segments"][:1]:
        denied = audit["overall"]["applicants"] - audit["overall"]["approved"]
        if segment["denied"] < denied and segment["no_recourse"] >= _FEWEST_IN_A_PATTERN:
            yield (
                f"One segment holds {percent(segment['share'])} of those with no recourse: "
                f"“{clipped(segment['text'], 400)}”. Of its {segment['denied']:,} denied, "
                f"{percent(segment['rate'])} have none."
            )


def _cost(audit: Json) -> Iterator[str]:
    if distribution := audit["overall"]["cost_distribution"]:
        median, high = (decimal(distribution["quantiles"][name]) for name in ("p50", "p90"))
        yield f"Among those with a plan, the median cost is {median} and the 90th percentile is {high}."
        yield from _gap(audit, "mean_cost", "By group, mean cost")


def _burden(audit: Json) -> Iterator[str]:
    yield f"On a scale from 0 (approved) to 1 (no plan), mean burden is {_with_interval(audit, 'burden')}."
    yield from _gap(audit, "burden", "By group, it")


def _excess_burden(audit: Json) -> Iterator[str]:
    if audit["overall"]["excess_burden"] is None:
        yield "It could not be measured, which is not the same as zero."
    else:
        yield (
            "Set against the same person with another protected value, applicants bear a mean extra burden of "
            f"{_with_interval(audit, 'excess_burden')}."
        )
        yield from _gap(audit, "excess_burden", "By group, it")
    if reason := audit["excess_burden_reason"]:
        yield without_code(reason)


def _errors(audit: Json) -> Iterator[str]:
    for figure, verb, outcome in (
        ("false_negative_rate", "denies", "a favourable"),
        ("false_positive_rate", "approves", "an unfavourable"),
    ):
        if (rate := audit["overall"].get(figure)) is not None:
            yield f"The model {verb} {percent(rate)} of those with {outcome} outcome."


def _with_interval(audit: Json, figure: str) -> str:
    value, ends = audit["overall"][figure], audit["overall"]["intervals"][figure]
    return f"{decimal(value)} ({level(audit)} interval {between(ends, decimal)})"


def _gap(audit: Json, figure: str, subject: str, *, is_share: bool = False) -> Iterator[str]:
    gap = audit["gaps"].get(figure)
    if not gap or gap["value"] is None:
        return
    spell, spell_gap, unit = (percent, points, " points") if is_share else (decimal, decimal, "")
    if not gap["value"]:
        yield f"{subject} {'is' if audit['exact'] else 'appears'} the same in every group where it can be measured."
        return
    low, high = (
        f"{spell(audit['groups'][name][figure])} for “{group_name(name)}”" for name in (gap["lowest"], gap["highest"])
    )
    size = f"{spell_gap(gap['value'])}{unit} ({level(audit)} interval {between(gap['interval'], spell_gap)})"
    doubt = "chance" if gap["range"][0] == gap["range"][1] else "chance or the unproved results"
    is_shown = gap["interval"] and gap["interval"][0]
    yield f"{subject} runs from {low} to {high}, a gap of {size}{'' if is_shown else f' that {doubt} could explain'}."
