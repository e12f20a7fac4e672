"""Thread pools whose results are independent of the thread count."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import wraps
from itertools import islice
from threading import current_thread
from typing import ParamSpec, TypeVar

from .progress import Progress

Arguments = ParamSpec("Arguments")
Item = TypeVar("Item")
Result = TypeVar("Result")

# Above this count, contention for the global interpreter lock outweighs the gain from another thread.
MAX_THREADS = 8


def get_thread_count() -> int:
    """Return `GEOHAWK_THREADS` if it is set, or else the CPU count limited to `MAX_THREADS`."""
    return int(os.environ.get("GEOHAWK_THREADS") or min(os.cpu_count() or 1, MAX_THREADS))


def map_in_thread_pool(
    function: Callable[[Item], Result], items: Sequence[Item], progress: Progress
) -> Iterator[Result]:
    """Yield `function(item)` for each of `items`, in order.

    At most one task more than the thread count is submitted at a time, which bounds memory use and cancellation
    latency.
    """
    thread_count = get_thread_count()
    pending_items = iter(items)
    pool = ThreadPoolExecutor(thread_count)
    try:
        futures: deque[Future[Result]] = deque(
            pool.submit(function, item) for item in islice(pending_items, thread_count + 1)
        )
        for _ in progress.track_items(items):
            result = futures.popleft().result()
            futures.extend(pool.submit(function, item) for item in islice(pending_items, 1))
            yield result
    finally:
        pool.shutdown(cancel_futures=True)


_PERSISTENT_THREAD_NAME = "geohawk-persistent"
_persistent_pool = ThreadPoolExecutor(1, _PERSISTENT_THREAD_NAME)


def run_on_persistent_thread(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Decorate `function` to run on one persistent thread. All code that uses pyproj requires this.

    pyproj keeps a context for each thread. On QGIS's worker threads, Python frees that context after each algorithm,
    and pyproj then crashes QGIS in the next algorithm.
    """

    @wraps(function)
    def call_on_thread(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if current_thread().name.startswith(_PERSISTENT_THREAD_NAME):
            return function(*args, **kwargs)
        return _persistent_pool.submit(function, *args, **kwargs).result()

    return call_on_thread
