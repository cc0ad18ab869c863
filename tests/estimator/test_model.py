"""What holds for every estimator around and after a fit."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import accuracy_score, r2_score

import treeforge as tf
from estimator_cases import CLASSIFIERS, ESTIMATORS, REGRESSORS, each, make, make_data, make_on_all_rows, outputs

TWO_ROWS = [[0], [1]]


@each(ESTIMATORS)
def test_using_a_model_before_fit(kind):
    model = kind()
    for name in ("predict", "predict_proba", "predict_log_proba", "apply", "decision_path"):
        if hasattr(model, name):
            with pytest.raises(tf.NotFittedError, match=f"{kind.__name__} is not fitted"):
                getattr(model, name)(TWO_ROWS)
    assert [name for name in dir(model) if name[0] != "_" and name[-1] == "_" and hasattr(model, name)] == []


@each(ESTIMATORS)
def test_bad_data_is_refused_and_leaves_the_earlier_fit(kind):
    X, y = make_data(kind)
    model = make(kind).fit(X, y)
    before = outputs(model, X)
    for bad, message in [
        ((np.empty((0, 2)), []), "0 (sample|row)"),
        ((np.empty((2, 0)), [0, 1]), "0 feature"),
        (([[0, 1], [2]], [0, 1]), "X"),
        (([0, 1], [0, 1]), "X|2D"),
        (([[1j], [2j]], [0, 1]), "(?i)complex"),
        ((TWO_ROWS, [0, 1, 1]), "2 rows but y has 3"),
        ((TWO_ROWS, [0, np.nan]), "y .* row 1"),
        ((TWO_ROWS, [0, np.inf]), r"\by\b"),
        ((TWO_ROWS, None), "y is None"),
        ((TWO_ROWS, [0.5, 1.5] if kind in CLASSIFIERS else ["a", "b"]), r"\by\b"),
        *(((TWO_ROWS, [0, 1], w), "sample_weight") for w in ([1, -1], [1, np.nan], [1, np.inf], [0, 0], [1, 1, 1])),
        ((np.broadcast_to(np.uint8(0), (2**30 + 1, 1)), np.broadcast_to(0, 2**30 + 1)), "limit"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            model.fit(*bad)
        assert_array_equal(outputs(model, X), before)
    with pytest.raises(ValueError, match=r"3 features.*4 features"):
        model.predict(X[:, :3])


def test_a_fit_interrupted_at_its_very_end_leaves_the_earlier_one():
    def interrupt(truth, predicted):
        raise KeyboardInterrupt

    X, y = make_data(tf.RandomForestClassifier)
    forest = make(tf.RandomForestClassifier).fit(X, y)
    before = forest.predict_proba(X)
    with pytest.raises(KeyboardInterrupt):
        forest.set_params(n_estimators=40, oob_score=interrupt).fit(X[:, :2], y + 5)
    assert (len(forest), forest.classes_.tolist(), forest.n_features_in_) == (8, [0, 1], 4)
    assert_array_equal(forest.predict_proba(X), before)


@each(ESTIMATORS)
def test_changing_arguments_after_fit_leaves_the_model(kind):
    X, y = make_data(kind)
    model, untouched = make(kind).fit(X, y), make(kind).fit(X, y)
    model.set_params(**dict.fromkeys(model.get_params().keys() - {"n_jobs", "voting"}, "nonsense"))
    assert_array_equal(outputs(model, X), outputs(untouched, X))
    assert_array_equal(model.feature_importances_, untouched.feature_importances_)
    assert repr(getattr(model, "estimators_", None)) == repr(getattr(untouched, "estimators_", None))
    assert getattr(model, "max_features_", None) == getattr(untouched, "max_features_", None)


@each(ESTIMATORS)
def test_fitting_again_forgets_the_earlier_fit(kind):
    X, y = make_data(kind)
    model = make(kind).fit(pd.DataFrame(X, columns=list("abcd")), y)
    assert model.feature_names_in_.tolist() == list("abcd")
    model.predict(pd.DataFrame(X, columns=list("abcd"))), getattr(model, "estimators_", None)
    X, y = make_data(kind, seed=1)
    assert_array_equal(outputs(model.fit(X, y), X), outputs(make(kind).fit(X, y), X))
    assert not hasattr(model, "feature_names_in_")


@each(ESTIMATORS)
def test_copies_predict_the_same_and_use_does_not_swell_the_pickle(kind):
    X, y = make_data(kind)
    model = make(kind).fit(X, y)
    size = len(pickle.dumps(model))
    expected, _ = outputs(model, X), getattr(model, "estimators_", None)
    assert len(pickle.dumps(model)) == size
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model), copy.copy(model)):
        assert_array_equal(outputs(twin, X), expected)


def test_many_threads_make_the_first_prediction_at_once():
    X, y = make_data(tf.RandomForestRegressor)
    forest, start = make(tf.RandomForestRegressor, n_estimators=50).fit(X, y), Barrier(6)
    expected = copy.deepcopy(forest).predict(X)

    def predict(_):
        start.wait()
        return forest.predict(X)

    with ThreadPoolExecutor(6) as pool:
        assert_array_equal(list(pool.map(predict, range(6))), [expected] * 6)


@each(CLASSIFIERS)
@pytest.mark.parametrize("labels", [["b", "a"], [True, False], [10, -3], [2.0, 1.0], [2**63 - 1, 2**63 - 2]])
def test_labels_come_back_as_they_were_given(kind, labels):
    model = make_on_all_rows(kind).fit(TWO_ROWS, labels)
    assert model.classes_.tolist() == labels[::-1]
    assert [(label, type(label)) for label in model.predict(TWO_ROWS).tolist()] == [(x, type(x)) for x in labels]


def test_labels_of_several_outputs_are_not_cut_short():
    Y = [["a", "a long label"], ["b", "x"]]
    assert tf.DecisionTreeClassifier().fit(TWO_ROWS, Y).predict(TWO_ROWS).tolist() == Y


@each(ESTIMATORS)
@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize("weights", [None, np.arange(120) % 3])
def test_the_score_is_scikit_learns(kind, n_outputs, weights):
    X, y = make_data(kind)
    Y = y if n_outputs == 1 else np.column_stack([y, X[:, 2] > 0])
    model = make(kind, max_depth=2).fit(X, Y)
    metric = accuracy_score if kind in CLASSIFIERS else r2_score
    assert model.score(X, Y, weights) == pytest.approx(metric(Y, model.predict(X), sample_weight=weights))


@each(REGRESSORS)
def test_scoring_a_constant_target_or_an_outlier_without_weight(kind):
    X = [[0], [1], [2]]
    model = make_on_all_rows(kind).fit(X, [0.5, 0.5, 0.5])
    assert (model.score(X, [0.5, 0.5, 0.5]), model.score(X, [0.1, 0.1, 0.1])) == (1, 0)
    assert model.score(X, [0, 1, 1e308], [1, 1, 0]) == model.score(X[:2], [0, 1]) == 0


def test_scoring_against_targets_of_another_kind_is_refused():
    tree = tf.DecisionTreeClassifier().fit(TWO_ROWS, [0, 1])
    with pytest.raises(ValueError, match="labels such as '0'"):
        tree.score(TWO_ROWS, ["0", "1"])
    with pytest.raises(ValueError, match="2 output"):
        tree.score(TWO_ROWS, [[0, 0], [1, 1]])
