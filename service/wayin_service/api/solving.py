"""Questions about applicants, put to one model."""

from __future__ import annotations

from typing import Any

from fastapi import Request, Response

from wayin.audit.burden import BurdenOptions, burden
from wayin.audit.coverage import CoverageOptions, coverage
from wayin.model.options import Options
from wayin.recourse.recommend import RecommendOptions, recommend
from wayin.recourse.results import Recommendations
from wayin.recourse.solve import STATUSES
from wayin.recourse.spread import Control
from wayin_service import metrics
from wayin_service.api import answers, examples
from wayin_service.api.bodies import json_response
from wayin_service.api.calls import MODEL, Call, body_of, read_call
from wayin_service.api.references import record, references_of
from wayin_service.api.routing import needs, new_router

router = new_router("solving")

_FEW_APPLICANTS = 2
_SMALL_MODEL_BYTES = 2**20
_BRIEF_SECONDS = 0.001
_PLAIN_OPTIONS = {*Options.model_fields, "plans"}
_COUNTERS = {status: metrics.RECOMMENDATIONS.labels(status) for status in STATUSES}


@router.post(f"{MODEL}/recommendations", response_model=answers.Recommendations)
@needs("app", body=body_of("RecommendationsBody", RecommendOptions), example=examples.APPLICANTS)
async def recommendations(request: Request) -> Response:
    """Each denied applicant's cheapest plan, or a proof that there is none.

    An applicant who has a `reference` is recorded with their answer. Nothing else is kept.
    """
    call = await read_call(request, RecommendOptions)
    references = references_of(call)
    if not references and (results := _at_once(call)) is not None:
        return json_response(_counted(results))

    def work(control: Control) -> dict[str, Any]:
        answer = _counted(recommend(call.problem, call.applicants, call.options, control))
        if references:
            record(call, references, answer["results"])
        return answer

    return await call.answer(work)


@router.post(f"{MODEL}/decisions", response_model=answers.Decisions)
@needs("app", body=body_of("DecisionsBody", Options), example=examples.APPLICANTS)
async def decisions(request: Request) -> Response:
    """Each applicant's score and decision, with no solving. Solving options are accepted and have no effect."""
    call = await read_call(request, Options)

    def work(_: Control | None = None) -> dict[str, Any]:
        return {"model_id": call.version.id, "results": call.loaded.model.decide(call.applicants).to_json()}

    return json_response(work()) if _is_tiny(call) else await call.answer(work)


@router.post(f"{MODEL}/coverage", response_model=answers.Coverage, name="coverage")
@needs("auditor", body=body_of("CoverageBody", CoverageOptions), example=examples.APPLICANTS)
async def measure_coverage(request: Request) -> Response:
    """The share of denied applicants who have any plan, overall and by group."""
    call = await read_call(request, CoverageOptions)
    return await call.answer(lambda control: coverage(call.problem, call.applicants, call.options, control).to_json())


@router.post(f"{MODEL}/burden", response_model=answers.Burden, name="burden")
@needs("auditor", body=body_of("BurdenBody", BurdenOptions), example=examples.APPLICANTS)
async def measure_burden(request: Request) -> Response:
    """How hard approval is for each applicant, and how much harder than for their twin in another group."""
    call = await read_call(request, BurdenOptions)
    return await call.answer(lambda control: burden(call.problem, call.applicants, call.options, control).to_json())


def _is_tiny(call: Call[Any]) -> bool:
    """Whether the call is less work than handing it to a thread would be."""
    return len(call.applicants) <= _FEW_APPLICANTS and call.loaded.size <= _SMALL_MODEL_BYTES and call.service.is_warm


def _at_once(call: Call[RecommendOptions]) -> Recommendations | None:
    """Try a tiny call on the event loop, briefly. A proved answer does not depend on the time limit, so it stands."""
    options = call.options
    if not _is_tiny(call) or options.engine not in ("auto", "search") or options.model_fields_set - _PLAIN_OPTIONS:
        return None
    results = recommend(call.problem, call.applicants, _brief(options) if options.model_fields_set else _BRIEF)
    return results if results.exact else None


def _brief(options: RecommendOptions) -> RecommendOptions:
    return options.model_copy(update={"engine": "search", "time_limit": min(options.time_limit, _BRIEF_SECONDS)})


_BRIEF = _brief(RecommendOptions.parse({}))


def _counted(results: Recommendations) -> dict[str, Any]:
    answer = results.to_json()
    for result in answer["results"]:
        _COUNTERS[result["status"]].inc()
    return answer
