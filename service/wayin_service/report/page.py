"""An audit's JSON as a page."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from wayin_service.report import charts, wording
from wayin_service.report.findings import Finding, findings
from wayin_service.report.wording import Json

if TYPE_CHECKING:
    import jinja2

_MOST_DRAWN = 16  # as many as fit a printed page


def render_audit(audit_json: Json) -> str:
    """Return the report on an audit's result. The same result always gives the same page."""
    return _render(audit_json, findings(audit_json))


def render_training(training_json: Json) -> str:
    """Return the report on a training's held-out rows. The training's notes, such as a doubt of its label, join it."""
    held_out = training_json["held_out"]
    noted = [Finding("Training", wording.without_code(note)) for note in training_json["notes"]]
    return _render(held_out, [*findings(held_out), *noted])


def _render(audit_json: Json, found: list[Finding]) -> str:
    drawn = chosen_groups(audit_json, _MOST_DRAWN)
    return _template().render(
        audit=audit_json,
        findings=found,
        drawn=drawn,
        parts=[audit_json["overall"], *drawn.values()],
        by_column={name: chosen_groups(each, _MOST_DRAWN) for name, each in audit_json["by_column"].items()},
    )


def chosen_groups(breakdown: Json, most: int) -> dict[str, Json]:
    """Keep, in their order, the groups at the ends of the main gaps and then the largest."""
    groups, gaps = breakdown["groups"], breakdown["gaps"]
    figures = ("approval_rate", "coverage", "mean_cost", "burden", "excess_burden")
    named = {gaps[figure][end] for figure in figures if figure in gaps for end in ("lowest", "highest")}
    kept = set(sorted(groups, key=lambda name: (name not in named, -groups[name]["applicants"]))[:most])
    return {name: group for name, group in groups.items() if name in kept}


@cache
def _template() -> jinja2.Template:
    import jinja2  # every command words its results with this package, and few write a report

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: wording.visible(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"say": wording, "charts": charts}
    return environment.get_template("audit.html")
