"""Processes for a command's heavy work."""

from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from multiprocessing import get_context

from smorn.core.cores import cores, serve_the_command

_MOST_WORKERS = 3  # each holds its own NumPy and SciPy, and more gain little


@contextmanager
def workers(module: str) -> Iterator[Executor | None]:
    """A pool that imports ``module`` while the caller reads its data, or None on a single core."""
    count = min(cores(), _MOST_WORKERS)
    if count == 1:
        yield None
        return
    pool = ProcessPoolExecutor(count, get_context("spawn"), _prepare, (module,))
    try:
        for _ in range(count):
            pool.submit(int)  # a process starts only when there is a job for it
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _prepare(module: str) -> None:
    serve_the_command()
    import_module(module)
