"""Input that changes during a fit gives an error or a valid model. Here it changes just before each tree is grown."""

import numpy as np
import pytest
from scipy import sparse

from problems import make_model
from treeforge._training.builder import TreeBuilder


@pytest.fixture
def fit_while(monkeypatch):
    def fit(change, model, *data, **weights):
        grow = TreeBuilder.grow
        monkeypatch.setattr(TreeBuilder, "grow", lambda *arguments: (change(), grow(*arguments))[1])
        return model.fit(*data, **weights)

    return fit


def make_data():
    rng = np.random.default_rng(0)
    return rng.random((200, 3)), rng.random(200), 0.5 + rng.random(200)


@pytest.mark.parametrize("value", [np.nan, 0.5, np.inf])
def test_a_ranked_table_that_changes_is_an_error(fit_while, value):
    X, y, _ = make_data()
    with pytest.raises(RuntimeError, match="X was changed"):
        fit_while(lambda: X.fill(value), make_model("DecisionTree", "squared_error"), X, y)


def test_changes_to_the_targets_and_weights_are_not_seen(fit_while):
    X, y, weights = make_data()
    expected = make_model("DecisionTree", "squared_error").fit(X, y, sample_weight=weights).predict(X)
    model = make_model("DecisionTree", "squared_error")
    fit_while(lambda: (y.fill(np.nan), weights.fill(np.nan)), model, X, y, sample_weight=weights)
    assert np.array_equal(model.predict(X), expected)


def test_changes_to_a_sparse_table_s_indices_are_not_seen(fit_while):
    X, y, _ = make_data()
    table = sparse.csc_array(X)
    model = fit_while(lambda: table.indices.fill(2**30), make_model("DecisionTree", "squared_error"), table, y)
    assert np.array_equal(model.predict(X), y)
