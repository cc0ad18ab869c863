"""Both ways of fitting on a cluster, when a worker dies, fails or is called off in the middle."""

import itertools
import os
import signal
import time
from contextlib import contextmanager

import dask.array as da
import pytest
from cluster_cases import assert_same_trees, fit_on_partitions, numbers, plain_fit, wait_until
from distributed import futures_of, wait

import treeforge as tf
from treeforge._training.builder import TreeBuilder

each_fit = pytest.mark.parametrize("fit", [plain_fit, fit_on_partitions])


@contextmanager
def before_tree(client, number, action, n_workers=2):
    """Make that many workers call `action` when they are about to grow their tree of that number."""

    def plant():
        counter, grow = itertools.count(), TreeBuilder.grow

        def grow_after_action(builder, seed):
            if next(counter) == number:
                action()
            return grow(builder, seed)

        TreeBuilder.grow, TreeBuilder.usual_grow = grow_after_action, grow

    client.wait_for_workers(2, timeout=120)
    workers = list(client.nthreads())[:n_workers]
    client.run(plant, workers=workers)
    try:
        yield workers
    finally:
        if alive := [worker for worker in workers if worker in client.nthreads()]:
            client.run(lambda: setattr(TreeBuilder, "grow", TreeBuilder.usual_grow), workers=alive)


def wait_until_only(client, futures=()):
    """Until the scheduler and the workers know of nothing but these."""

    def list_keys():
        on_workers = client.run(lambda dask_worker: [*dask_worker.state.tasks, *dask_worker.data])
        return {*client.cluster.scheduler.tasks, *itertools.chain(*on_workers.values())}

    wait_until(lambda: list_keys() == {future.key for future in futures})


@contextmanager
def leaving_the_users_data(client, error, message=None):
    """The block must raise the error, and leave on the cluster what was there before and nothing else."""
    X, y = (da.from_array(array, chunks=(200, 4)[: array.ndim]).persist() for array in numbers())
    futures = [client.submit(abs, -7), *futures_of([X, y])]
    wait(futures)
    with pytest.raises(error, match=message) as caught:
        yield X, y
    wait_until_only(client, futures)
    assert caught.traceback  # which holds the fit's variables all this while
    assert (futures[0].result(), X.sum().compute()) == (7, pytest.approx(numbers()[0].sum()))
    for future in futures:
        future.release()
    wait_until_only(client)


@each_fit
def test_an_error_in_a_tree_reaches_the_caller(client, fit):
    def fail():
        raise MemoryError("no room for this tree")

    with before_tree(client, 2, fail), leaving_the_users_data(client, MemoryError, "no room for this tree"):
        fit()


def test_a_failed_fit_on_persisted_arrays_leaves_them(client):
    with leaving_the_users_data(client, ValueError, "monotonic_cst needs one entry") as (X, y):
        tf.dask.fit(tf.RandomForestClassifier(4, monotonic_cst=[1]), X, y, sample_rows=150)
    with leaving_the_users_data(client, ValueError, "continuous") as (X, y):
        tf.dask.fit(tf.RandomForestClassifier(4), X, y / 7)


@pytest.mark.skipif(os.name == "nt", reason="on Windows, os.kill would end the caller")
@each_fit
def test_ctrl_c_ends_the_fit_and_nothing_else(client, fit):
    caller = os.getpid()

    def interrupt():
        os.kill(caller, signal.SIGINT)
        time.sleep(0.3)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts out ignoring it
    try:
        with before_tree(client, 1, interrupt, n_workers=1), leaving_the_users_data(client, KeyboardInterrupt):
            fit()
    finally:
        signal.signal(signal.SIGINT, handler)


@each_fit
def test_a_killed_worker_changes_nothing(client, fit):
    undisturbed = fit()
    wait_until_only(client)
    with before_tree(client, 1, lambda: os._exit(1), n_workers=1) as (killed,):
        assert_same_trees(fit(), undisturbed)
        assert killed not in client.nthreads()
    client.wait_for_workers(2, timeout=120)
    wait_until_only(client)
