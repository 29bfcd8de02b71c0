"""Decorators for compiled code."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from wayin.native.cache import compiled_once

Function = TypeVar("Function", bound=Callable[..., Any])


class _LinkOnly(JITCodeLibrary):  # type: ignore[misc]
    """Holds a kernel for its callers to link in, with no machine code of its own.

    Numba would optimise and assemble each kernel again with all that it calls, which makes compiling quadratic.
    """

    codegen = SimpleNamespace(set_env=lambda *_: None)  # a kernel needs no Python objects

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _KernelCompiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        self.state.library = _LinkOnly(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        return super().define_pipelines()


_INNER = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_KERNEL = _INNER | {"_nrt": False, "pipeline_class": _KernelCompiler}


def entry(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is compiled once for each machine."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Function, compiled_once(lambda: numba.njit(function, cache=True, **options), function))


def kernel(function: Function) -> Function:
    """Compile a function that only compiled code calls. It cannot allocate, so it counts no references."""
    return cast(Function, numba.njit(function, **_KERNEL))


def inline(function: Function) -> Function:
    """Compile a small kernel into its callers."""
    return cast(Function, numba.njit(function, forceinline=True, **_KERNEL))


def summing(function: Function) -> Function:
    """Compile a kernel whose sums may be taken in any order, so that they vectorise. For bounds, never for replay."""
    return cast(Function, numba.njit(function, fastmath={"reassoc", "contract", "nsz"}, **_KERNEL))


def rare(function: Function) -> Function:
    """Compile a kernel that may allocate, or step back into Python with `numba.objmode`."""
    return cast(Function, numba.njit(function, **_INNER))
