"""Growing the groups of trees on the cluster, without ever holding more rows than fit.

A load is the groups that a worker grows at one time, and a wave is a load for each worker. One pass over the partitions
cuts the rows for several waves. Futures are released as soon as their last user is submitted: the scheduler then frees
the data after that use, and computes it again if a worker dies with it.
"""

import itertools
import operator
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

from treeforge._model.tree import Tree
from treeforge._training.cluster import count_batch, count_threads, release, released_on_exit, results
from treeforge._training.settings import Arguments
from treeforge.dask import _workers
from treeforge.dask._memory import Capacity
from treeforge.dask._partitions import Partitions
from treeforge.dask._samples import Group
from treeforge.dask._survey import Layout

Load: TypeAlias = list[Group]


@dataclass(frozen=True, slots=True)
class Job:
    client: Any
    partitions: Partitions
    lengths: Sequence[int]
    layout: Layout
    arguments: Arguments
    seeds: Sequence[int]


def grow_groups(job: Job, groups: list[Group], capacity: Capacity, on_tree: Callable[[], object]) -> list[Tree]:
    """All trees, in order."""
    trees: dict[int, Tree] = {}
    while groups:
        waves = plan_pass(groups, capacity, len(count_threads(job.client)))
        loads = list(itertools.chain.from_iterable(waves))
        groups = groups[sum(map(len, loads)) :]
        with released_on_exit() as futures:
            pieces = iter(_submit_cuts(job, loads, futures))
            for wave in waves:
                tasks = _submit_wave(job, [(load, next(pieces)) for load in wave], futures)
                for task, grown in results(tasks):
                    for number, tree in zip(tasks[task], grown, strict=True):
                        trees[number] = tree
                        on_tree()
    return [trees[number] for number in range(len(job.seeds))]


def plan_pass(groups: list[Group], capacity: Capacity, n_workers: int) -> list[list[Load]]:
    """The waves of the next pass, for as many of the first groups as fit."""
    sample_rows = int(groups[0].counts.sum())
    per_load = max(1, capacity.working // sample_rows)
    n_waves, size = 1 + capacity.waiting // (per_load * sample_rows), per_load * n_workers
    waves = [groups[start : start + size] for start in range(0, len(groups), size)[:n_waves]]
    return [[wave[index::n_workers] for index in range(min(n_workers, len(wave)))] for wave in waves]


def _submit_cuts(job: Job, loads: list[Load], futures: list[Any]) -> list[list[Any]]:
    """For each load, the futures of what the partitions give to it."""
    tasks = {}
    for index, n_rows in enumerate(job.lengths):
        runs = [[(int(group.starts[index]), int(group.counts[index])) for group in load] for load in loads]
        if any(count for of_load in runs for _, count in of_load):
            tasks[index] = partial(_workers.cut, n_rows=n_rows, seed=(job.seeds[0], index), runs=runs)
    futures += (cuts := job.partitions.map(job.client, "cut-rows", tasks, job.layout))
    pieces = []
    for index in range(len(loads)):
        pieces.append(job.client.map(operator.itemgetter(index), cuts, key="piece", pure=False))
        futures += pieces[-1]
    release(cuts)
    return pieces


def _submit_wave(job: Job, wave: list[tuple[Load, list[Any]]], futures: list[Any]) -> dict[Any, range]:
    """The tasks that grow trees, with the numbers of those trees."""
    client, threads, name = job.client, count_threads(job.client), uuid.uuid4().hex
    workers, batch, tasks = list(threads), count_batch(len(job.seeds), sum(threads.values())), {}
    for index, (load, pieces) in enumerate(wave):
        crew = workers[index % len(workers) :: len(wave)]  # left to itself, Dask would send every load to every worker
        n_threads, n_trees = threads[crew[0]], len(load[0].trees)
        join = partial(_workers.join, layout=job.layout, arguments=job.arguments, n_threads=n_threads, n_trees=n_trees)
        futures.append(samples := client.submit(join, pieces, key=(f"join-rows-{name}", index), **_at(crew[0])))
        homes = itertools.cycle(crew)
        for position, group in enumerate(load):
            for start in group.trees[::batch]:
                numbers = range(start, min(start + batch, group.trees.stop))
                seeds, key = job.seeds[start : numbers.stop], (f"grow-trees-{name}", start)
                futures.append(client.submit(_workers.grow, samples, position, seeds, key=key, **_at(next(homes))))
                tasks[futures[-1]] = numbers
        release([samples, *pieces])
    return tasks


def _at(worker: str) -> dict[str, Any]:
    return {"workers": [worker], "allow_other_workers": True}
