"""Pay for loading and compiling before the first caller would."""

from __future__ import annotations

import gc
import logging
from contextlib import suppress
from typing import get_args

import wayin
from wayin.audit.burden import BurdenOptions, burden
from wayin.audit.coverage import CoverageOptions, coverage
from wayin.example import mortgage_applicants, mortgage_document
from wayin.model.options import EngineName
from wayin_service.logs import log
from wayin_service.store import Store

_NEWEST_MODELS = 8


def warm_up(store: Store) -> None:
    model, applicants = wayin.load(mortgage_document()), mortgage_applicants(6).to_dict("records")
    for engine in get_args(EngineName):
        with suppress(ModuleNotFoundError):
            model.recommend(applicants, engine=engine, plans=2).to_json()  # type: ignore[arg-type]
    coverage(model.problem, applicants, CoverageOptions()).to_json()  # type: ignore[arg-type]
    burden(model.problem, applicants, BurdenOptions()).to_json()  # type: ignore[arg-type]
    gc.collect()
    gc.freeze()  # a full collection would otherwise walk the solvers' modules in the middle of a request
    try:
        for name in dict.fromkeys(version.name for version in store.models.versions(limit=_NEWEST_MODELS)):
            store.models.get(name)
    except wayin.WayinError as error:
        log("models not preloaded", logging.WARNING, error)
