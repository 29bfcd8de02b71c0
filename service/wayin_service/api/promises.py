"""Answers that can be checked: a plan from anywhere, and a proof for an outside checker."""

from __future__ import annotations

from typing import Any

from fastapi import Request, Response

from wayin.model.options import Options
from wayin.recourse.certify import certify
from wayin.recourse.check import CheckOptions, check_plans
from wayin_service.api import answers, examples
from wayin_service.api.calls import MODEL, body_of, check_count, read_call
from wayin_service.api.routing import needs, new_router

router = new_router("promises")


class PlansToCheck(CheckOptions):
    plans: list[Any]
    """One for each applicant, or any number for a single applicant.

    Each is {feature: new value}, a list of {feature, to}, or a plan from `/recommendations`.
    """


@router.post(f"{MODEL}/checks", response_model=answers.Checks)
@needs("app", body=body_of("ChecksBody", PlansToCheck), example=examples.PLANS)
async def checks(request: Request) -> Response:
    """Whether each plan is allowed and approved, and how far its cost is above the cheapest."""
    call = await read_call(request, PlansToCheck)
    options = call.options
    check_count(call.service.settings, len(options.plans), "plans")
    return await call.answer(
        lambda control: check_plans(call.problem, call.applicants, options.plans, options, control).to_json()
    )


@router.post(f"{MODEL}/proofs", response_model=answers.Proof)
@needs("auditor", body=body_of("ProofsBody", Options), example=examples.TO_PROVE)
async def proofs(request: Request) -> Response:
    """One denied applicant's answer, with a formula and its refutation. The formula encodes the model's weights."""
    call = await read_call(request, Options)
    return await call.answer(lambda control: certify(call.problem, call.applicants, call.options, control).to_json())
