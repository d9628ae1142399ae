"""Where tasks run on this machine: in this thread, in several, or in processes."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from threading import Thread
from typing import Any

import numpy as np

from reportgen.methods import REGISTRY
from reportgen.pipeline.plan import Step, Task
from reportgen.pipeline.tasks import Workspace
from reportgen.runtime.processes import WORKING, can_fork, process_count, process_pool

LONG_TABLE = 250_000
"""Dense rows from which numeric work seldom holds the GIL, so that threads beat forks: they copy nothing."""
FORKED_CELLS = 80_000_000
"""Each fork sorts the features for itself, in as much memory as the data. This bounds all forks' copies together."""
SPARSE_CELL = 2.5
"""What a stored value costs each fork, in dense cells: it is copied by rows, with its index, and again for a fit."""
MOST_COPIED_CELLS = 1_500_000
"""Where processes cannot be forks, a larger copy of the data in each would cost too much memory."""
LONG_WORK = 5_000_000
"""Cells to be fitted, from which the work outlasts the few seconds that such processes take to start."""
CELLS_PER_FIT = 50_000
"""What a fit costs however small the table, in cells."""


@dataclass(frozen=True)
class Finished:
    value: Any
    seconds: float
    """CPU time, which says what a method costs however many ran beside it."""


@dataclass(frozen=True)
class Workers:
    start: Callable[[Task], Future[Finished]]
    room: float
    """How many tasks may be under way at once."""


def perform(task: Task, workspace: Workspace) -> Finished:
    from threadpoolctl import threadpool_limits

    # One thread each: cores are not oversubscribed, and no sum depends on their number.
    threadpool_limits(1)
    start = time.thread_time()
    return Finished(task(workspace), time.thread_time() - start)


def on_this_machine(workspace: Workspace, jobs: int | None, steps: Sequence[Step]) -> AbstractContextManager[Workers]:
    values, count = workspace.data.values, min(process_count(jobs), len(steps))
    fits = sum(step.fits for step in steps)
    dense = isinstance(values, np.ndarray)
    if count > 1 and can_fork() and not (dense and len(workspace.data) >= LONG_TABLE):
        affordable = int(FORKED_CELLS / max(values.size * (1 if dense else SPARSE_CELL), 1))
        for step in steps:
            step.preload()
        return processes(workspace, min(count, max(affordable, 2)), fork=True)
    if count > 1 and values.size <= MOST_COPIED_CELLS and fits * (values.size + CELLS_PER_FIT) >= LONG_WORK:
        return processes(workspace, count, fork=False)
    return threads(workspace, jobs)


@contextmanager
def processes(workspace: Workspace, count: int, fork: bool) -> Iterator[Workers]:
    with _one_thread_each(), process_pool(count, (workspace, REGISTRY), fork) as start:
        yield Workers(lambda task: start(partial(_perform_there, task)), count)


def _perform_there(task: Task, shared: tuple[Workspace, dict[str, str]]) -> Finished:
    workspace, registry = shared
    REGISTRY.update(registry)
    return perform(task, workspace)


@contextmanager
def threads(workspace: Workspace, jobs: int | None) -> Iterator[Workers]:
    """Threads share the data, start at once, and run side by side where the numeric work releases the GIL."""
    from joblib import cpu_count

    def run(task: Task, future: Future[Finished]) -> None:
        try:
            future.set_result(perform(task, workspace))
        except BaseException as error:
            future.set_exception(error)

    def start(task: Task) -> Future[Finished]:
        future = Future[Finished]()
        if count == 1:
            run(task, future)
        else:  # unlike an executor's, a daemon does not hold up the exit after Ctrl-C
            started.append(Thread(target=run, args=(task, future), name=WORKING, daemon=True))
            started[-1].start()
        return future

    count, started = jobs or cpu_count(), list[Thread]()
    with _one_thread_each():
        yield Workers(start, count)
    for thread in started:
        thread.join()


@contextmanager
def _one_thread_each() -> Iterator[None]:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded before it can be limited)
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1), warnings.catch_warnings():
        warnings.showwarning = _unless_from_scikit_learn(warnings.showwarning)
        yield


def _unless_from_scikit_learn(show: Callable[..., None]) -> Callable[..., None]:
    """It swaps the process's warning filters as it fits, so in threads it loses ours, and then warns of just that."""

    def shown(message: Warning | str, category: type[Warning], *place: Any) -> None:
        if category.__name__ != "ConvergenceWarning" and "sklearn.utils.parallel" not in str(message):
            show(message, category, *place)

    return shown
