"""The estimators in scikit-learn's hands."""

import inspect
import pickle

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import check_estimator

import treeforge as tf
from estimator_cases import CLASSIFIERS, ESTIMATORS, FORESTS, REGRESSORS, assert_same_trees, each, make, make_data


def counterpart(kind):
    return getattr(ensemble if kind in FORESTS else sklearn.tree, kind.__name__)


@each(ESTIMATORS)
@pytest.mark.filterwarnings("ignore:.*does not inherit from")
def test_scikit_learns_estimator_checks_pass(kind):
    model = make(kind)
    excused = {}
    if getattr(model, "bootstrap", False):
        reason = "a bootstrap draws other rows when they are repeated; scikit-learn excuses its own forests too"
        excused = {f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")}
    results = check_estimator(model, expected_failed_checks=excused, on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert sum(r["status"] == "passed" for r in results) > 50


@each(ESTIMATORS)
def test_scikit_learns_arguments_are_taken_with_the_same_defaults(kind):
    theirs = inspect.signature(counterpart(kind)).parameters
    ours = inspect.signature(kind).parameters
    assert {n: (ours[n].default, ours[n].kind) for n in theirs} == {n: (p.default, p.kind) for n, p in theirs.items()}


@each(ESTIMATORS)
def test_a_fitted_model_offers_what_scikit_learns_does_and_little_more(kind):
    def offered(kind):
        arguments = {"n_estimators": 2, "bootstrap": True} if hasattr(kind, "__len__") else {}
        model = kind(**arguments).fit([[0], [1]], [0, 1])
        return {name for name in dir(model) if name[0] != "_" and hasattr(model, name)}

    ours, theirs = offered(kind), offered(counterpart(kind))
    assert theirs - ours <= ({"class_weight"} if kind in REGRESSORS else set())  # always None there
    since_1_10 = {"categorical_features", "is_categorical_"}
    assert ours - theirs - since_1_10 <= {
        "save",
        "features_",
        "sampling",
        "predict_interval",
        "max_features_per",
        "voting",
        "keep_targets",
        "predict_quantiles",
    }


def test_the_repr_shows_what_was_changed():
    assert repr(tf.ExtraTreeRegressor()) == "ExtraTreeRegressor()"
    assert repr(tf.RandomForestRegressor(5, max_features=1)) == "RandomForestRegressor(max_features=1, n_estimators=5)"
    assert len(repr(tf.DecisionTreeRegressor(monotonic_cst=[0] * 10_000))) < 300


def test_a_notebook_shows_arguments_as_text():
    page = tf.DecisionTreeClassifier(class_weight={"<b>x</b>": 2})._repr_html_()
    assert "DecisionTreeClassifier" in page
    assert "&lt;b&gt;x" in page
    assert "<b>x" not in page


def test_a_misspelt_parameter_changes_nothing():
    forest = tf.RandomForestClassifier()
    with pytest.raises(ValueError, match=r"no parameter 'depth'.*max_depth"):
        forest.set_params(n_estimators=5, depth=3)
    assert forest.n_estimators == 100


def test_subclassing_with_other_arguments():
    class Stumps(tf.RandomForestRegressor):
        def __init__(self, size=3):
            super().__init__(size, max_depth=1)
            self.size = size

    stumps = clone(Stumps(4)).fit(*make_data(tf.RandomForestRegressor))
    assert (repr(stumps), [member.get_depth() for member in stumps]) == ("Stumps(size=4)", [1] * 4)


def test_tuning_an_estimator_inside_a_subclass():
    class Reduced(tf.DecisionTreeRegressor):
        def __init__(self, reducer=None):
            super().__init__()
            self.reducer = reducer

    model = clone(Reduced().set_params(reducer__n_components=2, reducer=PCA()))
    assert repr(model) == "Reduced(reducer=PCA(n_components=2))"
    assert (model.get_params()["reducer__n_components"], list(model.get_params(deep=False))) == (2, ["reducer"])
    with pytest.raises(ValueError, match="no parameter 'reducer__n_components'"):
        Reduced().set_params(reducer__n_components=2)


@each(CLASSIFIERS)
def test_a_subclass_with_its_own_probabilities_predicts_as_scikit_learns_would(kind):
    def predictions(base):
        class Contrary(base):
            def predict_proba(self, X):
                return super().predict_proba(X)[:, ::-1]

        model = Contrary(3, random_state=0) if kind in FORESTS else Contrary()
        return model.fit([[0], [1]] * 9, [0, 1] * 9).predict([[0], [1]])

    assert_array_equal(predictions(kind), predictions(counterpart(kind)))


@pytest.fixture(params=[False, True], ids=["unrouted", "routed"])
def routed(request):
    with sklearn.config_context(enable_metadata_routing=request.param):
        yield request.param


def weighted_case(kind, routed):
    """A model, data whose last third misleads but has no weight, and the weights."""
    model = make(kind, max_features=None)
    if routed:
        model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
    X, y = make_data(kind, n_rows=150)
    y[100:] = X[100:, 3] > 0 if kind in CLASSIFIERS else 50 * (X[100:, 3] > 0)
    return model, X, y, np.repeat([1.0, 0.0], [100, 50])


@each(ESTIMATORS)
def test_weights_reach_the_model_in_a_pipeline_and_a_search(kind, routed):
    model, X, y, weights = weighted_case(kind, routed)
    pipeline = Pipeline([("first", "passthrough"), ("model", clone(model))])
    pipeline.fit(X, y, **{"sample_weight" if routed else "model__sample_weight": weights})
    assert_same_trees(pipeline[-1], clone(model).fit(X, y, weights))

    search = GridSearchCV(model, {"min_samples_leaf": [90, 1]}, cv=KFold(2, shuffle=True, random_state=0))
    assert_same_trees(search.fit(X, y, sample_weight=weights).best_estimator_, pipeline[-1])


@each(ESTIMATORS)
def test_cross_validating(kind, routed):
    model, X, y, weights = weighted_case(kind, routed)
    folds = list(KFold(2, shuffle=True, random_state=0).split(X))
    expected = [
        clone(model).fit(X[train], y[train], weights[train]).score(X[test], y[test], weights[test] if routed else None)
        for train, test in folds
    ]
    assert_allclose(cross_val_score(model, X, y, cv=folds, params={"sample_weight": weights}), expected)


@each(ESTIMATORS)
def test_selecting_and_inspecting_features(kind, routed):
    model, X, y, weights = weighted_case(kind, routed)
    for selector in (SelectFromModel(model, max_features=2, threshold=0), RFE(model, n_features_to_select=2)):
        assert selector.fit(X, y, sample_weight=weights).get_support(indices=True).tolist() == [0, 1]
    model.fit(X, y, weights)
    importances = permutation_importance(model, X, y, sample_weight=weights, n_repeats=2, random_state=0)
    assert set(importances.importances_mean.argsort()[2:]) == {0, 1}
    low, _, high = partial_dependence(model, X, [0], grid_resolution=3)["average"][0]
    assert low < high


@each(CLASSIFIERS)
def test_calibrating_bagging_and_stacking(kind, routed):
    model, X, y, weights = weighted_case(kind, routed)
    alone, folds = clone(model).fit(X, y, weights), KFold(2, shuffle=True, random_state=0)

    calibrated = CalibratedClassifierCV(model, cv=folds, ensemble=False).fit(X, y, sample_weight=weights)
    assert_same_trees(calibrated.calibrated_classifiers_[0].estimator, alone)
    stack = ensemble.StackingClassifier([("first", model)], final_estimator=model, cv=folds)
    assert_same_trees(stack.fit(X, y, sample_weight=weights).estimators_[0], alone)
    bagged = ensemble.BaggingClassifier(model, n_estimators=5, random_state=0).fit(X, y, sample_weight=weights)
    assert bagged.score(*make_data(kind, seed=1)) > 0.75
    for outer in (calibrated, stack):
        assert_allclose(outer.predict_proba(X).sum(axis=1), 1)


@each(CLASSIFIERS)
def test_boosting_stumps(kind, routed):
    X, y = make_data(kind)
    stump = make(kind, max_depth=1, max_features=None)
    boosted = ensemble.AdaBoostClassifier(stump, n_estimators=30, random_state=0).fit(X, y)
    assert boosted.score(X, y) > max(0.8, boosted.estimators_[0].score(X, y))


@each(REGRESSORS)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore:.*enable_iterative_imputer")
def test_imputing(kind, routed):
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401 (needed up to 1.9)
    from sklearn.impute import IterativeImputer

    whole = np.linspace(0, 1, 100)[:, None] * [1, 2]
    X = whole.copy()
    X[5::10, 1] = np.nan
    assert_allclose(IterativeImputer(make(kind), max_iter=2).fit_transform(X), whole, atol=0.1)


def test_requesting_weights_under_another_name():
    X, y = make_data(tf.DecisionTreeRegressor)
    weights = np.linspace(0, 1, len(y))
    with pytest.raises(RuntimeError, match="enable_metadata_routing"):
        make(tf.DecisionTreeRegressor).set_fit_request(sample_weight=True)
    with sklearn.config_context(enable_metadata_routing=True):
        tree = make(tf.DecisionTreeRegressor).set_fit_request(sample_weight="trust").set_fit_request()
        pipeline = Pipeline([("tree", clone(pickle.loads(pickle.dumps(tree))))]).fit(X, y, trust=weights)
        assert_array_equal(pipeline.predict(X), tree.fit(X, y, weights).predict(X))
        with pytest.raises(UnsetMetadataPassedError):
            Pipeline([("tree", tree.set_fit_request(sample_weight=None))]).fit(X, y, sample_weight=weights)
        with pytest.raises(ValueError, match="not a name"):
            tree.set_fit_request(sample_weight="not a name")


@each([tf.DecisionTreeRegressor, tf.RandomForestRegressor])
def test_unrequested_weights_are_treated_as_for_scikit_learns_own(kind):
    X, y = make_data(kind)

    def outcome(model):
        try:
            return Pipeline([("model", model)]).fit(X, y, sample_weight=np.arange(len(y)) < 1).predict(X[-1:]).round(9)
        except UnsetMetadataPassedError:
            return "refused"

    with sklearn.config_context(enable_metadata_routing=True):
        assert outcome(make(kind)) == outcome(sklearn.tree.DecisionTreeRegressor())
