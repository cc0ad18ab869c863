"""Sharing a forest's trees among the threads, processes or cluster of joblib's backend."""

import itertools
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from treeforge._kernels.common.interrupt import StoppedError, shared_errors
from treeforge._model.tree import Tree
from treeforge._parallel import run_tasks
from treeforge._training.builder import TrainingSet, TreePlan, build_trees, plan_trees
from treeforge._training.cluster import build_on_dask
from treeforge._training.settings import Arguments

BATCHES_PER_PROCESS = 8  # enough to even out the load, few enough that setting up for each costs little


def build_forest(arguments: Arguments, data: TrainingSet, seeds: Sequence[int]) -> list[Tree]:
    """One tree for each seed, in their order."""
    from joblib.parallel import cpu_count, get_active_backend

    backend, _ = get_active_backend(prefer="threads")  # with a preference, joblib forgets a configured n_jobs
    n_jobs = arguments.n_jobs or get_active_backend()[1]  # None is one thread, or all of a Dask cluster
    # Dask's backend counts the cluster, whatever is asked, and an adaptive one may have no worker just now.
    n_workers = 1 if n_jobs == 1 else max(1, backend.effective_n_jobs(n_jobs))
    on_threads = getattr(backend, "supports_sharedmem", False)
    plan = plan_trees(arguments, data, n_workers if on_threads else min(n_workers, cpu_count()), len(seeds))
    with show_progress(len(seeds), arguments.verbose) as on_tree:
        if hasattr(backend, "client") and n_jobs != 1 and len(seeds) > 1:
            with backend.retrieval_context():  # frees the thread, if this fit is itself a task on the cluster
                return build_on_dask(backend, plan, seeds, on_tree)
        n_workers = 1 if on_threads and not arguments.repays_threads else min(n_workers, len(seeds))
        build = _build_on_threads if on_threads or n_workers <= 1 else _build_in_processes
        return build(plan, seeds, n_workers, on_tree)


@contextmanager
def show_progress(n_trees: int, verbose: int) -> Iterator[Callable[[], object]]:
    """A function for any thread to call when it has finished a tree."""
    if not verbose:
        yield lambda: None
        return
    from tqdm.auto import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        monitor_interval = 0  # tqdm's watchdog thread would outlive the fit

    def count_tree() -> None:
        with counting:
            bar.update()

    counting = threading.Lock()
    with Bar(total=n_trees, unit="tree", miniters=1) as bar:
        yield count_tree


def _build_on_threads(
    plan: TreePlan, seeds: Sequence[int], n_workers: int, on_tree: Callable[[], object]
) -> list[Tree]:
    from joblib.parallel import ThreadingBackend, get_active_backend

    pending = deque([*seeds, *[None] * n_workers])  # each thread stops at a None

    def take_seeds(taken: list[int]) -> Iterator[int]:
        errors = shared_errors.get()  # a look at these costs far less than `check_interrupt`
        while (seed := pending.popleft()) is not None:
            if errors:
                raise StoppedError
            taken.append(seed)
            yield seed
            on_tree()

    def build_some(_: int) -> Iterator[tuple[int, Tree]]:
        taken: list[int] = []
        return zip(taken, build_trees(plan, take_seeds(taken)), strict=True)

    # joblib's own threads are no different from ours, but it takes up to ten milliseconds to see that they are done.
    is_custom = type(get_active_backend(prefer="threads")[0]) is not ThreadingBackend
    parts = run_tasks(build_some, range(n_workers), n_workers, use_joblib=is_custom)
    tree_of = dict(itertools.chain.from_iterable(parts))
    return [tree_of[seed] for seed in seeds]


def _build_in_processes(
    plan: TreePlan, seeds: Sequence[int], n_workers: int, on_tree: Callable[[], object]
) -> list[Tree]:
    from joblib.parallel import Parallel, delayed, get_active_backend

    size = -(-len(seeds) // (n_workers * BATCHES_PER_PROCESS))
    tasks = (delayed(build_trees)(plan, seeds[start : start + size]) for start in range(0, len(seeds), size))
    return_as = "generator" if get_active_backend()[0].supports_return_generator else "list"
    trees = []
    for tree in itertools.chain.from_iterable(Parallel(n_workers, return_as=return_as, batch_size=1)(tasks)):
        trees.append(tree)
        on_tree()
    return trees
