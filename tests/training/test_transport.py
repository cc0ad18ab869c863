"""What goes between processes comes back aligned, wherever in a message its arrays lay."""

import dataclasses
import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import treeforge as tf
from treeforge._training.builder import build_trees, plan_trees
from treeforge._training.fitting import read_training_set

rng = np.random.default_rng(0)
X, y, weights = rng.integers(0, 6, (80, 3)).astype(float), rng.integers(0, 3, 80), rng.random(80)


def sent(value):
    """The value as Dask may deliver it: with each array a view that starts at an odd address."""
    buffers = []
    message = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    return pickle.loads(message, buffers=[memoryview(bytearray(1) + buffer.raw())[1:] for buffer in buffers])


def arrays_in(value):
    if dataclasses.is_dataclass(value):
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    if isinstance(value, list | tuple):
        return [array for part in value for array in arrays_in(part)]
    return [value] if isinstance(value, np.ndarray) else []


def assert_arrives_aligned(value):
    for before, after in zip(arrays_in(value), arrays_in(sent(value)), strict=True):
        assert after.flags.aligned
        assert after.flags.f_contiguous or not before.flags.f_contiguous
        assert_array_equal(after, before, strict=True)


def test_a_bare_array_would_arrive_unaligned():
    assert not sent(X).flags.aligned


@pytest.mark.parametrize(
    ("forest", "table"),
    [
        (tf.RandomForestClassifier(2, categorical_features=[0]), X),
        (tf.RandomForestClassifier(2, bootstrap=False), scipy.sparse.csr_array(X)),
        (tf.RandomForestRegressor(2, criterion="absolute_error", keep_targets=True), np.asfortranarray(X, np.float32)),
        (tf.ExtraTreesRegressor(30), X),
    ],
)
def test_the_data_and_the_trees_arrive_aligned(forest, table):
    arguments = forest._plan_fit()
    plan = plan_trees(arguments, read_training_set(arguments, table, y, weights), 1, forest.n_estimators)
    assert_arrives_aligned(plan)
    assert_arrives_aligned(forest.fit(table, y)._fitted.trees)
    here, there = arrays_in(build_trees(plan, [1, 2])), arrays_in(build_trees(sent(plan), [1, 2]))
    assert [array.tobytes() for array in there] == [array.tobytes() for array in here]
