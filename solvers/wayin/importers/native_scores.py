"""A program that scores rows with XGBoost's or LightGBM's C library. `isolated.py` runs it.

It imports only the standard library, so it starts in milliseconds. Standard input holds the model file and then
the rows, and standard output gets one raw score for each.
"""

from __future__ import annotations

import ctypes
import json
import os
import sys
from ctypes import byref, c_int, c_int64, c_uint64, c_void_p

UNUSABLE = 3
"""The exit status when the library cannot be loaded, or is of a release that would misread the file."""


def _xgboost(library: ctypes.CDLL, model: bytes, cells: bytes, rows: int, width: int, rounds: int) -> bytes:
    """Predict in place, as the wrappers do."""
    booster, shape, dimensions, scores = c_void_p(), c_void_p(), c_void_p(), c_void_p()
    array = {
        "data": [ctypes.cast(ctypes.c_char_p(cells), c_void_p).value, True],
        "shape": [rows, width],
        "typestr": "<f4",
        "version": 3,
    }
    options = {"type": 1, "training": False, "iteration_begin": 0, "iteration_end": rounds, "strict_shape": False}
    texts = (json.dumps(each).encode() for each in (array, options | {"missing": float("nan"), "cache_id": 0}))
    if (
        library.XGBoosterCreate(None, c_uint64(0), byref(booster))
        or library.XGBoosterLoadModelFromBuffer(booster, model, c_uint64(len(model)))
        or library.XGBoosterPredictFromDense(booster, *texts, None, byref(shape), byref(dimensions), byref(scores))
    ):
        sys.exit(1)
    return ctypes.string_at(scores, 4 * rows)


def _lightgbm(library: ctypes.CDLL, model: bytes, cells: bytes, rows: int, width: int, rounds: int) -> bytes:
    booster, scores = c_void_p(), (ctypes.c_double * rows)()
    float64 = row_major = raw_score = 1
    if library.LGBM_BoosterLoadModelFromString(model, byref(c_int()), byref(booster)):
        sys.exit(1)
    if library.LGBM_BoosterPredictForMat(
        booster, cells, float64, rows, width, row_major, raw_score, 0, rounds, b"", byref(c_int64()), scores
    ):
        sys.exit(1)
    return bytes(scores)


def _main() -> None:
    name, path, *numbers = sys.argv[1:]
    size, rows, width, rounds, memory, seconds, *readers = map(int, numbers)
    if sys.platform == "linux":
        import resource

        for kind, most in ((resource.RLIMIT_DATA, memory), (resource.RLIMIT_CPU, seconds), (resource.RLIMIT_CORE, 0)):
            allowed = resource.getrlimit(kind)[1]
            resource.setrlimit(kind, (most if allowed == resource.RLIM_INFINITY else min(most, allowed),) * 2)
    with os.fdopen(os.dup(1), "wb") as output:
        os.dup2(2, 1)  # the libraries print warnings to standard output
        try:
            library = ctypes.CDLL(path)
        except OSError:
            sys.exit(UNUSABLE)
        if name == "XGBoost":
            library.XGBoostVersion(*map(byref, release := [c_int(), c_int(), c_int()]))
            if not readers[:3] <= [part.value for part in release] < readers[3:]:
                sys.exit(UNUSABLE)
        model, cells = sys.stdin.buffer.read(size), sys.stdin.buffer.read()
        output.write((_xgboost if name == "XGBoost" else _lightgbm)(library, model, cells, rows, width, rounds))


if __name__ == "__main__":
    _main()
