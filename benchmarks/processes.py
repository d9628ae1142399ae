"""Run a command in a fresh process, and measure what its user waits for. Needs a POSIX system."""

import contextlib
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    """The peak, with any worker processes."""
    fitting: float = 0.0
    """CPU seconds spent fitting models."""

    def __str__(self):
        return f"{self.seconds:7.1f} s {self.megabytes:6.0f} MB" + f"  (fits {self.fitting:.1f} s)" * bool(self.fitting)


def measured(*arguments, **environment):
    start = time.perf_counter()
    settings = os.environ | {name: str(value) for name, value in environment.items()}
    process = subprocess.Popen([sys.executable, *map(str, arguments)], env=settings, stdout=subprocess.DEVNULL)
    peak, watched = 0, psutil.Process(process.pid)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in (watched, *watched.children())))
        time.sleep(0.05)
    _, status, usage = ended
    if status:
        raise SystemExit(f"failed: {arguments}")
    return Cost(
        time.perf_counter() - start, max(peak, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)) / 1e6
    )


def reportgen(*arguments, **environment):
    return measured("-m", "reportgen", *arguments, **environment)


def build(study, site, *options, **environment):
    cost = reportgen("build", study, "--out", site, *options, **environment)
    steps = json.loads((site / study.name / "latest" / "run.json").read_text(encoding="utf-8"))["timings"]
    fitting = sum(step["seconds"] for step in steps if step["step"] == "fit" and not step["cached"])
    return Cost(cost.seconds, cost.megabytes, fitting)
