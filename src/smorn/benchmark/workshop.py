"""Where the tasks' networks get trained: each design once, and side by side if there is an executor."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor, Future
from functools import cache, partial
from typing import Any, Self, TypeVar

from smorn.benchmark import sweep
from smorn.benchmark.fit import Design, Fit, timed_training
from smorn.core.progress import Progress
from smorn.core.threads import one_blas_thread

_Key = TypeVar("_Key")
_Result = TypeVar("_Result")


class Workshop:
    """Order all that is known first, and collect afterwards, so that no core waits."""

    def __init__(self, executor: Executor | None, progress: Progress) -> None:
        self._executor, self._progress = executor, progress
        self._futures: list[Future[Any]] = []
        self._ordered = self._collected = 0
        self._stage = ""
        self._rows = cache(Design.training_rows)
        self._fits: dict[Design, Callable[[], Fit]] = {}
        self._trials: dict[Design, list[Callable[[], sweep.Trial]]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for future in self._futures:
            future.cancel()

    def order(self, design: Design) -> Design:
        if design not in self._fits:
            trained = self._start(partial(timed_training, *self._rows(design), design.hidden, design.seed))
            self._fits[design] = cache(lambda: Fit(design, *trained()))
        return design

    def order_sweeps(self, designs: Iterable[Design]) -> None:
        for design in designs:
            trial = partial(sweep.try_size, *self._rows(design), seed=design.seed)
            self._trials[design] = [self._start(partial(trial, hidden)) for hidden in sweep.sizes(design)]

    def fits(self, stage: str, designs: Mapping[_Key, Design]) -> dict[_Key, Fit]:
        self._stage = stage
        return {key: self._fits[design]() for key, design in designs.items()}

    def sweeps(self, stage: str, designs: Mapping[_Key, Design]) -> dict[_Key, sweep.Sweep]:
        self._stage = stage
        trials = {key: tuple(trial() for trial in self._trials[design]) for key, design in designs.items()}
        return {key: sweep.Sweep(trials[key], design.hidden) for key, design in designs.items()}

    def _start(self, job: Callable[[], _Result]) -> Callable[[], _Result]:
        """Start the job or put it off, and return what collects its result."""
        self._ordered += 1
        if self._executor:
            self._futures.append(self._executor.submit(_run, job))
            job = self._futures[-1].result

        @cache
        def collect() -> _Result:
            result = job()
            self._collected += 1
            self._progress(self._stage, self._collected, self._ordered)
            return result

        return collect


def _run(job: Callable[[], _Result]) -> _Result:
    with one_blas_thread():
        return job()
