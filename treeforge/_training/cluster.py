"""Growing one table's trees on the cluster behind joblib's Dask backend.

The tasks go to the backend's client, not through `joblib.Parallel`. That would fail the fit when the worker that
holds the table dies, and would leave its tasks on the cluster after an error or Ctrl-C.
"""

import itertools
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from treeforge._model.tree import Tree
from treeforge._training.builder import TreePlan, build_trees

BATCHES_PER_THREAD = 32  # a running task cannot be stopped, and is lost with its worker, so each is short
MAX_SENDS = 4  # of the table; Dask likewise gives up on a task that has outlived three workers


def build_on_dask(backend: Any, plan: TreePlan, seeds: Sequence[int], on_tree: Callable[[], object]) -> list[Tree]:
    """One tree for each seed, in their order."""
    client, failure = backend.client, None
    with keeping_a_worker(client):
        size = count_batch(len(seeds), sum(count_threads(client).values()))
        batches = [seeds[start : start + size] for start in range(0, len(seeds), size)]
        grown: dict[int, list[Tree]] = {}
        for _ in range(MAX_SENDS):
            client.wait_for_workers(1)
            with released_on_exit() as futures:
                try:
                    futures += client.scatter([plan], hash=False)
                except OSError as error:  # the worker died or retired on the way
                    failure = error
                    continue
                pending = {index: batch for index, batch in enumerate(batches) if index not in grown}
                try:
                    for task, trees in results(tasks := _submit(backend, futures[0], pending, futures)):
                        grown[tasks[task]] = trees
                        for _ in trees:
                            on_tree()
                except CancelledError:
                    if _is_held(client, futures[0]):  # the table is still there, so somebody meant it
                        raise
                else:
                    return [tree for index in range(len(batches)) for tree in grown[index]]
    message = f"The cluster lost the training data {MAX_SENDS} times. Do the workers have memory for it?"
    raise RuntimeError(message) from failure


def count_batch(n_trees: int, n_threads: int) -> int:
    """The trees in one task."""
    return -(-n_trees // (n_threads * BATCHES_PER_THREAD))


def count_threads(client: Any) -> dict[str, int]:
    """Of each worker, once there is one."""
    while not (threads := client.nthreads()):
        client.wait_for_workers(1)
    return dict(threads)


@contextmanager
def keeping_a_worker(client: Any) -> Iterator[None]:
    """An adaptive cluster starts a worker only for a pending task, and keeps its last one only for a result."""
    with released_on_exit() as futures:
        futures.append(client.submit(int, key=f"keep-worker-{uuid.uuid4().hex}"))
        futures[0].result()
        yield


@contextmanager
def released_on_exit() -> Iterator[list[Any]]:
    """A list for futures. Left to the garbage collector, they would live as long as a traceback that holds them.

    The scheduler drops the tasks that nobody wants any more. `Client.cancel` would be unsafe: given a future that was
    released before, the scheduler disconnects the client, and so forgets all that the user has persisted.
    """
    futures: list[Any] = []
    try:
        yield futures
    finally:
        release(futures)


def release(futures: Iterable[Any]) -> None:
    for future in futures:
        future.release()


def results(futures: Any) -> Iterator[tuple[Any, Any]]:
    """Each future with its result, which the cluster then forgets, as they finish. The first error is raised."""
    from distributed import as_completed

    for future in as_completed(futures):  # type: ignore[no-untyped-call]
        result = future.result()
        future.release()
        yield future, result


def _is_held(client: Any, future: Any) -> bool:
    """The future's own status may be behind: the scheduler reports a loss key by key."""
    return any(client.sync(client.scheduler.who_has, keys=[future.key]).values())


def _submit(backend: Any, plan: Any, batches: dict[int, Sequence[int]], futures: list[Any]) -> dict[Any, int]:
    """Dask deals out a group's tasks as threads fall idle only once there are over two a thread.

    It would send the earlier ones to the one worker that has the table so far, so they are given a home.
    """
    threads = backend.client.nthreads()
    homes = [[worker] for _, worker in sorted((turn, worker) for worker in threads for turn in range(threads[worker]))]
    name, tasks = f"grow-trees-{uuid.uuid4().hex}", {}
    for (index, seeds), home in zip(
        batches.items(), itertools.chain(homes, homes, itertools.repeat(None)), strict=False
    ):
        options = ({"workers": home, "allow_other_workers": True} if home else {}) | backend.submit_kwargs
        futures.append(backend.client.submit(build_trees, plan, seeds, key=(name, index), **options))
        tasks[futures[-1]] = index
    return tasks
