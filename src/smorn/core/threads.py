"""Threads: one for BLAS, and one per core for separate jobs."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which must be loaded to be found
from threadpoolctl import ThreadpoolController

from smorn.core.cores import cores

_Job = TypeVar("_Job")
_Outcome = TypeVar("_Outcome")
_MOST_THREADS = 4  # more would mostly wait for the interpreter
_lock = threading.Lock()
_limit = ExitStack()
_holders = 0
_thread = threading.local()


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()  # the search for libraries takes longer than training a small network


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread, which is faster on small matrices and keeps results repeatable.

    The limit belongs to the whole process, so the first thread in sets it and the last one out lifts it.
    """
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


def in_threads(work: Callable[[_Job], _Outcome], jobs: Iterable[_Job]) -> Iterator[_Outcome]:
    """``map``, for work that is mostly compiled. Jobs within such jobs run one by one."""
    jobs = list(jobs)
    if (count := min(cores(), len(jobs), _MOST_THREADS)) < 2 or getattr(_thread, "is_worker", False):
        yield from map(work, jobs)
        return
    pool = ThreadPoolExecutor(count, initializer=setattr, initargs=(_thread, "is_worker", True))
    try:
        yield from pool.map(work, jobs)
    finally:
        pool.shutdown(cancel_futures=True)
