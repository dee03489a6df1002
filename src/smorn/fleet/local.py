"""Jobs on this machine's cores."""

from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import active_children, get_context

from smorn.core.cores import serve_the_command
from smorn.fleet.job import Job, Outcome, work


def on_cores(jobs: Sequence[Job], workers: int) -> Iterator[Outcome]:
    """Each process is a pool of its own, so that one's death costs only its job. That job gets a second try."""
    waiting, idle, tried = list(jobs)[::-1], [_pool() for _ in range(min(workers, len(jobs)))], set()
    running: dict[Future[Outcome], tuple[Job, ProcessPoolExecutor]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                job, pool = waiting.pop(), idle.pop()
                try:
                    running[pool.submit(work, job)] = job, pool
                except BrokenProcessPool:  # it died between two jobs
                    waiting.append(job)
                    idle.append(_pool())
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, pool = running.pop(future)
                idle.append(pool)
                if not isinstance(future.exception(), BrokenProcessPool):
                    yield future.result()
                elif job.name in tried:
                    yield job.failed("Its worker died twice, perhaps for want of memory. Try fewer --workers.")
                else:
                    tried.add(job.name)
                    waiting.append(job)
    finally:
        for child in active_children() if running else ():
            child.terminate()
        for pool in [*idle, *(pool for _, pool in running.values())]:
            pool.shutdown()


def _pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, get_context("spawn"), serve_the_command)
