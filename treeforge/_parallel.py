"""Running work on threads, and stopping it after an error or Ctrl-C."""

import concurrent.futures.process  # noqa: F401 (joblib needs it, and it cannot be loaded once the main thread has ended)
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, TypeVar

from treeforge._kernels.common.interrupt import check_interrupt, shared_errors

Item = TypeVar("Item")
Result = TypeVar("Result")

RESULTS_PER_THREAD = 4  # that `iterate_results` holds at once


def count_threads(n_jobs: int | None) -> int:
    """None is one thread, or what `joblib.parallel_config` says. -1 is all cores, -2 all but one, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    import joblib  # on first use, here and elsewhere: it takes as long as numpy

    if n_jobs is None:
        n_jobs = joblib.parallel.get_active_backend()[1] or 1
    return n_jobs if n_jobs > 0 else max(1, joblib.cpu_count() + 1 + n_jobs)


def cut_rows(n_rows: int, most: int, n_threads: int = 1) -> list[slice]:
    """Even runs of at most `most` rows, or of one. Their number is a multiple of the threads, if the rows allow."""
    n_runs = min(n_threads * -(-n_rows // (n_threads * max(most, 1))), n_rows)
    return [slice(i * n_rows // n_runs, (i + 1) * n_rows // n_runs) for i in range(n_runs)]


def run_tasks(
    task: Callable[[Item], Result], items: Sequence[Item], n_threads: int, *, use_joblib: bool = False
) -> list[Result]:
    """Return `task(item)` for each item, from up to `n_threads` threads, of which the caller's is one.

    After an error or Ctrl-C, every thread stops before its next task, or where a long one calls `check_interrupt`.
    `use_joblib` borrows the threads from joblib's backend, which costs some ten milliseconds.
    """
    n_helpers = min(n_threads, len(items)) - 1
    if n_helpers < 1:
        return [task(item) for item in _until_stopped(items)]
    results: dict[int, Result] = {}
    pending, taking = enumerate(items), threading.Lock()
    errors: list[BaseException] = []
    finished = threading.Semaphore(0)  # a join that Ctrl-C interrupts takes its thread for dead

    def work() -> None:
        while True:
            check_interrupt()
            with taking:
                taken = next(pending, None)
            if taken is None:
                return
            results[taken[0]] = task(taken[1])

    def share_work() -> None:
        token = shared_errors.set(errors)
        try:
            work()
        except BaseException as error:
            errors.append(error)
        shared_errors.reset(token)
        finished.release()

    with ExitStack() as joins:
        try:
            (_borrow_threads if use_joblib else _start_threads)(share_work, n_helpers, joins)
            share_work()
            for _ in range(1 + n_helpers):
                while not finished.acquire(timeout=0.05):  # on Windows, Ctrl-C does not end a wait
                    pass
        except BaseException as error:  # Ctrl-C while starting or awaiting the helpers
            errors.append(error)
    if errors:
        raise errors[0]
    return [results[index] for index in range(len(items))]


def iterate_results(task: Callable[[Item], Result], items: Sequence[Item], n_threads: int) -> Iterator[Result]:
    """Like `run_tasks`, for results that are too large to hold all at once."""
    size = n_threads * RESULTS_PER_THREAD
    for start in range(0, len(items), size):
        yield from run_tasks(task, items[start : start + size], n_threads)


def per_thread(make: Callable[[], Result]) -> Callable[[], Result]:
    """Give each thread its own result of `make`, such as a kernel with its buffers."""
    own = threading.local()

    def get() -> Result:
        if not hasattr(own, "result"):
            own.result = make()
        result: Result = own.result
        return result

    return get


class Derived:
    """Values that are made on first use, and kept. Threads that want one at the same time wait for one of them."""

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._making = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Derived, ()

    def get(self, name: str, make: Callable[[], Result]) -> Result:
        if name not in self._values:
            with self._making:
                if name not in self._values:
                    self._values[name] = make()
        value: Result = self._values[name]
        return value


def _until_stopped(items: Sequence[Item]) -> Iterator[Item]:
    for item in items:
        check_interrupt()
        yield item


def _start_threads(work: Callable[[], None], count: int, joins: ExitStack) -> None:
    def join(thread: threading.Thread) -> None:
        if thread.is_alive():
            thread.join()

    for _ in range(count):
        thread = threading.Thread(target=work)
        joins.callback(join, thread)
        try:
            thread.start()
        except RuntimeError:  # the system has no more threads, or Python 3.12 is ending
            work()


def _borrow_threads(work: Callable[[], None], count: int, joins: ExitStack) -> None:
    from joblib import Parallel, delayed

    parallel = Parallel(1 + count, prefer="threads", return_as="generator")  # with one job it would start no thread
    joins.callback(list, parallel(delayed(work)() for _ in range(count)))
