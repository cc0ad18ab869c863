"""A call answers for one fit, though another thread fits the estimator again meanwhile."""

import joblib
import numpy as np
import pytest

import treeforge as tf
from treeforge._training import backends

X = np.arange(6.0)[:, None]
FIRST, SECOND = np.array(list("aabbcc")), np.array([7, 7, 7, 8, 8, 8])


class Refitting:
    """A table that fits the model again while it is being read."""

    def __init__(self, model):
        self.model = model

    def __array__(self, dtype=None, copy=None):
        self.model.fit(X, SECOND)
        return X


@pytest.mark.parametrize("model", [tf.DecisionTreeClassifier(), tf.RandomForestClassifier(3, bootstrap=False)])
@pytest.mark.parametrize("method", ["predict", "predict_proba", "predict_log_proba", "apply"])
def test_a_prediction_is_that_of_the_fit_it_began_with(model, method):
    expected = getattr(model.fit(X, FIRST), method)(X)
    np.testing.assert_array_equal(getattr(model, method)(Refitting(model)), expected)
    np.testing.assert_array_equal(model.predict(X), SECOND)


def test_members_made_during_a_refit_do_not_outlive_it(monkeypatch):
    forest = tf.RandomForestClassifier(1, bootstrap=False).fit(X, FIRST)

    def make_member(fitted, **more):
        monkeypatch.undo()
        return forest.fit(X, SECOND)._make_member(fitted, **more)

    monkeypatch.setattr(forest, "_make_member", make_member)
    assert forest.estimators_[0].n_classes_ == 3
    assert forest.estimators_[0].n_classes_ == 2


def test_joblib_s_n_jobs_holds_without_a_backend_being_named(monkeypatch):
    used, run_tasks = [], backends.run_tasks
    monkeypatch.setattr(
        backends, "run_tasks", lambda *given, **more: used.append(given[2]) or run_tasks(*given, **more)
    )
    with joblib.parallel_config(n_jobs=2):
        tf.RandomForestRegressor(4).fit(X, SECOND)
    tf.RandomForestRegressor(4).fit(X, SECOND)
    assert used == [2, 1]
