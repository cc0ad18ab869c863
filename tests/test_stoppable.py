import threading

import numpy as np
import pytest

from explained_models import fit_case
from treeforge._stoppable import run_stoppable
from treeforge.explain import neighbors, oob_importance, shap_values


def test_results_are_collected_in_order_though_they_finish_in_another():
    second_is_done, collected = threading.Event(), []

    def task(item, stop):
        if item == 0:
            assert second_is_done.wait(10)
        second_is_done.set()
        return item

    run_stoppable(task, range(20), 3, collected.append)
    assert collected == list(range(20))


def test_ctrl_c_stops_the_running_tasks_and_starts_no_more():
    started, n_threads = [], threading.active_count()

    def task(item, stop):
        started.append(item)
        while item and not stop[0]:
            threading.Event().wait(0.001)

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_stoppable(task, range(1000), 2, interrupt)
    assert len(started) <= 5
    assert threading.active_count() == n_threads


def test_a_task_s_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        run_stoppable(lambda item, stop: 1 / item, [2, 1, 0], 2)


@pytest.mark.parametrize(
    ("module", "call"),
    [
        ("_shap", lambda forest, X, y: shap_values(forest, X).values),
        ("_importance", lambda forest, X, y: oob_importance(forest, X, y).importances_mean),
        ("_neighbors", lambda forest, X, y: neighbors(forest, X, X, 1)[0] == 1),
    ],
)
def test_kernels_do_no_work_once_stopped(module, call, monkeypatch):
    def run_stopped(task, items, n_threads, collect=lambda _: None):
        for item in items:
            collect(task(item, bytearray([True])))

    forest, X, y, _ = fit_case("regression", "plain")
    assert np.any(call(forest, X, y))
    monkeypatch.setattr(f"treeforge.explain.{module}.run_stoppable", run_stopped)
    assert not np.any(call(forest, X, y))
