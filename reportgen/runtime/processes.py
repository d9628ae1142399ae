"""Work side by side: in forks, which start at once and share this process's data and libraries, or else in threads.

Whatever a fork fails to answer, because it raised or died, this process does itself. So an error comes with its real
traceback, and a lost worker costs time only.
"""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
MOST_JOBS = 8
WORKING = "reportgen step"
"""The name of our own threads, which may outlive an interrupted build."""


def job_count(jobs: int | None) -> int:
    """None, or -1 as scikit-learn's users write it, means all cores."""
    from joblib import cpu_count

    return jobs if jobs and jobs > 0 else min(cpu_count(), MOST_JOBS)


def can_fork() -> bool:
    """A fork would wait for ever on a lock that another thread holds. Others' daemons, as in a notebook, hold none."""
    if sys.platform != "linux" or multiprocessing.current_process().daemon:  # a daemon may not start processes
        return False
    others = [thread for thread in threading.enumerate() if thread is not threading.current_thread()]
    return all(thread.daemon and thread.name != WORKING for thread in others)


@contextmanager
def worker_pool(count: int, shared: object, fork: bool) -> Iterator[Callable[[Callable[[Any], T]], Future[T]]]:
    """A way to start `function(shared)`, in one of `count` forks or threads."""
    forks = [_Fork(shared) for _ in range(count if fork else 0)]
    idle = SimpleQueue[_Fork | None]()
    for i in range(count):
        idle.put(forks[i] if fork else None)
    threads, closing = list[threading.Thread](), threading.Event()

    def run(function: Callable[[Any], T], future: Future[T]) -> None:
        worker = idle.get()
        try:
            answers = worker.ask(function) if worker else []
            if not closing.is_set():
                future.set_result(answers[0] if answers else function(shared))
        except BaseException as error:
            future.set_exception(error)
        finally:
            idle.put(worker)

    def start(function: Callable[[Any], T]) -> Future[T]:
        future = Future[T]()
        if count == 1 and not fork:
            run(function, future)
        else:  # unlike an executor's threads, a daemon does not hold up the exit after Ctrl-C
            threads.append(threading.Thread(target=run, args=(function, future), name=WORKING, daemon=True))
            threads[-1].start()
        return future

    try:
        yield start
    finally:
        closing.set()
        for each in forks:
            each.process.kill()
            each.process.join()
    for thread in threads:
        thread.join()


class _Fork:
    """Each has a pipe of its own, which ends as soon as the fork dies, even halfway through an answer."""

    def __init__(self, shared: object) -> None:
        self.pipe, its_end = multiprocessing.Pipe()
        self.process = multiprocessing.get_context("fork").Process(target=_serve, args=(its_end, shared), daemon=True)
        with its_end, warnings.catch_warnings():  # Python counts the idle threads of BLAS, which expects forks
            warnings.filterwarnings("ignore", ".*use of fork", DeprecationWarning)
            self.process.start()

    def ask(self, function: Callable[[Any], T]) -> list[T]:
        """The answer, or nothing."""
        with suppress(EOFError, OSError):
            self.pipe.send(function)
            return self.pipe.recv()
        return []


def _serve(pipe: Connection, shared: object) -> None:
    gc.freeze()  # collecting what was inherited would copy its memory
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__  # a progress bar's streams take its lock
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(BaseException):  # the parent does the work again, and meets the error there
        while True:
            pipe.send([pipe.recv()(shared)])


def _end_with_parent() -> None:
    """A killed build must leave no process behind that holds people's rows."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def side_by_side(calls: Sequence[Callable[[], T]], count: int) -> Iterator[T]:
    """The calls' results, in any order. Forks take their shares where there can be any, and this process the rest."""
    count = count if can_fork() else 1
    with worker_pool(count - 1, calls, fork=True) as start:
        shares = [start(partial(_share, slice(i, None, count))) for i in range(1, count)]
        yield from (call() for call in calls[::count])
        for share in shares:
            yield from share.result()


def _share(positions: slice, calls: Sequence[Callable[[], T]]) -> list[T]:
    return [call() for call in calls[positions]]
