"""Short tasks on plain threads. A joblib call costs some ten milliseconds, more than many predictions take."""

import threading
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def run_tasks(task: Callable[[int], object], n_tasks: int, n_threads: int) -> None:
    """Call `task(0)` to `task(n_tasks - 1)` on up to `n_threads` threads, of which the caller's is one.

    An error or Ctrl-C ends the work once the running tasks return, so each should take well under a second.
    """
    pending = iter(range(n_tasks))
    errors: list[BaseException] = []

    def work() -> None:
        try:
            while not errors and (index := next(pending, None)) is not None:
                task(index)
        except BaseException as error:
            errors.append(error)

    def assist() -> None:
        work()
        finished.release()

    finished = threading.Semaphore(0)  # a join that Ctrl-C interrupts takes its thread for dead
    helpers = [threading.Thread(target=assist) for _ in range(min(n_threads, n_tasks) - 1)]
    try:
        for helper in helpers:
            helper.start()
        work()
        for _ in helpers:
            finished.acquire()
    except BaseException as error:  # Ctrl-C while starting or awaiting the helpers
        errors.append(error)
    for helper in filter(threading.Thread.is_alive, helpers):
        helper.join()
    if errors:
        raise errors[0]


def once(make: Callable[[], Result]) -> Callable[[], Result]:
    """Put off `make` until its result is wanted. Threads that want it at the same time wait for one of them."""
    made: list[Result] = []
    making = threading.Lock()

    def get() -> Result:
        if not made:
            with making:
                if not made:
                    made.append(make())
        return made[0]

    return get
