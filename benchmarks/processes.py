"""Run a command in a fresh process, and measure what its user waits for. Needs Linux."""

import contextlib
import itertools
import json
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    """The peak, with any worker processes. Memory that they share counts once."""
    fitting: float = 0.0
    """CPU seconds spent fitting models."""

    def __str__(self):
        return f"{self.seconds:7.1f} s {self.megabytes:6.0f} MB" + f"  (fits {self.fitting:.1f} s)" * bool(self.fitting)


def measured(*arguments, cores=None, **environment):
    """With `cores`, the process may use only so many."""
    start = time.perf_counter()
    settings = os.environ | {name: str(value) for name, value in environment.items()}
    pinned = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))]
    process = subprocess.Popen([*pinned, sys.executable, *map(str, arguments)], env=settings, stdout=subprocess.DEVNULL)
    peak, watched, polls = 0, psutil.Process(process.pid), itertools.count()
    while not (ended := os.waitpid(process.pid, os.WNOHANG))[0]:
        with contextlib.suppress(psutil.Error, OSError):
            # The peak in getrusage would count the memory of this script too.
            status = Path(f"/proc/{process.pid}/status").read_text(encoding="utf-8")
            peak = max([peak, *(1024 * int(found) for found in re.findall(r"VmHWM:\s*(\d+)", status))])
            if next(polls) % 20 == 0 and (workers := watched.children()):  # seldom, since looking takes time too
                peak = max(peak, sum(each.memory_full_info().pss for each in (watched, *workers)))
        time.sleep(0.025)
    if ended[1]:
        raise SystemExit(f"failed: {arguments}")
    return Cost(time.perf_counter() - start, peak / 1e6)


def reportgen(*arguments, **environment):
    return measured("-m", "reportgen", *arguments, **environment)


def build(study, site, *options, **environment):
    cost = reportgen("build", study, "--out", site, *options, **environment)
    steps = json.loads((site / study.name / "latest" / "run.json").read_text(encoding="utf-8"))["timings"]
    fitting = sum(step["seconds"] for step in steps if step["step"] == "fit" and not step["cached"])
    return Cost(cost.seconds, cost.megabytes, fitting)


def on_one_core_and_two(study, site, **environment):
    """Prints both cold builds and their ratio, and returns the second."""
    one, two = (build(study, site, "--no-cache", cores=cores, **environment) for cores in (1, 2))
    print(f"{study.name:34}{two}\n  on one core{one.seconds:28.1f} s: {one.seconds / two.seconds:.2f}x", flush=True)
    return two
