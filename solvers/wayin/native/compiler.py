"""Numba's pipeline, changed in two ways for inner kernels."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

from numba import types
from numba.core import ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.typed_passes import NopythonTypeInference


class _LinkOnly(JITCodeLibrary):  # type: ignore[misc]
    """Holds a kernel for its callers to link in, with no machine code of its own.

    Numba would optimise and assemble each kernel again with all that it calls, which makes compiling quadratic.
    """

    codegen = SimpleNamespace(set_env=lambda *_: None)  # a kernel needs no Python objects

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _NoWraparound(FunctionPass):  # type: ignore[misc]
    """Types each array index as unsigned. Kernels never count from the end, and allowing for it costs a sixth."""

    _name = "wayin_no_wraparound"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for site, signature in list(state.calltypes.items()):
            is_indexing = isinstance(site, ir.SetItem) or getattr(site, "op", None) == "getitem"
            if is_indexing and signature and isinstance(signature.args[0], types.Array):
                array, index, *value = signature.args
                if isinstance(index, types.Integer):
                    index = types.uintp
                elif isinstance(index, types.BaseTuple) and all(isinstance(part, types.Integer) for part in index):
                    index = types.UniTuple(types.uintp, len(index))
                del state.calltypes[site]
                state.calltypes[site] = signature.replace(args=(array, index, *value))
        return True


register_pass(mutates_CFG=False, analysis_only=False)(_NoWraparound)


class KernelCompiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        self.state.library = _LinkOnly(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        (pipeline,) = super().define_pipelines()
        pipeline.add_pass_after(_NoWraparound, NopythonTypeInference)
        pipeline.finalize()
        return [pipeline]
