import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import treeforge as tf
from explained_models import CASES, fit_case
from treeforge.explain import neighbors


def assert_nearest(model, X, reference, k):
    shared = model.apply(X)[:, None] == model.apply(reference)
    matrix = np.atleast_3d(shared).mean(axis=2)
    expected = np.argsort(-matrix, axis=1, kind="stable")[:, :k]
    proximity, index = neighbors(model, X, reference, k)
    assert_array_equal(index, expected)
    assert_array_equal(proximity, np.take_along_axis(matrix, expected, axis=1))


@pytest.mark.parametrize(("task", "name"), CASES)
def test_neighbors_equal_those_of_the_full_matrix(task, name):
    forest, X, _, _ = fit_case(task, name, n_estimators=7)
    for k in 1, 6, 60:
        assert_nearest(forest, X[:40], X[30:], k)


@pytest.mark.parametrize("n_jobs", [1, 2, 7])
@pytest.mark.parametrize("name", ["gaps", "sparse"])
def test_any_threads_and_pieces(name, n_jobs, monkeypatch):
    monkeypatch.setattr("treeforge.explain._neighbors.CELLS_PER_TASK", 50)
    forest, X, _, _ = fit_case("regression", name, n_jobs=n_jobs)
    assert_nearest(forest, X, X, np.int64(5))
    assert_nearest(forest, X[:1], X[1:2], 1)


def test_a_single_tree():
    forest, X, _, _ = fit_case("classification", "plain")
    assert_nearest(forest[0], X, X, 4)


def test_frames_are_matched_by_name_and_indexed_by_position():
    frame = pd.DataFrame({"size": np.arange(30), "town": list("abc") * 10}, index=np.arange(30) + 100)
    forest = tf.ExtraTreesRegressor(5).fit(frame, np.arange(30))
    proximity, index = neighbors(forest, frame[["town", "size"]], frame[::-1], 1)
    assert (proximity == 1).all()
    assert index[:, 0].tolist() == list(range(29, -1, -1))


@pytest.mark.parametrize("k", [0, -1, 11, 2.0, True, None])
def test_a_bad_k_is_refused(k):
    forest, X, _, _ = fit_case("regression", "plain")
    with pytest.raises(ValueError, match="k must be an int from 1 to 10"):
        neighbors(forest, X, X[:10], k)


def test_a_bad_reference_is_named():
    forest, X, _, _ = fit_case("regression", "plain")
    with pytest.raises(ValueError, match="`reference`"):
        neighbors(forest, X, X[:, :2], 1)
