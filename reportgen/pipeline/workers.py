"""Where tasks run on this machine: in threads, or for long work on a small table in processes."""

from __future__ import annotations

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

from reportgen.methods import REGISTRY
from reportgen.pipeline.plan import Step, Task
from reportgen.tasks import Workspace

Wave = Callable[[Sequence[Task]], Iterator[tuple[int, "Finished"]]]
"""Runs independent tasks, and yields each one's index and result as it ends."""

MOST_COPIED_CELLS = 1_500_000
"""Past this, numeric work holds the GIL little, and a copy of the data in each process would cost too much memory."""
LONG_WORK = 5_000_000
"""Cells to be fitted, from which the work outlasts the few seconds that processes take to start."""
CELLS_PER_FIT = 50_000
"""What a fit costs however small the table, in cells."""
REFITS = 50
MOST_PROCESSES = 8


@dataclass(frozen=True)
class Finished:
    value: Any
    seconds: float
    """CPU time, which says what a method costs however many ran beside it."""


def perform(task: Task, workspace: Workspace) -> Finished:
    from threadpoolctl import threadpool_limits

    # One thread each: cores are not oversubscribed, and no sum depends on their number.
    threadpool_limits(1)
    start = time.thread_time()
    return Finished(task(workspace), time.thread_time() - start)


@contextmanager
def threads(workspace: Workspace, jobs: int | None) -> Iterator[Wave]:
    """Threads share the data, start at once, and run side by side because the numeric work releases the GIL."""
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded before it can be limited)
    from joblib import Parallel, delayed
    from threadpoolctl import threadpool_limits

    def numbered(i: int, task: Task) -> tuple[int, Finished]:
        return i, perform(task, workspace)

    def wave(tasks: Sequence[Task]) -> Iterator[tuple[int, Finished]]:
        parallel = Parallel(jobs or -1, backend="threading", return_as="generator_unordered", pre_dispatch="all")
        return parallel(delayed(numbered)(i, task) for i, task in enumerate(tasks))

    with threadpool_limits(1), warnings.catch_warnings():
        warnings.showwarning = _unless_from_scikit_learn(warnings.showwarning)
        yield wave


def _unless_from_scikit_learn(show: Callable[..., None]) -> Callable[..., None]:
    """It swaps the process's warning filters as it fits, so in threads it loses ours, and then warns of just that."""

    def shown(message: Warning | str, category: type[Warning], *place: Any) -> None:
        if category.__name__ != "ConvergenceWarning" and "sklearn.utils.parallel" not in str(message):
            show(message, category, *place)

    return shown


def on_this_machine(workspace: Workspace, jobs: int | None, steps: Sequence[Step]) -> AbstractContextManager[Wave]:
    from joblib import cpu_count

    cells, count = workspace.data.values.size, jobs or min(cpu_count(), MOST_PROCESSES)
    fits = sum({"fit": 1, "loco": REFITS}.get(step.name, 0) for step in steps)
    if count > 1 and cells <= MOST_COPIED_CELLS and fits * (cells + CELLS_PER_FIT) >= LONG_WORK:
        return processes(workspace, count)
    return threads(workspace, jobs)


@contextmanager
def processes(workspace: Workspace, count: int) -> Iterator[Wave]:
    """Each is sent the data once. If one dies, what is left is done in this process."""
    from joblib.externals.loky import ProcessPoolExecutor

    one_thread = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    pool = ProcessPoolExecutor(
        count, initializer=_settle_in, initargs=(workspace, REGISTRY, os.getpid()), env=one_thread
    )

    def wave(tasks: Sequence[Task]) -> Iterator[tuple[int, Finished]]:
        left, unsent = dict(enumerate(tasks)), iter(range(len(tasks)))
        running: dict[Future[Finished], int] = {}
        try:
            while left:
                # None waits in the pool's queue, which could not be dropped cleanly on Ctrl-C.
                for i in islice(unsent, count - len(running)):
                    running[pool.submit(_perform_here, left[i])] = i
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running[future], future.result()
                    del left[running.pop(future)]
        except BrokenProcessPool:
            places = list(left)
            with threads(workspace, count) as run:
                yield from ((places[i], found) for i, found in run(list(left.values())))

    try:
        yield wave
    finally:
        pool.shutdown(kill_workers=True)


_workspace: Workspace


def _settle_in(workspace: Workspace, registry: dict[str, str], parent: int) -> None:
    global _workspace
    _workspace = workspace
    REGISTRY.update(registry)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """A killed build must leave no process behind that holds people's rows."""
    while os.getppid() == parent or os.name == "nt":
        time.sleep(0.2)
    os._exit(1)


def _perform_here(task: Task) -> Finished:
    return perform(task, _workspace)
