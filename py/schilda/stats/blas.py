"""A limit on BLAS's threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import RLock

from threadpoolctl import ThreadpoolController

_thread_pools = cache(ThreadpoolController)
# The limit holds for the whole process, so two that overlapped would never lift it.
_limiting = RLock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For small products, where on a busy machine BLAS's threads mostly wait for each other."""
    with _limiting, _thread_pools().limit(limits=1, user_api="blas"):
        yield
