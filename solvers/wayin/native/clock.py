"""`time.monotonic` for kernels, read without the GIL."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload


def now() -> float:
    return time.clock_gettime(time.CLOCK_MONOTONIC)


def _read_clock(_: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word, clock, real = ir.IntType(64), ir.IntType(32), ir.DoubleType()
        timespec = cgutils.alloca_once(builder, word, 2)
        prototype = ir.FunctionType(clock, [clock, word.as_pointer()])
        function = cgutils.get_or_insert_function(builder.module, prototype, "clock_gettime")
        builder.call(function, [clock(time.CLOCK_MONOTONIC), timespec])
        seconds, nanos = (builder.sitofp(builder.load(builder.gep(timespec, [word(i)])), real) for i in (0, 1))
        return builder.fadd(seconds, builder.fmul(nanos, real(1e-9)))

    return types.float64(), generate


_compiled_now = intrinsic(_read_clock)


def _now_in_kernels() -> Callable[[], float]:
    return lambda: _compiled_now()


overload(now)(_now_in_kernels)
