"""Run a plan's steps: from the cache where possible, and each of the rest as soon as those that it reads are done."""

from __future__ import annotations

from bisect import insort
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, suppress
from graphlib import TopologicalSorter
from typing import Any

from reportgen.pipeline.plan import Step
from reportgen.pipeline.workers import Finished, Workers
from reportgen.runtime.cache import Cache

Hire = Callable[[Sequence[Step]], AbstractContextManager[Workers]]
"""Starts what suits these steps."""
Progress = Callable[[str, int, int], None]
"""Told what is being done, how much is done, and how much there is."""


def run_steps(
    wanted: Sequence[Step], cache: Cache, choices: Sequence[Hire], progress: Progress
) -> tuple[dict[Step, Any], list[dict[str, Any]]]:
    """The wanted steps' results, and the timing of every step behind them.

    If the first choice of workers loses a process, the next does what is left.
    """
    values: dict[Step, Any] = {}
    seconds: dict[Step, float] = {}
    pending: dict[Step, None] = {}

    def visit(step: Step) -> None:
        if step in values or step in pending:
            return
        if (found := cache.get(step.key)) is not None:
            values[step], seconds[step] = found.value, found.seconds
            return
        step.check()
        for earlier in step.after:
            visit(earlier)
        pending[step] = None

    for step in wanted:
        visit(step)
    for hire in choices:
        if left := [step for step in pending if step not in values]:
            done = len(pending) - len(left)
            progress(_doing(left), done, len(pending))
            survived = () if hire is choices[-1] else (BrokenProcessPool,)
            with suppress(*survived), hire(left) as workers:
                for step, found, others in _as_they_end(left, values, workers):
                    values[step], seconds[step] = found.value, found.seconds
                    cache.put(step.key, found)
                    cache.put(_seconds_key(step), found.seconds)
                    progress(_doing(others), done := done + 1, len(pending))
    if pending:
        cache.trim()

    timings = [
        {
            "step": step.name,
            "outcome": step.outcome,
            "model": step.model,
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
        return f"Fitting {fit.model}"
    return f"Computing {steps[0].name.replace('_', ' ')}" if steps else "Computing"
