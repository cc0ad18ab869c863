import signal
import threading
import time

import pytest

from treeforge._threads import once, run_tasks


@pytest.mark.parametrize("n_threads", [1, 3, 50])
def test_every_task_runs_once(n_threads):
    done = []
    run_tasks(done.append, 20, n_threads)
    assert sorted(done) == list(range(20))


def test_an_error_on_any_thread_reaches_the_caller_and_ends_the_work():
    def task(index):
        if threading.current_thread() is not threading.main_thread():
            raise KeyError(index)
        time.sleep(0.001)

    with pytest.raises(KeyError):
        run_tasks(task, 10**9, 3)


@pytest.mark.parametrize("n_tasks", [2, 10**9], ids=["while waiting", "while working"])
def test_ctrl_c_leaves_no_thread_running(n_tasks):
    helper_started, finished = threading.Event(), []

    def task(_):
        if threading.current_thread() is threading.main_thread():
            helper_started.wait()
        elif not helper_started.is_set():
            helper_started.set()
            time.sleep(0.05)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.05)
            finished.append(True)
        else:
            time.sleep(0.001)

    with pytest.raises(KeyboardInterrupt):
        run_tasks(task, n_tasks, 2)
    assert finished


def test_threads_that_ask_at_once_share_one_result():
    get, results = once(lambda: time.sleep(0.02) or object()), []
    run_tasks(lambda _: results.append(get()), 4, 4)
    assert len(set(results)) == 1
