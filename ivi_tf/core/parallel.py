"""Work on batches of images, on every core, in order, with a bounded number of results waiting."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import chain, islice
from typing import Any

from ivi_tf.core.errors import UserError

_FEW_JOBS = 4  # These are done sooner than processes can start.
_BATCH_PIXELS = 2**21
_MOST_WINDOWS_WORKERS = 61  # Windows can wait for 63 things at once, and the pool needs two of its own.


def cores() -> int:
    return os.process_cpu_count() or 1


def workers() -> int:
    return min(cores(), _MOST_WINDOWS_WORKERS) if sys.platform == "win32" else cores()


def batch_size(resolution: int) -> int:
    """How many images of this resolution make one job."""
    return min(max(_BATCH_PIXELS // resolution**2, 1), 128)


def batches(items: Any, size: int) -> Iterator[Any]:
    """Consecutive slices of anything that has a length and can be sliced."""
    return (items[start : start + size] for start in range(0, len(items), size))


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed outright."""

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def parallel_map[Job, Result](function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """Like `map`. The function and the jobs must be picklable."""
    jobs = iter(jobs)
    first = list(islice(jobs, _FEW_JOBS + 1))
    if len(first) <= _FEW_JOBS or cores() == 1:
        yield from map(function, chain(first, jobs))
        return
    # Spawned, because forking a process in which TensorFlow has started its threads can hang.
    pool = ProcessPoolExecutor(workers(), multiprocessing.get_context("spawn"), _follow_parent)
    pending: deque[Future[Result]] = deque()
    try:
        for job in chain(first, jobs):
            pending.append(pool.submit(function, job))
            if len(pending) > 2 * workers():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenProcessPool as error:
        raise UserError(
            "A worker process ended suddenly. Memory may have run out: free some and try again. "
            "In a script of your own, put this call under `if __name__ == '__main__':`."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)
