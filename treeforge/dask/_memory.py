"""How many rows the workers' memory holds."""

import socket
from collections import Counter
from dataclasses import dataclass
from typing import Any

from treeforge._kernels.table.layout import MAX_ROWS
from treeforge.dask._partitions import require_dask
from treeforge.dask._survey import Layout

# Dask spills to disk from 60% on, and Python and the partitions in hand need room too.
WORKING_SHARE = 0.25
WAITING_SHARE = 0.2
THREAD_BYTES_PER_ROW = 160  # a thread's buffers, and the tree that it is growing


@dataclass(frozen=True, slots=True)
class Capacity:
    """Rows for one worker."""

    working: int  # in samples that trees are growing on: as pieces, joined, and as rank codes in two layouts
    waiting: int  # besides, in pieces for later samples


@dataclass(frozen=True)
class _Worker:
    host: str
    host_memory: int
    memory_limit: int | None
    n_threads: int


def count_capacity(layout: Layout, memory: float, n_threads: int) -> Capacity:
    n_features, size = layout.schema.n_features, layout.dtype.itemsize
    plain = n_features * size + 8 * (layout.task.n_outputs + layout.is_weighted)
    working = 2 * plain + 2 * n_features * min(size, 4) + n_threads * THREAD_BYTES_PER_ROW
    return Capacity(min(max(1, int(memory * WORKING_SHARE / working)), MAX_ROWS), int(memory * WAITING_SHARE / plain))


def find_capacity(client: Any, layout: Layout) -> Capacity:
    """What every worker can hold. Those without a memory limit have an equal share of their host's memory."""
    while not (workers := client.run(_describe_worker, on_error="ignore").values()):
        client.wait_for_workers(1)
    n_on_host = Counter(worker.host for worker in workers)
    found = [
        count_capacity(layout, worker.memory_limit or worker.host_memory / n_on_host[worker.host], worker.n_threads)
        for worker in workers
    ]
    return Capacity(min(each.working for each in found), min(each.waiting for each in found))


def _describe_worker(dask_worker: Any) -> _Worker:
    limit, host_memory = dask_worker.memory_manager.memory_limit, require_dask("distributed.system").MEMORY_LIMIT
    return _Worker(socket.gethostname(), host_memory, limit, dask_worker.state.nthreads)
