"""Worker processes. On Linux they are forks, which start at once and share this process's data and libraries."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

T = TypeVar("T")
MOST_PROCESSES = 8
WORKING = "reportgen step"
"""The name of our own threads, which may outlive an interrupted build."""
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def process_count(jobs: int | None) -> int:
    from joblib import cpu_count

    if multiprocessing.current_process().daemon:  # such a process may not start others
        return 1
    return jobs or min(cpu_count(), MOST_PROCESSES)


def can_fork() -> bool:
    """A fork would wait for ever on a lock that another thread holds. Others' daemons, as in a notebook, hold none."""
    others = [thread for thread in threading.enumerate() if thread is not threading.current_thread()]
    return sys.platform == "linux" and all(thread.daemon and thread.name != WORKING for thread in others)


@contextmanager
def process_pool(count: int, shared: object, fork: bool) -> Iterator[Callable[[Callable[[Any], T]], Future[T]]]:
    """A way to start `function(shared)` in a worker. Each worker is given `shared` once.

    Start no more than `count` at a time: work that waits in the pool's queue cannot be dropped cleanly on Ctrl-C.
    """
    from joblib.externals.loky import ProcessPoolExecutor

    context = multiprocessing.get_context("fork") if fork else None
    pool = ProcessPoolExecutor(
        count, context=context, initializer=_settle_in, initargs=(shared, os.getpid()), env=ONE_THREAD
    )
    others, ended = set(multiprocessing.active_children()), threading.Event()
    try:
        with warnings.catch_warnings():  # Python counts the idle threads of pyarrow and BLAS, which expect forks
            warnings.filterwarnings("ignore", ".*use of fork", DeprecationWarning)
            pool.submit(int)
        workers = [each for each in multiprocessing.active_children() if each not in others]
        threading.Thread(target=_watch, args=(workers, pool._result_queue, ended), daemon=True).start()
        yield partial(pool.submit, _with_shared)
    finally:
        pool.shutdown(kill_workers=True)
        ended.set()


def _watch(workers: list[BaseProcess], results: Any, ended: threading.Event) -> None:
    """If a worker is killed halfway through sending a result, the pool waits for the rest until all writers close."""
    with suppress(OSError, ValueError):  # the pool has closed by itself
        wait([each.sentinel for each in workers])
        if not ended.wait(2):
            for each in workers:
                each.terminate()
            results._writer.close()


def side_by_side(calls: Sequence[Callable[[], T]], count: int) -> Iterator[T]:
    """The calls' results, in any order. Forks take their shares where there can be any, and this process the rest."""
    left = {i: calls[i::count] for i in range(count)}
    if count > 1 and can_fork():
        with suppress(BrokenProcessPool), process_pool(count - 1, left, fork=True) as start:
            started = {i: start(partial(_share, i)) for i in range(1, count)}
            yield from (call() for call in left.pop(0))
            for i, future in started.items():
                yield from future.result()
                del left[i]
    yield from (call() for share in left.values() for call in share)


def _share(i: int, shares: dict[int, Sequence[Callable[[], T]]]) -> list[T]:
    return [call() for call in shares[i]]


_shared: object


def _settle_in(shared: object, parent: int) -> None:
    from joblib.externals.loky import process_executor

    global _shared
    _shared = shared
    gc.freeze()  # collecting what was inherited would copy its memory
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize  # a worker that keeps its statistics is not leaking
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__  # a progress bar's streams take its lock
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """A killed build must leave no process behind that holds people's rows."""
    while os.getppid() == parent or os.name == "nt":
        time.sleep(0.2)
    os._exit(1)


def _with_shared(function: Callable[[Any], T]) -> T:
    return function(_shared)
