import copy
import io
import pickle

import joblib
import numpy as np
import pytest
import sklearn
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import balanced_accuracy_score
from stored_models import assert_same_model, bits, cases, observe_tree

import treeforge as tf
from estimator_cases import ESTIMATORS, each, make, make_data, trees_of


class Tuned(tf.RandomForestClassifier):
    def __init__(self, patience=3):
        super().__init__(n_estimators=2)
        self.patience = patience


def pickled(model):
    return pickle.loads(pickle.dumps(model))


def names_in_pickle(model):
    """The classes and functions that loading needs, numpy's apart."""
    names = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Noting(io.BytesIO(pickle.dumps(model))).load()
    return {name for name in names if not name.startswith("numpy")}


@pytest.mark.parametrize("name", cases())
def test_pickles_copies_and_joblib_dumps_are_the_same_model(name, tmp_path):
    model, X = cases()[name]
    joblib.dump(model, tmp_path / "model")
    mapped = joblib.load(tmp_path / "model", mmap_mode="r")
    for twin in (pickled(model), pickle.loads(pickle.dumps(model, 0)), copy.deepcopy(model), copy.copy(model), mapped):
        assert_same_model(twin, model, X)


@pytest.mark.parametrize("name", cases())
def test_a_pickle_names_only_the_public_class(name):
    model, X = cases()[name]
    model.predict(X), trees_of(model)
    assert names_in_pickle(model) == {f"treeforge.{type(model).__name__}"}


@each(ESTIMATORS)
def test_an_unfitted_estimator_pickles_with_unchecked_arguments(kind):
    model = kind(max_depth="deep")
    assert names_in_pickle(model) == {f"treeforge.{kind.__name__}"}
    assert vars(pickled(model)) == vars(model)


@pytest.mark.parametrize("name", cases())
def test_a_bare_tree_pickles(name):
    tree = trees_of(cases()[name][0])[0]
    assert bits(observe_tree(pickled(tree))) == bits(observe_tree(tree))


def test_a_subclass_keeps_its_class_and_attributes():
    X, y = make_data(tf.RandomForestClassifier)
    model = Tuned(patience=5).fit(X, y)
    model.notes_ = {"owner": "me"}
    assert names_in_pickle(model) == {f"{__name__}.Tuned"}
    assert_same_model(pickled(model), model, X)
    assert pickled(model).notes_ == {"owner": "me"}


def test_metadata_requests_survive():
    with sklearn.config_context(enable_metadata_routing=True):
        twin = pickled(tf.DecisionTreeRegressor().set_fit_request(sample_weight="trust"))
        assert twin.get_metadata_routing().fit.requests == {"sample_weight": "trust"}


def test_a_pickle_keeps_what_a_file_cannot():
    X, y = make_data(tf.RandomForestClassifier)
    model = tf.RandomForestClassifier(30, oob_score=balanced_accuracy_score, random_state=np.random.RandomState(0))
    twin = pickled(model.fit(X, y))
    assert twin.oob_score is balanced_accuracy_score
    assert twin.fit(X, y).oob_score_ == model.fit(X, y).oob_score_
    np.testing.assert_array_equal(twin.predict_proba(X), model.predict_proba(X))


def test_an_argument_newer_than_the_pickle_gets_its_default():
    state = make(tf.RandomForestClassifier, voting="hard").__getstate__()
    del state["voting"]
    model = object.__new__(tf.RandomForestClassifier)
    model.__setstate__(state)
    assert (model.voting, model.n_estimators) == ("soft", 8)


def test_a_pickle_is_far_smaller_than_scikit_learns():
    X, y = make_data(tf.RandomForestRegressor, n_rows=1000)
    ours, theirs = (kind(n_estimators=5, random_state=0) for kind in (tf.RandomForestRegressor, RandomForestRegressor))
    assert 6 * len(pickle.dumps(ours.fit(X, y))) < len(pickle.dumps(theirs.fit(X, y)))
