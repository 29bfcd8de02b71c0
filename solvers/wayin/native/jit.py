"""Decorators for compiled code."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

_INNER = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


@cache
def _cache_folder(package: Path) -> str:
    """Name the cache after all that can be compiled in, since Numba notices an edit only in a function's own file."""
    folders = {package, *(Path(__file__).parents[1] / name for name in ("native", "lowering", "replay"))}
    sources = (path.read_bytes() for folder in sorted(folders) for path in sorted(folder.glob("*.py")))
    digest = hashlib.sha256(b"".join(source for source in sources if re.search(rb"numba|\.jit |\(Struct\)", source)))
    digest.update(bytes([bool(numba.config.BOUNDSCHECK)]))
    return str(Path(os.environ.get("WAYIN_CACHE_DIR") or platformdirs.user_cache_dir("wayin"), digest.hexdigest()[:16]))


def entry(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is compiled once for each installation."""
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _cache_folder(Path(function.__code__.co_filename).parent)
    try:
        return cast(Function, numba.njit(function, cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True))
    finally:
        numba.config.CACHE_DIR = usual


def kernel(function: Function) -> Function:
    """Compile a function that only compiled code calls. It cannot allocate, so it counts no references."""
    return cast(Function, numba.njit(function, _nrt=False, **_INNER))


def inline(function: Function) -> Function:
    """Compile a small kernel into its callers."""
    return cast(Function, numba.njit(function, _nrt=False, forceinline=True, **_INNER))


def summing(function: Function) -> Function:
    """Compile a kernel whose sums may be taken in any order, so that they vectorise. For bounds, never for replay."""
    return cast(Function, numba.njit(function, _nrt=False, fastmath={"reassoc", "contract", "nsz"}, **_INNER))


def rare(function: Function) -> Function:
    """Compile a kernel that may allocate, or step back into Python with `numba.objmode`."""
    return cast(Function, numba.njit(function, **_INNER))
