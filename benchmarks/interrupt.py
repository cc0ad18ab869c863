"""How long Ctrl-C takes to stop each kind of call.

    python -m benchmarks.interrupt

A timer sends a signal every 10 ms, and its handler notes when it is heard. After a few seconds it raises
KeyboardInterrupt. The longest silence is shown, up to the end of the call. Prints Markdown, and fails above a second.
"""

import pickle
import signal
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import scipy.sparse

import treeforge as tf
from treeforge import convert, explain

from . import reporting
from .reporting import print_header, print_row

TICK, LIMIT = 0.01, 1.0  # seconds


def longest_wait(call, seconds):
    heard = [time.perf_counter()]

    def hear(*_):
        heard.append(time.perf_counter())
        if heard[-1] > heard[0] + seconds:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, hear)
    with suppress(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, TICK, TICK)
        call()
        signal.setitimer(signal.ITIMER_REAL, 0)
    return np.diff([*heard, time.perf_counter()]).max()


def make_outcomes(y):
    return {"event": y > 0.3, "time": y}


def fits(X, y, n_jobs):
    """Each call with its name, its rows and its arguments. Those are made when their turn comes."""
    rng, forest, tree = np.random.default_rng(1), tf.RandomForestRegressor(n_jobs=n_jobs), tf.DecisionTreeRegressor()
    few, some = len(X) // 100, len(X) // 20

    def fit_in_processes(X, y):
        with joblib.parallel_config(backend="loky"):
            forest.fit(X, y)

    yield "one tree", tree.fit, X[:, :1], y
    yield "a forest on threads", forest.fit, X, y
    yield "a forest in processes", fit_in_processes, X[::4, :2], y[::4]
    yield "extra trees", tf.ExtraTreesRegressor(n_jobs=n_jobs).fit, X, y
    yield "100 outputs", forest.fit, (wide := rng.random((few, 250))), rng.random((few, 100))
    yield "absolute error", tf.DecisionTreeRegressor(criterion="absolute_error").fit, wide, y[:few]
    stump, long = tf.DecisionTreeRegressor(criterion="absolute_error", max_depth=1), rng.random((3 * len(X), 1))
    yield "absolute error, one large node", stump.fit, long, rng.random(len(long))
    entropy = tf.DecisionTreeClassifier(criterion="entropy", class_weight="balanced")
    yield "entropy, 1,000 weighted classes", entropy.fit, X[:some], (y[:some] * 1000).astype(int)
    yield "ranking one column", tree.fit, (column := rng.random((10 * len(X), 1))), column[:, 0]
    yield "a bootstrap of 2**30 draws", tf.RandomForestRegressor(max_samples=2**30).fit, X[:100], y[:100]
    yield "groups", forest.fit, X[:, :1], y, None, rng.integers(len(X) // 2, size=len(X))
    yield "a sparse table", forest.fit, scipy.sparse.csr_array(X * (X > 0.5)), y
    yield "survival", tf.RandomSurvivalForest(n_jobs=n_jobs).fit, X[:, :2], make_outcomes(y)
    yield "isolation", tf.IsolationForest(contamination=0.1, n_jobs=n_jobs).fit, X
    yield "causal", lambda X: tf.CausalForest(n_jobs=n_jobs).fit(X, y, treatment=X[:, 0] > y), X[:, :2]


def readings(X, y, n_jobs):
    stump, numbers = tf.DecisionTreeRegressor(max_depth=1), (y * 1e8).astype(int)
    words = (numbers % (len(X) // 10)).astype(str).astype(object)
    yield "text", stump.fit, pd.DataFrame({"a": pd.Series(words, dtype=object), "b": words}), y
    yield "identifiers", stump.fit, pd.DataFrame({"a": np.char.add("no. ", numbers.astype(str))}), y
    yield "times as text", stump.fit, pd.DataFrame({"a": numbers.astype("M8[s]").astype(str)}), y
    yield "records", stump.fit, pd.DataFrame({"a": words, "b": y}).to_dict("records"), y
    yield "a list of lists", stump.fit, X.tolist(), y


def uses(X, y, n_jobs):
    few, some = len(X) // 400, len(X) // 20
    forest = tf.RandomForestRegressor(keep_targets=True, oob_score=True, n_jobs=n_jobs).fit(X[:few], y[:few])
    for method in (forest.predict, forest.predict_interval):
        yield method.__name__, method, X
    yield "decision_path", forest.decision_path, X[: len(X) // 100]
    stumps = tf.RandomForestRegressor(max_depth=1, keep_targets=True, n_jobs=n_jobs).fit(X[:some], y[:some])
    yield "predict_quantiles of stumps", stumps.predict_quantiles, X, 0.5
    survival = tf.RandomSurvivalForest(10, n_jobs=n_jobs).fit(X[:few], make_outcomes(y[:few]))
    yield "predict_survival_function", survival.predict_survival_function, X[: len(X) // 100]
    yield "concordance", survival.score, X, make_outcomes(y)
    yield "shap_values", lambda X: explain.shap_values(forest, X), X
    yield "shap_values with a background", lambda X: explain.shap_values(forest, X, X), X[:some]
    yield "shap_interaction_values", lambda X: explain.shap_interaction_values(forest, X), X[:some]
    yield "partial_dependence of a pair", lambda X: explain.partial_dependence(forest, X, (0, 1)), X[:some]
    yield "neighbors", lambda X: explain.neighbors(stumps, X, X, 5), X[:some]
    shallow = tf.ExtraTreesRegressor(8, max_depth=4, bootstrap=True, n_jobs=n_jobs).fit(X, y)
    for function in (explain.oob_importance, explain.oob_curve):
        yield function.__name__, lambda X, function=function: function(shallow, X, y), X


def transfers(X, y, n_jobs):
    """Of one full tree, which has two nodes for each row."""
    rows = X[::2, :2].astype(np.float32)
    tree = tf.ExtraTreeRegressor(random_state=0).fit(rows, y[::2])
    with tempfile.TemporaryDirectory() as folder:
        tree.save(path := Path(folder, "tree"))
        yield "save", lambda _: tree.save(path), rows
        yield "load", lambda _: tf.load(path), rows
    yield "pickle", lambda _: pickle.loads(pickle.dumps(tree)), rows
    for function in (convert.to_onnx, convert.to_sklearn, tf.export_graphviz):
        yield function.__name__, lambda _, function=function: function(tree), rows
    theirs = convert.to_sklearn(tree)
    yield "from_sklearn", lambda _: convert.from_sklearn(theirs), rows


GROUPS = {group.__name__: group for group in (fits, readings, uses, transfers)}


def main():
    parser = reporting.make_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--seconds", type=float, default=3, help="until the interruption (default: 3)")
    options = parser.parse_args()
    warnings.simplefilter("ignore", tf.DataWarning)
    rng, n_rows = np.random.default_rng(0), round(2_000_000 * options.scale)
    X, y, too_slow = rng.random((n_rows, 8)), rng.random(n_rows), []

    reporting.print_setting(["treeforge"], options.jobs)
    print_header("call", "rows", "longest wait, s")
    for group in options.only:
        for name, call, rows, *others in GROUPS[group](X, y, options.jobs):
            wait = longest_wait(partial(call, rows, *others), options.seconds)
            print_row(name, f"{rows.shape[0] if hasattr(rows, 'shape') else len(rows):,}", f"{wait:.2f}")
            too_slow += [name] * bool(wait > LIMIT)
    if too_slow:
        sys.exit(f"Over the limit: {', '.join(too_slow)}.")


if __name__ == "__main__":
    main()
