"""How long Ctrl-C takes to stop a fit or a prediction.

    python -m benchmarks.interrupt

Each call is interrupted at several moments, and its longest wait is shown. Prints Markdown.
"""

import os
import signal
import threading
import time

import joblib
import numpy as np
import pandas as pd

import treeforge as tf

from . import reporting
from .reporting import figure, print_header, print_row

MOMENTS = (0.1, 0.4, 0.9, 1.6)  # seconds into the call


def seconds_to_stop(call, moment):
    """NaN if the call ends first. The wait counts from when the signal is due, since sending it needs the GIL."""
    timer = threading.Timer(moment, os.kill, (os.getpid(), signal.SIGINT))
    due = time.perf_counter() + moment
    try:
        timer.start()
        call()
        timer.cancel()
        timer.join()
    except KeyboardInterrupt:
        return time.perf_counter() - due
    return np.nan


def make_calls(n_rows, n_jobs):
    rng = np.random.default_rng(0)
    X, y = rng.random((n_rows, 8)), rng.random(n_rows)
    wide, outputs = rng.random((n_rows // 100, 250)), rng.random((n_rows // 100, 100))
    words = np.arange(n_rows // 10).astype(str).astype(object)[rng.integers(n_rows // 10, size=n_rows)]
    frame = pd.DataFrame({name: pd.Series(words, dtype=dtype) for name, dtype in [("a", object), ("b", "str")]})
    column, classes = rng.random((10 * n_rows, 1)), (y[::20] * 1000).astype(int)
    entropy_tree = tf.DecisionTreeClassifier(criterion="entropy", class_weight="balanced")
    forest = tf.RandomForestRegressor(100, n_jobs=n_jobs)
    fitted = tf.RandomForestRegressor(100, n_jobs=n_jobs).fit(X[:5000], y[:5000])

    def fit_in_processes():
        with joblib.parallel_config(backend="loky"):
            forest.fit(X[: n_rows // 4, :2], y[: n_rows // 4])

    return {
        f"one tree, {n_rows:,} rows": lambda: tf.DecisionTreeRegressor().fit(X[:, :1], y),
        f"a forest on threads, {n_rows:,} rows": lambda: forest.fit(X, y),
        f"a forest in processes, {n_rows // 4:,} rows": fit_in_processes,
        f"100 outputs, {len(wide):,} rows": lambda: forest.fit(wide, outputs),
        f"absolute error, {len(wide):,} rows": lambda: tf.DecisionTreeRegressor(criterion="absolute_error").fit(
            wide, y[: len(wide)]
        ),
        f"entropy, 1,000 weighted classes, {n_rows // 20:,} rows": lambda: entropy_tree.fit(X[::20], classes),
        f"ranking one column, {len(column):,} rows": lambda: tf.DecisionTreeRegressor().fit(column, column[:, 0]),
        "a bootstrap of 2**30 draws": lambda: tf.RandomForestRegressor(max_samples=2**30).fit(X[:100], y[:100]),
        f"a frame of text, {n_rows:,} rows": lambda: forest.fit(frame, y),
        f"predict, {n_rows:,} rows": lambda: fitted.predict(X),
    }


def main():
    options = reporting.make_parser(__doc__).parse_args()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
    reporting.print_setting(["treeforge"], options.jobs)
    print_header("call", "longest wait, s")
    for name, call in make_calls(round(2_000_000 * options.scale), options.jobs).items():
        print_row(name, figure(np.fmax.reduce([seconds_to_stop(call, moment) for moment in MOMENTS])))


if __name__ == "__main__":
    main()
