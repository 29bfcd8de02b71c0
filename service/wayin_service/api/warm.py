"""Pay for loading and compiling before the first caller would."""

from __future__ import annotations

import gc
import logging
from contextlib import suppress
from typing import Any, get_args

import wayin
from wayin.audit.burden import BurdenOptions, burden
from wayin.audit.coverage import CoverageOptions, coverage
from wayin.example import mortgage_document
from wayin.model.options import EngineName
from wayin_service.api import examples
from wayin_service.logs import log
from wayin_service.store import Store

_NEWEST_MODELS = 8


def warm_solvers() -> None:
    model = wayin.load(mortgage_document())
    applicants: Any = examples.APPLICANTS["applicants"]
    for engine in get_args(EngineName):
        with suppress(ModuleNotFoundError):
            model.recommend(applicants, engine=engine, plans=2).to_json()
    coverage(model.problem, applicants, CoverageOptions.parse({})).to_json()
    burden(model.problem, applicants, BurdenOptions.parse({})).to_json()


def warm_up(store: Store) -> None:
    warm_solvers()
    gc.collect()
    gc.freeze()  # a full collection would otherwise walk the solvers' modules in the middle of a request
    try:
        for name in dict.fromkeys(version.name for version in store.models.versions(limit=_NEWEST_MODELS)):
            store.models.get(name)
    except wayin.WayinError as error:
        log("models not preloaded", logging.WARNING, error)
