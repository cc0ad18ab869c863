"""Clusters whose workers come and go, or share a host. Each test has its own, of threads, which start quickly."""

import time
from concurrent.futures import CancelledError
from functools import partial

import dask.array as da
import distributed.system
import pytest
from cluster_cases import assert_same_trees, fit_on_partitions, local_client, numbers, plain_fit, wait_until

import treeforge as tf
from treeforge._training import backends, cluster
from treeforge._training.builder import TreeBuilder
from treeforge.dask import _fit

LOCAL = tf.RandomForestClassifier(12, random_state=0).fit(*numbers())


def precede(monkeypatch, owner, name, action):
    function = getattr(owner, name)

    def after_action(*arguments, **options):
        action()
        return function(*arguments, **options)

    monkeypatch.setattr(owner, name, after_action)


def test_an_adaptive_cluster_starts_from_no_workers_and_returns_to_none(monkeypatch):
    with local_client(n_workers=0, processes=False) as client:
        client.cluster.adapt(minimum=0, maximum=1, interval="20ms")
        wait_until_retired = partial(wait_until, lambda: not client.nthreads())
        # These steps have no task pending. On a large table they outlast the cluster's patience.
        precede(monkeypatch, backends, "plan_trees", wait_until_retired)
        precede(monkeypatch, client, "scatter", partial(time.sleep, 0.3))
        precede(monkeypatch, _fit, "find_capacity", partial(time.sleep, 0.3))
        assert_same_trees(plain_fit(), LOCAL)
        wait_until_retired()
        assert len(fit_on_partitions()) == 12
        wait_until_retired()


@pytest.mark.parametrize("step", ["_submit", "results"])
def test_a_plain_fit_sends_the_table_again_if_every_copy_is_lost(monkeypatch, step):
    def replace_the_worker_once():
        if not lost:
            lost.extend(client.nthreads())
            client.sync(client.cluster.scheduler.remove_worker, lost[0], stimulus_id="lost")
            client.cluster.scale(2)

    with local_client(n_workers=1, processes=False) as client:
        lost, sends = [], []
        precede(monkeypatch, cluster, step, replace_the_worker_once)
        precede(monkeypatch, TreeBuilder, "grow", partial(wait_until, lambda: len(sends) > 1))
        precede(monkeypatch, client, "scatter", partial(sends.append, None))
        assert_same_trees(plain_fit(), LOCAL)
        assert len(sends) == 2


def test_a_table_that_never_arrives_is_given_up(monkeypatch):
    def fail():
        raise ConnectionResetError

    with local_client(n_workers=1, processes=False) as client:
        precede(monkeypatch, client, "scatter", fail)
        with pytest.raises(RuntimeError, match="lost the training data 4 times") as caught:
            plain_fit()
        assert isinstance(caught.value.__cause__, ConnectionResetError)


def test_a_fit_whose_tasks_somebody_cancels_does_not_start_again(monkeypatch):
    with local_client(n_workers=1, processes=False) as client:
        results = cluster.results
        monkeypatch.setattr(cluster, "results", lambda tasks: client.cancel(list(tasks)) or results(tasks))
        with pytest.raises(CancelledError):
            plain_fit()


def test_workers_without_a_memory_limit_share_their_host(monkeypatch):
    def count_sample_rows():
        return tf.dask.fit(tf.RandomForestClassifier(1), *map(da.from_array, numbers())).sample_rows_

    with local_client(n_workers=1, processes=False, memory_limit=None) as client:
        monkeypatch.setattr(distributed.system, "MEMORY_LIMIT", 500_000)
        alone = count_sample_rows()
        client.cluster.scale(8)
        client.wait_for_workers(8)
        assert 1 < count_sample_rows() == alone // 8
