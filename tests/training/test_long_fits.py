"""Watching a fit, and stopping it. benchmarks/interrupt.py measures how soon it stops."""

import multiprocessing
import re
import signal
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import treeforge as tf
from estimator_cases import make, make_data
from treeforge import _parallel
from treeforge._kernels.common.interrupt import StoppedError, shared_errors
from treeforge._kernels.sampling import bootstrap
from treeforge._kernels.table import presort
from treeforge._model import predictor
from treeforge._training import builder, fitting, ranks
from treeforge._training.builder import TreeBuilder

X, Y = make_data(tf.RandomForestRegressor)
ENDLESS = np.arange(200_000.0)[:, None], np.arange(200_000) % 2  # each split takes off one row


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)


@contextmanager
def no_thread_left():
    earlier = set(threading.enumerate())
    yield
    for thread in set(threading.enumerate()) - earlier:
        thread.join(10)  # joblib dismisses its idle threads without waiting for them
        assert not thread.is_alive()


@contextmanager
def interrupted(model):
    """The block must end by Ctrl-C, and leave the model's earlier fit."""
    before = model.fit(X, Y).predict(X)
    with no_thread_left(), pytest.raises(KeyboardInterrupt):
        yield
    assert_array_equal(model.predict(X), before)


def interrupt_trees(monkeypatch):
    """Press Ctrl-C when a kernel first looks up from its tree. Return a list of the trees that get finished."""
    finished, unpressed = [], threading.Lock()

    class Trigger:
        """Stands in for the list of errors that a kernel looks at."""

        def __init__(self, errors):
            self.errors = errors

        def __len__(self):
            if unpressed.acquire(blocking=False):
                press_ctrl_c()
            return len(self.errors)

    class Interrupted(TreeBuilder):
        def grow(self, seed):
            token = shared_errors.set(Trigger(shared_errors.get()))
            try:
                finished.append(super().grow(seed))
            finally:
                shared_errors.reset(token)
            return finished[-1]

    for module in builder, fitting:
        monkeypatch.setattr(module, "TreeBuilder", Interrupted)
    return finished


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_bar_counts_trees_and_shows_the_time_left(n_jobs, capsys):
    with no_thread_left():
        make(tf.RandomForestRegressor, n_jobs=n_jobs, verbose=1).fit(X, Y)
    assert re.search(r" 0/8 .* 8/8 \[[\d:]+<00:00, .*tree", capsys.readouterr().err, re.DOTALL)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_inside_huge_trees(n_jobs, monkeypatch):
    forest = tf.RandomForestRegressor(4, bootstrap=False, n_jobs=n_jobs)
    with interrupted(forest):
        finished = interrupt_trees(monkeypatch)
        forest.fit(*ENDLESS)
    assert not finished


@pytest.mark.parametrize(("criterion", "n_outputs"), [("squared_error", 100), ("absolute_error", 4)])
def test_ctrl_c_stops_inside_a_node_of_few_but_costly_rows(criterion, n_outputs, monkeypatch):
    rng, tree = np.random.default_rng(0), tf.DecisionTreeRegressor(criterion=criterion, max_depth=1)
    with interrupted(tree):
        finished = interrupt_trees(monkeypatch)
        tree.fit(rng.random((1000, 200)), rng.random((1000, n_outputs)))
    assert not finished


def test_a_thread_takes_no_more_trees_once_another_has_failed(monkeypatch):
    """These trees are too small for their kernels to look up."""
    grown, grow, helper_grows = [], TreeBuilder.grow, threading.Event()

    def fail_or_grow(builder, seed):
        if threading.current_thread() is threading.main_thread():
            helper_grows.wait(60)
            raise KeyError
        helper_grows.set()
        while not shared_errors.get():
            time.sleep(0.001)
        grown.append(seed)
        return grow(builder, seed)

    monkeypatch.setattr(TreeBuilder, "grow", fail_or_grow)
    with no_thread_left(), pytest.raises(KeyError):
        tf.RandomForestRegressor(100, n_jobs=2).fit(X, Y)
    assert len(grown) == 1


def test_ctrl_c_stops_inside_the_draws_of_a_bootstrap(monkeypatch):
    forest, drawn = tf.RandomForestRegressor(1), []

    class Watched(bootstrap.Counter):
        def count(self, seed):
            drawn.append(super().count(seed))

    with interrupted(forest):
        interrupt_trees(monkeypatch)
        monkeypatch.setattr(bootstrap, "Counter", Watched)
        forest.set_params(max_samples=2**30).fit(X, Y)
    assert not drawn


def test_ctrl_c_stops_inside_a_node_of_many_weighted_classes(monkeypatch):
    rng, tree = np.random.default_rng(0), tf.DecisionTreeClassifier(criterion="entropy", max_depth=1)
    finished = interrupt_trees(monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        tree.set_params(class_weight="balanced").fit(rng.random((20_000, 10)), rng.integers(1000, size=20_000))
    assert not finished


def test_ctrl_c_stops_inside_the_ranking_of_one_column(monkeypatch):
    column = np.random.default_rng(0).random((1_000_000, 1))

    class Stopped(presort.Presorter):
        def rank(self, *arguments):
            token = shared_errors.set([KeyboardInterrupt()])  # as if the main thread had heard it
            try:
                super().rank(*arguments)
            finally:
                shared_errors.reset(token)

    monkeypatch.setattr(presort, "Presorter", Stopped)
    with pytest.raises(StoppedError):
        tf.RandomForestRegressor(1, max_depth=1).fit(column, column[:, 0])


def test_ctrl_c_stops_threads_that_have_only_just_started(monkeypatch):
    def start_threads(*arguments, start=_parallel._start_threads):
        start(*arguments)
        press_ctrl_c()

    forest = tf.RandomForestRegressor(2, bootstrap=False, n_jobs=2)
    with interrupted(forest), monkeypatch.context() as patch:
        patch.setattr(builder, "rank_columns", lambda table, _: ranks.rank_columns(table, 1))
        patch.setattr(_parallel, "_start_threads", start_threads)
        forest.fit(*ENDLESS)


def test_ctrl_c_stops_threads_that_a_backend_has_only_just_lent(monkeypatch):
    class Interrupted(joblib.Parallel):
        def __call__(self, tasks):
            results = super().__call__(tasks)
            results.throw(KeyboardInterrupt)

    class Custom(joblib.parallel.ThreadingBackend):
        pass

    forest = tf.RandomForestRegressor(2, bootstrap=False, n_jobs=2)
    with interrupted(forest), joblib.parallel_config(backend=Custom()):
        monkeypatch.setattr(joblib, "Parallel", Interrupted)
        forest.fit(*ENDLESS)


def test_ctrl_c_ends_worker_processes():
    forest = tf.RandomForestRegressor(2, bootstrap=False, n_jobs=2)
    before, workers = forest.fit(X, Y).predict(X), []

    class Interrupted(joblib.parallel.LokyBackend):
        def retrieval_context(self):
            workers.extend(self._workers._processes.values())
            press_ctrl_c()

    with joblib.parallel_config(backend=Interrupted()), pytest.raises(KeyboardInterrupt):
        forest.fit(*ENDLESS)
    assert len(workers) == 2
    assert not set(workers) & set(multiprocessing.active_children())
    assert_array_equal(forest.predict(X), before)


def test_ctrl_c_stops_the_ranking_after_a_few_columns(monkeypatch):
    forest, ranked = tf.RandomForestRegressor(2), []

    class Interrupted(presort.Presorter):
        def rank(self, features, *codes):
            ranked.extend(features)
            press_ctrl_c()

    with interrupted(forest):
        monkeypatch.setattr(presort, "Presorter", Interrupted)
        forest.fit(np.zeros((5000, 200)), np.arange(5000))
    assert 0 < len(ranked) <= ranks.GROUP_ROW_BYTES // 8


@pytest.mark.parametrize("swept", [False, True])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_prediction_after_a_few_rows(n_jobs, swept, monkeypatch):
    forest, walked, pressed = tf.RandomForestRegressor(200, n_jobs=n_jobs), [], threading.Event()

    def walk(*arguments):
        start, stop = arguments[-2:]
        walked.append(stop - start)
        if threading.current_thread() is not threading.main_thread():
            pressed.wait()
            time.sleep(0.1)  # for the main thread to tell this one
            return
        pressed.set()
        press_ctrl_c()

    rows = np.zeros((4_000_000, X.shape[1]), np.uint8)
    with interrupted(forest), monkeypatch.context() as patch:
        patch.setattr(predictor, "walk", walk)
        patch.setattr(predictor, "plan_sweep", lambda _: SimpleNamespace(sweep=walk) if swept else None)
        forest.predict(rows)
    assert 0 < sum(walked) < len(rows) / 2
