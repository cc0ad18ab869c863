"""Large buffers, which are mapped."""

import joblib
import numpy as np
import pytest

import treeforge as tf
from treeforge._kernels.common.pages import HUGE_BYTES, MAPPED_BYTES, zeroed


@pytest.mark.parametrize("n_bytes", [0, 1, MAPPED_BYTES - 1, MAPPED_BYTES, HUGE_BYTES + 1])
@pytest.mark.parametrize("huge_pages", [False, True])
def test_memory_that_is_used_again_is_zero_again(n_bytes, huge_pages):
    for _ in range(3):
        array = zeroed(n_bytes, huge_pages)
        assert len(array) == n_bytes
        assert not array.any()
        array.fill(1)


def test_more_than_can_be_mapped_is_a_memory_error():
    with pytest.raises(MemoryError):
        zeroed(1 << 62)


def test_mapped_codes_reach_worker_processes():
    """joblib takes an array whose base is a mapping for one that has a file."""
    X = np.random.default_rng(0).random((MAPPED_BYTES // 100, 60))
    forest = tf.RandomForestRegressor(2, max_depth=2, n_jobs=2, random_state=0)
    expected = forest.fit(X, X[:, 0]).predict(X[:50])
    with joblib.parallel_config(backend="loky"):
        forest.fit(X, X[:, 0])
    assert np.array_equal(forest.predict(X[:50]), expected)
