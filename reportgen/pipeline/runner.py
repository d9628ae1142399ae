"""Run a plan's steps: from the cache where possible, and each of the rest as soon as those that it reads are done."""

from __future__ import annotations

from bisect import insort
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager
from graphlib import TopologicalSorter
from typing import Any

from reportgen.pipeline.steps import Step
from reportgen.pipeline.workers import Finished, Workers
from reportgen.runtime.cache import Cache

StartWorkers = Callable[[Sequence[Step]], AbstractContextManager[Workers]]
"""Starts the workers that suit these steps."""
Progress = Callable[[str, int, int], None]
"""Told what is being done, how much is done, and how much there is."""


def run_steps(
    wanted: Sequence[Step], cache: Cache, start_workers: StartWorkers, progress: Progress
) -> tuple[dict[Step, Any], list[dict[str, Any]]]:
    """The wanted steps' results, and the timing of every step behind them."""
    values: dict[Step, Any] = {}
    seconds: dict[Step, float] = {}
    pending: dict[Step, None] = {}

    def visit(step: Step) -> None:
        if step in values or step in pending:
            return
        if (kept := cache.get(step.key)) is not None:
            values[step], seconds[step] = kept.value, kept.seconds
            return
        step.check()
        for earlier in step.after:
            visit(earlier)
        pending[step] = None

    for step in wanted:
        visit(step)
    if pending:
        progress(_doing(list(pending)), 0, len(pending))
        with start_workers(list(pending)) as workers:
            for done, (step, finished, others) in enumerate(_as_they_end(list(pending), values, workers), 1):
                values[step], seconds[step] = finished.value, finished.seconds
                cache.put(step.key, finished)
                cache.put(_seconds_key(step), finished.seconds)
                progress(_doing(others), done, len(pending))
        cache.trim()

    timings = [
        {
            "step": step.name,
            "outcome": step.scope.outcome,
            "model": step.scope.model,
            "seconds": seconds[step] if step in seconds else cache.get(_seconds_key(step)),
            "cached": step not in pending,
        }
        for step in dict.fromkeys(each for step in wanted for each in (*step.after, step))
        if step.name != "models"
    ]
    return {step: values[step] for step in wanted}, timings


def _as_they_end(
    steps: list[Step], values: dict[Step, Any], workers: Workers
) -> Iterator[tuple[Step, Finished, list[Step]]]:
    """Each step with its result, and those under way. The caller adds the result to `values`."""
    behind, place = _longest_chains(steps), {step: i for i, step in enumerate(steps)}
    graph = TopologicalSorter({step: [each for each in step.after if each in place] for step in steps})
    ready, running = list[Step](), dict[Future[Finished], Step]()

    def urgency(step: Step) -> tuple[bool, int, float, int]:
        """Long steps and those that others wait for go first, so that short ones fill the gaps."""
        costs = [values[earlier].model.cost for earlier in step.after if earlier.name == "fit"]
        return step.fits > 0, behind[step], max(costs, default=0.0), -place[step]

    graph.prepare()
    while graph.is_active():
        for step in graph.get_ready():
            insort(ready, step, key=urgency)
        while ready and len(running) < workers.room:
            step = ready.pop()
            running[workers.start(step.task(values))] = step
        for future in wait(running, 1, FIRST_COMPLETED).done:  # Windows cannot interrupt an endless wait
            graph.done(step := running.pop(future))
            yield step, future.result(), [*running.values(), *ready[-1:]]


def _longest_chains(steps: list[Step]) -> dict[Step, int]:
    """How many steps must follow each, one after another. Every step stands after those that it reads."""
    behind = dict.fromkeys(steps, 0)
    for step in reversed(steps):
        for earlier in step.after:
            behind[earlier] = max(behind.get(earlier, 0), behind[step] + 1)
    return behind


def _seconds_key(step: Step) -> str:
    """Kept apart, so that a rebuild can say what a fit cost without loading it."""
    return f"{step.key}.seconds"


def _doing(steps: Sequence[Step]) -> str:
    if fit := next((step for step in steps if step.name == "fit"), None):
        return f"Fitting {fit.scope.model}"
    return f"Computing {steps[0].name.replace('_', ' ')}" if steps else "Computing"
