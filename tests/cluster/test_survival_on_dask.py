import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest

import treeforge as tf

RNG = np.random.default_rng(0)
X = RNG.random((300, 3))
Y = pd.DataFrame({"event": np.arange(300) >= 100, "time": RNG.exponential(np.exp(-3 * X[:, 0]))})


@pytest.mark.parametrize("y", [dd.from_pandas(Y, 3), da.from_array(np.asarray(Y.to_records(index=False)), 100)])
def test_partitions_give_the_local_forest_though_one_has_no_event(client, y):
    forest = tf.RandomSurvivalForest(4, random_state=0)
    spread = tf.dask.fit(forest, da.from_array(X, (100, 3)), y)
    forest.fit(X, Y)
    assert np.array_equal(spread.predict_survival_function(X, True), forest.predict_survival_function(X, True))
    assert np.array_equal(tf.dask.predict(spread, da.from_array(X, (70, 3))).compute(), forest.predict(X))


def test_samples_of_the_rows_sum_their_risks_over_all_times(client):
    forest = tf.RandomSurvivalForest(4, random_state=0)
    spread = tf.dask.fit(forest, da.from_array(X, (100, 3)), dd.from_pandas(Y, 3), sample_rows=90)
    hazard = spread.predict_cumulative_hazard_function(X, times=Y.time[Y.event])
    assert np.allclose(spread.predict(X), hazard.sum(axis=1))


def test_joblibs_backend_gives_the_local_forest(client):
    with joblib.parallel_config("dask"):
        spread = tf.ExtraSurvivalTrees(4, n_jobs=2, random_state=0).fit(X, Y)
    assert np.array_equal(spread.predict(X), tf.ExtraSurvivalTrees(4, random_state=0).fit(X, Y).predict(X))
