"""Both ways of fitting on a cluster, when a worker dies, fails or is called off in the middle."""

import itertools
import os
import signal
import time

import dask.array as da
import joblib
import pytest
from cluster_cases import assert_same_trees, numbers

import treeforge as tf
from treeforge._training.builder import TreeBuilder

X, y = numbers()
GROW = TreeBuilder.build


def plain_fit():
    with joblib.parallel_config(backend="dask"):
        return tf.RandomForestClassifier(24, random_state=0).fit(X, y)


def fit_on_partitions():
    forest = tf.RandomForestClassifier(24, random_state=0)
    return tf.dask.fit(forest, da.from_array(X, chunks=(200, 4)), da.from_array(y), sample_rows=150)


@pytest.fixture(params=[plain_fit, fit_on_partitions])
def fit(request, client):
    client.wait_for_workers(2, timeout=60)
    yield request.param
    client.run(lambda: setattr(TreeBuilder, "build", GROW))


def before_tree(number, action):
    """Run on a worker, this makes it call `action` when it is about to grow its tree of that number."""
    counter = itertools.count()

    def grow(builder, seed):
        if next(counter) == number:
            action()
        return GROW(builder, seed)

    TreeBuilder.build = grow


def wait_until_nothing_is_left(client):
    def leftovers():
        on_workers = client.run(lambda dask_worker: [*dask_worker.state.tasks, *dask_worker.data])
        return [*client.cluster.scheduler.tasks, *itertools.chain(*on_workers.values())]

    deadline = time.monotonic() + 30
    while leftovers() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert leftovers() == []


def test_an_error_on_a_worker_reaches_the_caller(client, fit):
    def fail():
        raise MemoryError("no room for this tree")

    client.run(before_tree, 2, fail)
    with pytest.raises(MemoryError, match="no room for this tree") as caught:
        fit()
    wait_until_nothing_is_left(client)
    assert caught.traceback  # which holds the fit's variables all this while


@pytest.mark.skipif(os.name == "nt", reason="on Windows, os.kill would end the caller")
def test_ctrl_c_leaves_nothing_on_the_cluster(client, fit):
    caller = os.getpid()

    def interrupt():
        os.kill(caller, signal.SIGINT)
        time.sleep(0.3)

    client.run(before_tree, 1, interrupt, workers=list(client.nthreads())[:1])
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts out ignoring it
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            fit()
    finally:
        signal.signal(signal.SIGINT, handler)
    wait_until_nothing_is_left(client)
    assert caught.traceback


def test_a_killed_worker_changes_nothing(client, fit):
    undisturbed, workers = fit(), list(client.nthreads())
    wait_until_nothing_is_left(client)
    client.run(before_tree, 1, lambda: os._exit(1), workers=workers[:1])
    assert_same_trees(fit(), undisturbed)
    assert workers[0] not in client.nthreads()
    wait_until_nothing_is_left(client)


def test_a_plain_fit_sends_the_table_again_if_every_copy_is_lost(client):
    client.wait_for_workers(2, timeout=60)
    client.run(before_tree, 1, lambda: os._exit(1))
    assert_same_trees(plain_fit(), tf.RandomForestClassifier(24, random_state=0).fit(X, y))
