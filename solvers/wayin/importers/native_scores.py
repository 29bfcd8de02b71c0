"""A program that scores rows with XGBoost's or LightGBM's C library. `isolated.py` runs it.

It imports only the standard library, so it starts in milliseconds. Standard input holds the model file and then
the rows, and standard output gets one raw score for each.
"""

from __future__ import annotations

import ctypes
import json
import os
import sys
from ctypes import byref, c_float, c_int64, c_uint64, c_void_p

UNUSABLE = 3
"""The exit status when the library cannot be loaded at all."""


def _xgboost(library: ctypes.CDLL, model: bytes, cells: bytes, rows: int, width: int, rounds: int) -> bytes:
    booster, matrix, shape, dimensions, scores = c_void_p(), c_void_p(), c_void_p(), c_uint64(), c_void_p()
    options = {"type": 1, "training": False, "iteration_begin": 0, "iteration_end": rounds, "strict_shape": False}
    if (
        library.XGBoosterCreate(None, c_uint64(0), byref(booster))
        or library.XGBoosterLoadModelFromBuffer(booster, model, c_uint64(len(model)))
        or library.XGDMatrixCreateFromMat(cells, c_uint64(rows), c_uint64(width), c_float(float("nan")), byref(matrix))
        or library.XGBoosterPredictFromDMatrix(
            booster, matrix, json.dumps(options).encode(), byref(shape), byref(dimensions), byref(scores)
        )
    ):
        sys.exit(1)
    return ctypes.string_at(scores, 4 * rows)


def _lightgbm(library: ctypes.CDLL, model: bytes, cells: bytes, rows: int, width: int, rounds: int) -> bytes:
    booster, scores = c_void_p(), (ctypes.c_double * rows)()
    float64 = row_major = raw_score = 1
    if library.LGBM_BoosterLoadModelFromString(model, byref(ctypes.c_int()), byref(booster)):
        sys.exit(1)
    if library.LGBM_BoosterPredictForMat(
        booster, cells, float64, rows, width, row_major, raw_score, 0, rounds, b"", byref(c_int64()), scores
    ):
        sys.exit(1)
    return bytes(scores)


def _main() -> None:
    name, path, *numbers = sys.argv[1:]
    size, rows, width, rounds, memory, seconds = map(int, numbers)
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
        model, cells = sys.stdin.buffer.read(size), sys.stdin.buffer.read()
        output.write((_xgboost if name == "XGBoost" else _lightgbm)(library, model, cells, rows, width, rounds))


if __name__ == "__main__":
    _main()
