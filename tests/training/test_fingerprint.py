import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from treeforge._data.tables import read_training_table
from treeforge._data.targets import read_values
from treeforge._training.fingerprint import fingerprint


def fingerprint_of(X, y):
    return fingerprint(read_training_table(X, None)[0], read_values(y, len(y)))


@pytest.fixture(params=[20, 5000])
def data(request):
    rng = np.random.default_rng(0)
    X = rng.integers(-2, 3, size=(request.param, 5)).astype(float)
    return X, rng.integers(9, size=request.param)


def test_the_same_numbers_in_any_form_are_recognised(data):
    X, y = data
    forms = [X, np.asfortranarray(X), X.astype(np.int8), np.where(X == 0, -0.0, X), pd.DataFrame(X).astype({1: "f4"})]
    assert {fingerprint_of(form, y) for form in [*forms, scipy.sparse.csr_array(X)]} == {fingerprint_of(X, y * 1.0)}
    assert fingerprint_of(np.where(X == 1, np.nan, X), y) == fingerprint_of(
        np.where(X == 1, -np.nan, X).astype("f4"), y
    )


def test_other_rows_columns_or_targets_are_told_apart(data):
    X, y = data
    one_target_changed = y + (np.arange(len(y)) == 13)
    cases = [(X, y), (X[::-1], y), (X[:, ::-1], y), (X * 2, y), (X[:-1], y[:-1]), (X, one_target_changed)]
    assert len({fingerprint_of(*case) for case in cases}) == len(cases)
