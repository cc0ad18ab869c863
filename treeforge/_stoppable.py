"""Tasks of unknown length on threads. Their kernels watch a flag, so Ctrl-C need not wait for them to finish.

Only the main thread hears Ctrl-C, so here it must stay free to set the flag. In `run_tasks` it works too, which spares
short tasks the start of a thread.
"""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def run_stoppable(
    task: Callable[[Item, bytearray], Result],
    items: Iterable[Item],
    n_threads: int,
    collect: Callable[[Result], object] = lambda _: None,
) -> None:
    """Call `task(item, stop)` for each item, and `collect` on the results in their order, with few held at once.

    After an error or Ctrl-C, `stop[0]` is set, and a task may return anything.
    """
    stop = bytearray(1)
    started: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(n_threads)
    try:
        for item in items:
            started.append(pool.submit(task, item, stop))
            if len(started) > 2 * n_threads:
                collect(started.popleft().result())
        while started:
            collect(started.popleft().result())
    finally:
        stop[0] = True
        pool.shutdown(cancel_futures=True)
