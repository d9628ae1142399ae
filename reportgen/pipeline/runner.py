"""Run a plan's steps: from the cache where possible, the rest in waves on this machine or a cluster."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

from reportgen.cache import Cache
from reportgen.pipeline.plan import Step, Task
from reportgen.tasks import Workspace

LONGEST = ("fit", "loco")
Wave = Callable[[Sequence[Task]], Iterator[tuple[int, "Finished"]]]
"""Runs independent tasks, and yields each one's index and result as it ends."""
Progress = Callable[[str, int, int], None]
"""Told what is being done, how much is done, and how much there is."""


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


def run_steps(
    wanted: Sequence[Step], cache: Cache, workers: AbstractContextManager[Wave], progress: Progress
) -> tuple[dict[Step, Any], list[dict[str, Any]]]:
    """The wanted steps' results, and the timing of every step behind them."""
    finished: dict[Step, Finished] = {}
    pending: dict[Step, None] = {}

    def visit(step: Step) -> None:
        if step in finished or step in pending:
            return
        if (found := cache.get(step.key)) is not None:
            finished[step] = found
            return
        step.check()
        pending[step] = None
        for earlier in step.after:
            visit(earlier)

    for step in wanted:
        visit(step)
    computed, total = set(pending), len(pending)
    if pending:
        with workers as run:
            while pending:
                ready = [step for step in pending if all(earlier in finished for earlier in step.after)]
                ready.sort(key=lambda step: step.name not in LONGEST)  # so that no core ends the wave alone
                progress(_doing(ready), total - len(pending), total)
                values = {step: found.value for step, found in finished.items()}
                for i, found in run([step.task(values) for step in ready]):
                    finished[ready[i]] = found
                    del pending[ready[i]]
                    cache.put(ready[i].key, found)
                    cache.put(_seconds_key(ready[i]), found.seconds)
                    progress(_doing([step for step in ready if step in pending]), total - len(pending), total)
        cache.trim()

    timings = [
        {
            "step": step.name,
            "outcome": step.outcome,
            "model": step.model,
            "seconds": finished[step].seconds if step in finished else cache.get(_seconds_key(step)),
            "cached": step not in computed,
        }
        for step in dict.fromkeys(each for step in wanted for each in (*step.after, step))
        if step.name != "models"
    ]
    return {step: finished[step].value for step in wanted}, timings


def _seconds_key(step: Step) -> str:
    """Kept apart, so that a rebuild can say what a fit cost without loading it."""
    return f"{step.key}.seconds"


def _doing(steps: Sequence[Step]) -> str:
    if not steps:
        return "Computing"
    return f"Fitting {steps[0].model}" if steps[0].name == "fit" else f"Computing {steps[0].name.replace('_', ' ')}"
