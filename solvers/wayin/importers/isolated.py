"""Scores from a model file's own library, computed in a process that may die.

Both libraries trust their files: a wrong index or byte count crashes them, and a cycle hangs them. So an
uploaded file never reaches them in the caller's process.
"""

from __future__ import annotations

import importlib.util
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wayin.errors import InputError
from wayin.importers import native_scores
from wayin.importers.booster import Booster, Library
from wayin.importers.columns import Column, Floats

_FILES = {"XGBoost": ("libxgboost", "xgboost"), "LightGBM": ("lib_lightgbm",)}
_BATCH_CELLS = 2**24
_LOADER_SETTINGS = ("PATH", "SYSTEMROOT", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")


def find_library(library: Library) -> Path | None:
    """Find the C library where wheels and conda put it, without importing its slow Python package."""
    spec = importlib.util.find_spec(library.lower())
    if spec is None or spec.origin is None:
        return None
    package, prefix = Path(spec.origin).parent, Path(sys.base_prefix)
    folders = (package, package / "lib", package / "bin", prefix / "lib", prefix / "Library" / "bin")
    names = [stem + suffix for stem in _FILES[library] for suffix in (".so", ".dylib", ".dll")]
    return next((folder / name for folder in folders for name in names if (folder / name).is_file()), None)


def library_scores(booster: Booster, columns: Sequence[Column], rows: Floats) -> Floats | None:
    """Return the library's scores, or None if no release that can read the file is at hand."""
    if (path := find_library(booster.library)) is None:
        return None
    kind = np.float32 if booster.library == "XGBoost" else np.float64
    scores, step = [], _BATCH_CELLS // len(columns)
    for batch in (rows[start : start + step] for start in range(0, len(rows), step)):
        cells = np.zeros((len(batch), len(columns)), kind)
        for index in booster.ensemble.used:
            cells[:, index] = columns[index].read(batch)
        if booster.library == "XGBoost" and (blank := booster.ensemble.blank):  # only its wrapper reads `missing` back
            cells[(cells >= blank[0]) & (cells <= blank[1])] = np.nan
        if (output := _run(booster, path, cells.tobytes(), len(batch))) is None:
            return None
        scores.append(np.frombuffer(output, kind).astype(np.float64))
    return np.concatenate(scores) / booster.ensemble.divisor


def _run(booster: Booster, path: Path, cells: bytes, rows: int) -> bytes | None:
    size = len(booster.content)
    memory = 2**30 + 40 * size + 8 * len(cells)
    seconds = 20 + size // 10**6 + rows * len(booster.ensemble.sizes) // 10**6
    numbers = (
        size,
        rows,
        booster.ensemble.width,
        booster.rounds,
        memory,
        seconds,
        *booster.readers[0],
        *booster.readers[1],
    )
    command = [sys.executable, "-I", "-S", native_scores.__file__, booster.library, str(path), *map(str, numbers)]
    settings = {key: os.environ[key] for key in _LOADER_SETTINGS if key in os.environ} | {"OMP_NUM_THREADS": "1"}
    try:
        return subprocess.run(
            command,
            input=booster.content + cells,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=settings,
            timeout=4 * seconds,
            check=True,
        ).stdout
    except subprocess.SubprocessError as error:
        if isinstance(error, subprocess.CalledProcessError) and error.returncode == native_scores.UNUSABLE:
            return None
        raise InputError(
            f"{booster.library} itself cannot score with this file, so it is damaged or newer than the installed "
            f"{booster.library}; save it again with `save_model`, or upgrade.",
            "file",
        ) from None
