"""Tables and comparisons for the tests of merging and of Dask."""

import pickle
import time
from contextlib import contextmanager

import dask
import dask.array as da
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

import treeforge as tf
from treeforge._storage.trees import describe_trees
from treeforge.convert import to_onnx, to_sklearn


@contextmanager
def local_client(**options):
    """A client of a new cluster with one-thread workers, which listen on loopback only."""
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    # A cluster gives a worker up for good if it is absent 15 s after a death, even while it restarts from another.
    patient = {"distributed.deploy.lost-worker-timeout": "1h"}
    with (
        dask.config.set({"distributed.worker.profile.enabled": False, **patient}),
        LocalCluster(threads_per_worker=1, protocol="tcp://", **loopback, **options) as cluster,
        Client(cluster, timeout=120) as client,
    ):
        yield client


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def plain_fit(**arguments):
    with joblib.parallel_config(backend="dask"):
        return tf.RandomForestClassifier(12, random_state=0, **arguments).fit(*numbers())


def fit_on_partitions(**arguments):
    forest, (X, y) = tf.RandomForestClassifier(12, random_state=0, **arguments), numbers()
    return tf.dask.fit(forest, da.from_array(X, chunks=(200, 4)), da.from_array(y), sample_rows=150)


def numbers(n_rows=600, n_features=4):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_features))
    return X, np.digitize(X[:, 0] + X[:, 1] + rng.normal(scale=0.3, size=n_rows), [-1, 1])


def shops(n_rows=600):
    """Sorted by label. Only the last rows have the town "Aach" and the label "shut"; only the later half a note."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "town": rng.choice(["Bern", "Graz", "Metz", "Oslo"], n_rows),
            "sales": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(size=n_rows)),
            "floor": rng.integers(5, size=n_rows),
            "size": pd.Categorical(rng.choice(["S", "M", "L"], n_rows), ["S", "M", "L"], ordered=True),
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(999, size=n_rows), "D"),
            "online": rng.random(n_rows) < 0.5,
        }
    )
    y = pd.Series(np.where(X["town"].isin(["Bern", "Oslo"]) ^ (X["sales"] > 0.5), "large", "little"))
    y = y.sort_values(kind="stable")
    X, y = X.loc[y.index].reset_index(drop=True), y.reset_index(drop=True)
    X.loc[n_rows - 40 :, "town"], y.loc[n_rows - 40 :] = "Aach", "shut"
    X["note"] = pd.Series(rng.choice(["new", "old"], n_rows)).where(X.index >= n_rows // 2)
    return X, y


def assert_same_trees(ours, theirs):
    np.testing.assert_equal(describe_trees(ours._fitted.trees), describe_trees(theirs._fitted.trees))


def assert_ordinary(forest, X, y, path):
    """The classifier is stored, explained and converted like any other, and refuses what needs its trees' rows."""
    shares = forest.predict_proba(X)
    forest.save(path)
    for copy in (tf.load(path), pickle.loads(pickle.dumps(forest))):
        assert_array_equal(copy.predict_proba(X), shares)
        assert getattr(copy, "sample_rows_", None) == getattr(forest, "sample_rows_", None)
        for name in ("oob_score_", "oob_decision_function_", "estimators_samples_"):
            with pytest.raises((AttributeError, ValueError), match=f"{name} .*merged.* partitions"):
                getattr(copy, name)
        with pytest.raises(ValueError, match=r"oob_importance .*merged.* partitions"):
            tf.explain.oob_importance(copy, X, y)
    explanation = tf.explain.shap_values(forest, X[:5])
    assert_allclose(explanation.values.sum(axis=1) + explanation.base_values, shares[:5], atol=1e-9)
    assert_allclose(np.mean([tree.predict_proba(X) for tree in forest], axis=0), shares)
    assert forest.feature_importances_.sum() == pytest.approx(1)
    assert "class" in tf.export_text(forest[-1])
    assert_allclose(to_sklearn(forest).predict_proba(X), shares)
    assert to_onnx(forest).graph.node
