"""Fits on a Dask cluster of two one-thread workers on this machine.

    python -m benchmarks.cluster speed          against two local threads, and the bytes that reach each worker
    python -m benchmarks.cluster sorted FILE    accuracy on a Parquet file sorted by its column `target`
    python -m benchmarks.cluster memory         generated data of four times a worker's memory limit
    python -m benchmarks.cluster estimate       100 workers and a billion rows, worked out from measured costs

Prints Markdown. Memory is read from Linux's /proc.
"""

import argparse
import math
import pickle
import time
from contextlib import contextmanager
from dataclasses import replace
from unittest import mock

import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from distributed.comm import tcp

import treeforge
from treeforge import RandomForestClassifier
from treeforge._data.schema import Schema
from treeforge._tasks.classification import Classification
from treeforge.dask import _workers
from treeforge.dask._memory import Capacity, count_capacity
from treeforge.dask._samples import count_draws, plan_groups
from treeforge.dask._scheduling import plan_pass
from treeforge.dask._survey import Layout, _inspect

from . import datasets
from .measuring import pickled_megabytes, resident_megabytes, timed
from .reporting import figure, print_header, print_row, print_setting

N_FEATURES = 28
ROW_BYTES = 4 * N_FEATURES


@contextmanager
def two_workers(memory_limit="auto"):
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=memory_limit, **loopback) as cluster,
        Client(cluster) as client,
    ):
        treeforge.dask.fit(RandomForestClassifier(2), *generate(4, 100))  # so that no import is timed
        yield client


def generate(n_partitions, rows_each):
    """Lazy uniform features, and two classes that depend on five of them."""
    X = da.random.default_rng(0).random((n_partitions * rows_each, N_FEATURES), np.float32, chunks=(rows_each, -1))
    return X, X.map_blocks(label, drop_axis=1, dtype=bool)


def label(X):
    a, b, c, d, e = X.T[:5]
    return np.sin(np.pi * a * b) + 2 * (c - 0.5) ** 2 + d + e / 2 > 1.45


def meter_messages(dask_worker):
    """From now on, count every byte that this worker is sent, by whomever."""
    decode, dask_worker.n_received = tcp.from_frames, 0

    def count(frames, **options):
        dask_worker.n_received += sum(memoryview(frame).nbytes for frame in frames)
        return decode(frames, **options)

    tcp.from_frames = count


def read_meter(dask_worker):
    megabytes, dask_worker.n_received = dask_worker.n_received / 1e6, 0
    return megabytes


def listed(values):
    return ", ".join(map(figure, values))


def speed(options):
    X, y, _ = datasets.clusters(options.rows)
    forest = RandomForestClassifier(options.trees, n_jobs=2, random_state=0)
    with two_workers() as client:
        client.run(meter_messages)
        local = timed(forest.fit, X, y)
        print_header(f"{options.trees} trees on {X.nbytes / 1e6:.0f} MB", "seconds", "ratio", "MB to each worker")
        print_row("two local threads", figure(local), "", "")

        def report(name, seconds):
            print_row(name, figure(seconds), f"{seconds / local:.2f}", listed(client.run(read_meter).values()))

        with joblib.parallel_config(backend="dask"):
            report("`fit` on two workers", timed(forest.fit, X, y))
        table = da.random.default_rng(0).random((40_000, N_FEATURES), np.float32, chunks=(1_000, -1))
        treeforge.dask.predict(forest, table).compute()
        received = listed(client.run(read_meter).values())
    print(f"\nTo predict 40 partitions with that model of {pickled_megabytes(forest):.0f} MB, they got {received} MB.")


def sorted_by_label(options):
    table = pd.read_parquet(options.file).sample(frac=1, random_state=0)
    test, train = table[: len(table) // 5], table[len(table) // 5 :].sort_values("target", ignore_index=True)
    frame, forest = dd.from_pandas(train, npartitions=16), RandomForestClassifier(n_jobs=2, random_state=0)
    print_header(f"sample, of {len(train):,} rows", "`treeforge.dask.fit`", "local, with `max_samples`")
    with two_workers():
        for rows in (len(train) // 30, len(train) // 10, len(train) // 3):
            ours = treeforge.dask.fit(forest, frame.drop(columns="target"), frame["target"], sample_rows=rows)
            local = RandomForestClassifier(n_jobs=2, random_state=0, max_samples=rows)
            local.fit(train.drop(columns="target"), train["target"])
            print_row(f"{rows:,}", *(f"{model.score(test, test['target']):.3f}" for model in (ours, local)))


def memory(options):
    limit, rows_each = options.limit * 10**6, 100_000
    X, y = generate(math.ceil(4 * limit / ROW_BYTES / rows_each), rows_each)
    with two_workers(limit) as client:
        workers = set(client.nthreads())
        forest, seconds = clocked(treeforge.dask.fit, RandomForestClassifier(options.trees, random_state=0), X, y)
        peaks, n_lost = client.run(resident_megabytes, "VmHWM").values(), len(workers - set(client.nthreads()))
    test = np.random.default_rng(1).random((10_000, N_FEATURES), np.float32)
    print_header(f"{options.trees} trees on {len(X):,} rows", "")
    print_row("data, MB", figure(X.nbytes / 1e6))
    print_row("a worker's limit, MB", options.limit)
    print_row("`sample_rows_`", f"{forest.sample_rows_:,}")
    print_row("seconds", figure(seconds))
    print_row("peak of each worker, MB", listed(peaks))
    print_row("workers lost", n_lost)
    print_row("peak of the client, with the scheduler and the forest, MB", figure(resident_megabytes("VmHWM")))
    print_row("accuracy on new rows", f"{forest.score(test, label(test)):.3f}")


def clock_piece():
    """Processor seconds of the client and the scheduler for each piece that a partition gives to a sample."""
    n_partitions, n_samples = 100, 20
    X, y = generate(n_partitions, n_samples)
    one_sample_a_load = mock.patch("treeforge.dask._fit.find_capacity", return_value=Capacity(n_partitions, len(X)))
    with two_workers(), one_sample_a_load:
        start = time.process_time()
        treeforge.dask.fit(RandomForestClassifier(n_samples), X, y, sample_rows=n_partitions)
        return (time.process_time() - start) / (n_partitions * n_samples)


def estimate(options):
    n_workers, n_threads, worker_memory, n_partitions, rows_each, n_trees = 100, 4, 16e9, 1_000, 10**6, 500
    storage, network = 250e6, 1e9  # bytes a second for one machine: assumed, not measured
    layout = Layout(Schema(N_FEATURES), Classification((np.arange(2, dtype=np.int32),)), np.dtype(np.float32), False)
    capacity = count_capacity(layout, worker_memory, n_threads)
    groups = plan_groups([rows_each] * n_partitions, capacity.working, n_trees)
    waves = plan_pass(groups, capacity, n_workers)
    assert sum(map(len, waves)) == len(groups), "the sums below are for one pass, and one group a load"
    arguments = RandomForestClassifier()._plan_fit()
    arguments = replace(arguments, max_samples=count_draws(arguments, n_partitions * rows_each, capacity.working))

    X, y, _ = datasets.clusters(capacity.working)
    part, runs = (X[:rows_each], y[:rows_each], None), [[(group.starts[0], group.counts[0])] for group in groups]
    _, surveying = clocked(_inspect, *part, arguments, index=0)
    _, cutting = clocked(_workers.cut, *part, layout, n_rows=rows_each, seed=(0, 0), runs=runs)
    load, joining = clocked(_workers.join, [[(X, y[:, None])]], layout=layout, arguments=arguments, n_threads=1)
    tree, growing = clocked(_workers.grow, load, 0, [0])
    tree_bytes, piece, n_pieces = len(pickle.dumps(tree)), clock_piece(), n_partitions * len(groups)

    reading = 2 * n_partitions * rows_each * ROW_BYTES / (n_workers * storage)
    per_thread = math.ceil(n_partitions / (n_workers * n_threads))
    n_rounds = sum(math.ceil(len(wave[0][0].trees) / n_threads) for wave in waves)
    steps = [
        ("read all partitions twice", f"assumed: {storage / 1e6:.0f} MB/s a worker", reading),
        ("survey and cut them", f"{surveying + cutting:.2f} s a partition", per_thread * (surveying + cutting)),
        (f"schedule {n_pieces:,} pieces", f"{piece * 1e3:.2f} ms each", n_pieces * piece),
        ("move the samples", f"assumed: {network / 1e9:.0f} GB/s a worker", len(waves) * X.nbytes / network),
        ("join and rank them", f"{joining:.1f} s each, on one thread", len(waves) * joining),
        ("grow the trees", f"{growing:.1f} s each", n_rounds * growing),
        ("fetch the trees", f"{tree_bytes / 1e6:.0f} MB each", n_trees * tree_bytes / network),
    ]
    print(f"\n{len(groups)} samples of {capacity.working:,} rows, in {len(waves)} waves.")
    print_header("step", "cost", "seconds")
    for step, cost, seconds in [*steps, ("in all", "", sum(seconds for *_, seconds in steps))]:
        print_row(step, cost, f"{seconds:.0f}")


def clocked(call, *arguments, **options):
    start = time.perf_counter()
    return call(*arguments, **options), time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)

    def add(name, run, **defaults):
        command = commands.add_parser(name)
        command.set_defaults(run=run)
        for option, default in defaults.items():
            command.add_argument(f"--{option}", type=int, default=default, help="default: %(default)s")
        return command

    add("speed", speed, rows=600_000, trees=100)
    add("sorted", sorted_by_label).add_argument("file")
    add("memory", memory, limit=500, trees=100)
    add("estimate", estimate)
    options = parser.parse_args()
    print_setting(["treeforge"], 2)
    options.run(options)


if __name__ == "__main__":
    main()
