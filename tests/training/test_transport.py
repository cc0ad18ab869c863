"""What goes between processes comes back aligned, wherever in a message its arrays lay."""

import dataclasses
import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import treeforge as tf
from treeforge._training.fitting import read_training_set
from treeforge._training.growing import grow_batch
from treeforge._training.nursery import prepare
from treeforge._training.plan import plan_sampling, plan_settings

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
    ],
)
def test_the_data_and_the_trees_arrive_aligned(forest, table):
    arguments = forest._checked_arguments()
    data = read_training_set(arguments, table, y, weights)
    settings = plan_settings(arguments, data.schema, data.targets, len(y))
    nursery = prepare(data.table, data.targets, settings, plan_sampling(arguments, len(y), weights), 1)
    assert_arrives_aligned(nursery)
    assert_arrives_aligned(dataclasses.replace(data, schema=None, classes=None))
    assert_arrives_aligned([member.tree_.arrays for member in forest.fit(table, y).estimators_])
    here, there = arrays_in(grow_batch(nursery, [1, 2])), arrays_in(grow_batch(sent(nursery), [1, 2]))
    assert [array.tobytes() for array in there] == [array.tobytes() for array in here]
