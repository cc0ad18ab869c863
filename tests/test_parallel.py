import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import treeforge as tf
from treeforge._kernels.common.interrupt import StoppedError, check_interrupt, shared_errors
from treeforge._parallel import Derived, iterate_results, run_tasks
from treeforge.explain import neighbors, oob_importance, shap_values


@pytest.mark.parametrize("n_threads", [1, 3, 50])
def test_every_task_runs_once(n_threads):
    done = []
    run_tasks(done.append, range(20), n_threads)
    assert sorted(done) == list(range(20))


def test_the_caller_does_the_work_of_threads_that_cannot_start(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert run_tasks(abs, range(-9, 0), 3) == list(range(9, 0, -1))


def test_a_thread_that_outlives_the_main_one_can_be_the_first_to_fit():
    code = """
import threading, treeforge

def fit():
    threading.main_thread().join()
    print(treeforge.RandomForestClassifier(3, bootstrap=False).fit([[0], [1]], [7, 8]).predict([[1]]))

threading.Thread(target=fit).start()
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "[8]\n", result.stderr


def test_an_error_on_any_thread_reaches_the_caller_and_ends_the_work():
    def task(index):
        if threading.current_thread() is not threading.main_thread():
            raise KeyError(index)
        time.sleep(0.001)

    with pytest.raises(KeyError):
        run_tasks(task, range(10**9), 3)


@pytest.mark.parametrize("n_tasks", [2, 10**9], ids=["while waiting", "while working"])
def test_ctrl_c_leaves_no_thread_running(n_tasks):
    helper_started, finished = threading.Event(), []

    def task(_):
        if threading.current_thread() is threading.main_thread():
            helper_started.wait()
        elif not helper_started.is_set():
            helper_started.set()
            time.sleep(0.05)
            signal.raise_signal(signal.SIGINT)
            time.sleep(0.05)
            finished.append(True)
        else:
            time.sleep(0.001)

    with pytest.raises(KeyboardInterrupt):
        run_tasks(task, range(n_tasks), 2)
    assert finished


def test_ctrl_c_is_heard_though_it_does_not_wake_the_waiting_thread():
    """So it is on Windows."""
    helper_started, stopped = threading.Event(), []

    def task(_):
        if threading.current_thread() is threading.main_thread():
            helper_started.wait()
            return
        helper_started.set()
        time.sleep(0.05)
        signal.raise_signal(signal.SIGINT)
        with pytest.raises(StoppedError):  # noqa: PT012
            for _ in range(1000):
                check_interrupt()
                time.sleep(0.01)
        stopped.append(True)

    with pytest.raises(KeyboardInterrupt):
        run_tasks(task, range(2), 2)
    assert stopped


@pytest.mark.parametrize("run", [run_tasks, iterate_results])
def test_results_come_in_order_though_they_finish_in_another(run):
    second_is_done = threading.Event()

    def task(item):
        if item == 0:
            assert second_is_done.wait(10)
        second_is_done.set()
        return item

    assert list(run(task, range(20), 3)) == list(range(20))


def test_ctrl_c_stops_the_running_tasks_and_starts_no_more():
    started, n_threads = [], threading.active_count()

    def task(item):
        started.append(item)
        while threading.current_thread() is not threading.main_thread():
            check_interrupt()
            time.sleep(0.001)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_tasks(task, range(1000), 3)
    assert len(started) <= 3
    assert threading.active_count() == n_threads


@pytest.mark.parametrize(
    ("module", "call"),
    [
        ("explain._shap", lambda forest, X, y: shap_values(forest, X[:20_000])),
        ("explain._importance", oob_importance),
        ("explain._neighbors", lambda forest, X, y: neighbors(forest, X[:9], X, 1)),
        ("_model.quantiles", lambda forest, X, y: forest.predict_quantiles(X[:9], 0.5)),
    ],
)
def test_a_long_kernel_stops_once_another_thread_has_failed(module, call, monkeypatch):
    def run_unchecked(task, items, n_threads):
        token = shared_errors.set([KeyboardInterrupt()])
        try:
            return list(map(task, items))
        finally:
            shared_errors.reset(token)

    X = np.random.default_rng(0).integers(200, size=(1_500_000, 2), dtype=np.uint8)
    y, depth = X.sum(axis=1), 10 if module in ("explain._shap", "explain._importance") else 1
    forest = tf.RandomForestRegressor(2, max_depth=depth, keep_targets=depth == 1, random_state=0).fit(X, y)
    monkeypatch.setattr(f"treeforge.{module}.{'run_tasks' if depth == 1 else 'iterate_results'}", run_unchecked)
    with pytest.raises(StoppedError):
        call(forest, X, y)


def test_threads_that_ask_at_once_share_one_result():
    derived = Derived()
    results = run_tasks(lambda _: derived.get("one", lambda: time.sleep(0.02) or object()), range(4), 4)
    assert len(set(results)) == 1
