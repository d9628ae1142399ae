"""Run a plan's steps: from the cache where possible, the rest in waves on this machine or a cluster."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

from reportgen.cache import Cache
from reportgen.pipeline.plan import Step
from reportgen.pipeline.workers import Finished, Wave

Workers = Callable[[Sequence[Step]], AbstractContextManager[Wave]]
"""Starts what suits these steps."""
Progress = Callable[[str, int, int], None]
"""Told what is being done, how much is done, and how much there is."""


def run_steps(
    wanted: Sequence[Step], cache: Cache, workers: Workers, progress: Progress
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
        with workers(list(pending)) as run:
            while pending:
                ready = [step for step in pending if all(earlier in finished for earlier in step.after)]
                values = {step: found.value for step, found in finished.items()}
                ready.sort(key=lambda step: _length(step, values), reverse=True)  # so that no core ends a wave alone
                progress(_doing(ready), total - len(pending), total)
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


def _length(step: Step, values: dict[Step, Any]) -> tuple[bool, float]:
    """Fitting takes longest, and then explaining the slowest model."""
    costs = [values[earlier].model.cost for earlier in step.after if earlier.name == "fit"]
    return step.name in ("fit", "loco"), max(costs, default=0.0)


def _seconds_key(step: Step) -> str:
    """Kept apart, so that a rebuild can say what a fit cost without loading it."""
    return f"{step.key}.seconds"


def _doing(steps: Sequence[Step]) -> str:
    if not steps:
        return "Computing"
    return f"Fitting {steps[0].model}" if steps[0].name == "fit" else f"Computing {steps[0].name.replace('_', ' ')}"
