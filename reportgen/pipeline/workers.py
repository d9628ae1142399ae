"""Where tasks run on this machine: in forks, or in threads."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from reportgen.pipeline.steps import Step, Task
from reportgen.pipeline.tasks import Workspace
from reportgen.runtime.processes import can_fork, job_count, worker_pool

LONG_TABLE = 250_000
"""Dense rows from which numeric work seldom holds the GIL, so that threads beat forks: they copy nothing."""
FORKED_CELLS = 80_000_000
"""Each fork sorts the features for itself, in as much memory as the data. This bounds all forks' copies together."""
SPARSE_CELL = 2.5
"""What a stored value costs each fork, in dense cells: it is copied by rows, with its index, and again for a fit."""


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


@contextmanager
def on_this_machine(workspace: Workspace, jobs: int | None, may_fork: bool, steps: Sequence[Step]) -> Iterator[Workers]:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded before it can be limited)
    from threadpoolctl import threadpool_limits

    values, count = workspace.data.values, min(job_count(jobs), len(steps))
    dense = isinstance(values, np.ndarray)
    fork = may_fork and count > 1 and can_fork() and not (dense and len(workspace.data) >= LONG_TABLE)
    if fork:
        affordable = int(FORKED_CELLS / max(values.size * (1 if dense else SPARSE_CELL), 1))
        count = min(count, max(affordable, 2))
        for step in steps:
            step.preload()
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.showwarning = _unless_from_scikit_learn(warnings.showwarning)
        with worker_pool(count, workspace, fork) as start:
            yield Workers(lambda task: start(partial(perform, task)), count)


def _unless_from_scikit_learn(show: Callable[..., None]) -> Callable[..., None]:
    """It swaps the process's warning filters as it fits, so in threads it loses ours, and then warns of just that."""

    def shown(message: Warning | str, category: type[Warning], *place: Any) -> None:
        if category.__name__ != "ConvergenceWarning" and "sklearn.utils.parallel" not in str(message):
            show(message, category, *place)

    return shown
