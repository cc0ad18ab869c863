import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from treeforge._data.targets import read_labels, read_weights
from treeforge._tasks.class_weights import apply_class_weight


def weigh(class_weight, y, sample_weight=None):
    return apply_class_weight(class_weight, *read_labels(y, len(y)), read_weights(sample_weight, len(y)))


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series, pa.array])
def test_weights_come_from_any_container(container):
    assert_array_equal(read_weights(container([2, 0]), 2), np.array([2.0, 0]), strict=True)


def test_one_number_weighs_every_row():
    assert_array_equal(read_weights(2, 3), [2, 2, 2])


@pytest.mark.parametrize(
    "weights", [[1, -1], [1, np.nan], [1, None], [1, np.inf], [0, 0], [1e308, 1e308], [1], [[1, 1], [1, 1]], ["a", "b"]]
)
def test_bad_weights_are_refused_by_name(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        read_weights(weights, 2)


@pytest.mark.parametrize("container", [list, np.array, pd.DataFrame])
def test_weights_in_two_dimensions_are_refused(container):
    with pytest.raises(ValueError, match=r"sample_weight.*\(2, 1\)"):
        read_weights(container([[1], [2]]), 2)


def test_class_weights_go_by_label_and_leave_the_sample_weights_alone():
    weights = np.array([1.0, 2, 3])
    assert_array_equal(weigh({"1": 1, "2": 5}, ["2", "1", "2"], weights), [5, 2, 15])
    assert_array_equal(weights, [1, 2, 3])
    assert weigh(None, [0, 1]) is None


def test_a_class_may_lack_a_key_and_a_key_a_class():
    assert_array_equal(weigh({1: 3}, [0.0, 1.0]), [1, 3])
    assert_array_equal(weigh({0: 2, 1: 3, 2: 4}, [0, 1]), [2, 3])


def test_dates_can_be_weighed_by_date():
    days = np.array(["2020-01-01", "2020-01-02"], "M8[D]")
    assert_array_equal(weigh({days[1]: 3}, days), [1, 3])
    assert_array_equal(weigh({days[1].item(): 3}, days), [1, 3])


def test_balanced_evens_out_the_weighted_totals():
    y = np.array([0, 0, 0, 1, 2])
    assert_allclose(np.bincount(y, weigh("balanced", y)), [5 / 3] * 3)
    assert_allclose(np.bincount(y, weigh("balanced", y, [1, 2, 3, 4, 0])), [5, 5, 0])
    assert_allclose(weigh("balanced", [0, 1], [1e-310, 2]), [1, 1])


def test_the_class_weights_of_several_outputs_multiply():
    y = [[0, 0], [0, 1], [0, 1], [1, 1]]
    assert_array_equal(weigh([{0: 2}, {1: 3}], y), [2, 6, 6, 3])
    assert_allclose(weigh("balanced", y), [4 / 3, 4 / 9, 4 / 9, 4 / 3])


@pytest.mark.parametrize(
    "class_weight", ["even", 3, [1, 2], [{}, {}], {0: -1}, {0: np.nan}, {0: "1"}, {0: 0, 1: 0}, {"0": 1, "1": 5}]
)
def test_bad_class_weights_are_refused_by_name(class_weight):
    with pytest.raises(ValueError, match="class_weight"):
        weigh(class_weight, [0, 1])
