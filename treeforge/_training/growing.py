"""Sharing a forest's trees among joblib's workers."""

import itertools
from collections.abc import Callable, Sequence

from treeforge._kernels.grow.settings import Settings
from treeforge._kernels.table.layout import Table, Targets
from treeforge._kernels.tree.arrays import TreeArrays
from treeforge._parallel import per_thread, run_tasks
from treeforge._training.bags import Sampling
from treeforge._training.cluster import grow_on_dask
from treeforge._training.nursery import Gardener, Nursery, prepare

BATCHES_PER_PROCESS = 8  # enough to even out the load, few enough that setting up for each costs little


def grow_trees(
    table: Table,
    targets: Targets,
    settings: Settings,
    sampling: Sampling,
    seeds: Sequence[int],
    n_jobs: int | None,
    on_tree: Callable[[], object] | None = None,
) -> list[TreeArrays]:
    """One tree for each seed, in their order. `on_tree` is called on the caller's thread as each is done."""
    from joblib.parallel import cpu_count, get_active_backend

    backend, default_jobs = get_active_backend(prefer="threads")
    n_jobs, on_tree = n_jobs or default_jobs, on_tree or do_nothing
    n_workers = 1 if n_jobs == 1 else backend.effective_n_jobs(n_jobs)  # Dask's counts the cluster, whatever is asked
    on_threads = getattr(backend, "supports_sharedmem", False)
    nursery = prepare(table, targets, settings, sampling, n_workers if on_threads else min(n_workers, cpu_count()))
    if hasattr(backend, "client") and n_jobs != 1 and len(seeds) > 1:
        with backend.retrieval_context():  # frees the thread, if this fit is itself a task on the cluster
            return grow_on_dask(backend, grow_batch, nursery, seeds, on_tree)
    n_workers = min(n_workers, len(seeds))
    if n_workers <= 1:
        return grow_batch(nursery, seeds, on_tree)
    return (grow_on_threads if on_threads else grow_in_processes)(nursery, seeds, n_workers, on_tree)


def do_nothing() -> None:
    pass


def grow_batch(nursery: Nursery, seeds: Sequence[int], on_tree: Callable[[], object] = do_nothing) -> list[TreeArrays]:
    gardener, trees = Gardener(nursery), []
    for seed in seeds:
        trees.append(gardener.grow(seed))
        on_tree()
    return trees


def grow_in_processes(
    nursery: Nursery, seeds: Sequence[int], n_workers: int, on_tree: Callable[[], object]
) -> list[TreeArrays]:
    from joblib.parallel import Parallel, delayed, get_active_backend

    size = -(-len(seeds) // (n_workers * BATCHES_PER_PROCESS))
    tasks = (delayed(grow_batch)(nursery, seeds[start : start + size]) for start in range(0, len(seeds), size))
    return_as = "generator" if get_active_backend()[0].supports_return_generator else "list"
    trees = []
    for tree in itertools.chain.from_iterable(Parallel(n_workers, return_as=return_as, batch_size=1)(tasks)):
        trees.append(tree)
        on_tree()
    return trees


def grow_on_threads(
    nursery: Nursery, seeds: Sequence[int], n_workers: int, on_tree: Callable[[], object]
) -> list[TreeArrays]:
    gardener = per_thread(lambda: Gardener(nursery))

    def grow(seed: int) -> TreeArrays:
        tree = gardener().grow(seed)
        on_tree()
        return tree

    return run_tasks(grow, seeds, n_workers, use_joblib=True)
