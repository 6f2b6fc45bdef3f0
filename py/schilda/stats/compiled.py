"""How kernels are compiled and spread over threads."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from schilda.files import locked

Step = TypeVar("Step")
Outcome = TypeVar("Outcome")


class _DispensableCache(FunctionCache):
    """Numba's own lets a full disk, or a file that a power cut left empty, stop every run."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            # Numba's own first imports its whole compiler, a fifth of a second. Compiled code needs only the runtime.
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)
        except Exception:
            self._forget()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            # Two jobs that compile for different types would otherwise choose the same file.
            with locked(Path(self.cache_path), quiet=True):
                super().save_overload(sig, data)
        except Exception:
            self._forget()  # The index is written first, and may now point at an older kernel.

    def _forget(self) -> None:
        with suppress(OSError):
            self.flush()


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, to run without the interpreter's lock, and keep the result on disk."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled: Any = numba.njit(**options)(function)
    # In many containers neither the installation nor the user's cache folder is writable.
    with suppress(RuntimeError):
        compiled._cache = _DispensableCache(function)
    return compiled


def thread_count() -> int:
    """Asking numba would load an OpenMP runtime, and on macOS a second one aborts R. So it is asked only if the
    user's own code, such as `numba.set_num_threads`, has loaded one already.
    """
    try:
        numba.threading_layer()
    except ValueError:
        return vars(numba.config)["NUMBA_NUM_THREADS"]
    return numba.get_num_threads()


def in_parallel(work: Callable[[Step], Outcome], steps: Sequence[Step]) -> Iterator[Outcome]:
    """Outcomes in the order of `steps`.

    Plain threads, not `prange`: they compile faster, share out uneven steps, and are safe after a fork.
    """
    if len(steps) == 1:
        yield work(steps[0])
        return
    with ThreadPoolExecutor(thread_count()) as pool:
        yield from pool.map(work, steps)
