"""Where compiled code is kept, so that a restart compiles nothing again."""

from __future__ import annotations

import fcntl
import hashlib
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core.caching import UserWideCacheLocator
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from wayin.errors import WayinError


@cache
def _folder(package: Path) -> Path:
    """Name the cache after all that can be compiled in, since Numba notices an edit only in a function's own file."""
    folders = {package, *(Path(__file__).parents[1] / name for name in ("native", "lowering", "replay"))}
    sources = (path.read_bytes() for folder in sorted(folders) for path in sorted(folder.rglob("*.py")))
    digest = hashlib.sha256(b"".join(source for source in sources if re.search(rb"numba|\.jit |\(Struct\)", source)))
    digest.update(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    folder = Path(os.environ.get("WAYIN_CACHE_DIR") or platformdirs.user_cache_dir("wayin"), digest.hexdigest()[:16])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "used").touch()
    except OSError as error:
        raise WayinError(f"Compiled code cannot be kept ({error}); set WAYIN_CACHE_DIR to a writable folder.") from None
    return folder


class Locator(UserWideCacheLocator):  # type: ignore[misc]
    def get_cache_path(self) -> str:
        return str(_folder(Path(self._py_file).parent))

    def ensure_cache_path(self) -> None:
        self.get_cache_path()


def compiled_once(make: Callable[[], Any], function: Callable[..., Any]) -> Any:
    """Make a cached dispatcher that uses our folder. Processes that start together wait for one to compile."""
    usual, numba.config.CACHE_LOCATOR_CLASSES = numba.config.CACHE_LOCATOR_CLASSES, f"{__name__}.Locator"
    try:
        dispatcher = make()
    finally:
        numba.config.CACHE_LOCATOR_CLASSES = usual
    if numba.config.DISABLE_JIT:
        return dispatcher
    compile_or_load, folder = dispatcher.compile, _folder(Path(function.__code__.co_filename).parent)

    def in_turn(signature: Any) -> Any:
        with global_compiler_lock, (folder / f"{function.__name__}.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return compile_or_load(signature)

    def load_only(signature: Any, context: Any) -> Any:
        """Numba would first import all that it needs to compile, which is a sixth of a command's start-up."""
        rtsys.initialize(context)
        return dispatcher._cache._load_overload(signature, context)

    dispatcher.compile, dispatcher._cache.load_overload = in_turn, load_only
    return dispatcher
