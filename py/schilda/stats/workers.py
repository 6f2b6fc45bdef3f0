"""Where the steps of a job run: in this process, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from schilda import progress
from schilda.errors import InputError, SchildaError, install_command

Step = TypeVar("Step")
Outcome = TypeVar("Outcome")

# Each step in work holds a block, so this bounds the memory on a machine of many cores.
MOST_THREADS = 8


@contextmanager
def connected(client: Any) -> Iterator[Any]:
    """A Dask client for a scheduler's address, closed afterwards. A client, or None, is passed through."""
    if client is None or hasattr(client, "get_executor"):
        yield client
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise SchildaError(
            f"Running on a cluster needs Dask. Run: {install_command('distributed')}"
        ) from error
    try:
        opened = Client(client, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(
            f"Could not reach a Dask scheduler at {client} ({error}). Give a running scheduler's address, "
            "such as tcp://127.0.0.1:8786, or a Dask client."
        ) from error
    with opened:
        yield opened


def run_steps(
    work: Callable[[Step], Outcome],
    steps: Iterable[Step],
    total: int,
    task: str,
    client: Any = None,
) -> Iterator[Outcome]:
    """Outcomes in the order of `steps`, which are drawn in this thread and only a few ahead.

    `work` goes to each worker once. A worker may be lost at any time.
    """
    with connected(client) as cluster, _pool(work, cluster) as (submit, ahead):
        pending: deque[Future[Outcome]] = deque()
        remaining = iter(steps)
        for done in progress.track(range(total), task):
            while len(pending) < min(ahead, total - done):
                pending.append(submit(next(remaining)))
            yield pending.popleft().result()


@contextmanager
def _pool(work: Callable[[Any], Any], client: Any) -> Iterator[tuple[Callable[..., Any], int]]:
    """How to start a step, and how many to keep started. Leaving waits for them, so that files can go."""
    if client is None:
        from schilda.stats.compiled import thread_count

        threads = min(thread_count(), MOST_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            yield (lambda step: pool.submit(work, step)), threads + 1
        return

    import dask
    from distributed import KilledWorker

    # The scheduler keeps what is part of a task, and can give it to another worker. What is scattered would be
    # lost with its worker. Only a few steps wait there at once, so Dask's warning of large tasks is needless.
    quietly = partial(dask.config.set, {"distributed.admin.large-graph-warning-threshold": 2**63})
    with quietly():
        sent = client.submit(_unchanged, _Opaque(work), pure=False)

    def submit(step: Any) -> Future[Any]:
        with quietly():
            return cluster.submit(_run, sent, _Opaque(step))

    try:
        with client.get_executor(pure=False) as cluster:
            yield submit, 2 * max(sum(client.nthreads().values()), 1)
    except KilledWorker as error:
        raise SchildaError(
            "Every Dask worker that tried one step has died, as workers do when they run out of memory. "
            "Give each more memory or fewer threads."
        ) from error


class _Opaque:
    """Keeps Dask from looking for tasks inside tuples and partial functions."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unchanged(value: _Opaque) -> _Opaque:
    return value


def _run(work: _Opaque, step: _Opaque) -> Any:
    return work.value(step.value)
