"""The survival estimators with the rest of the library."""

import pickle

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from survival_oracle import cohort, concordance

import treeforge as tf
from treeforge._storage.planes import pack
from treeforge.convert import to_onnx, to_sklearn
from treeforge.explain import oob_curve, oob_importance, partial_dependence, shap_values
from treeforge.explain._importance import shuffle_out_of_bag

X, Y = cohort(0, 300, missing=0.05)
TABLE = pd.DataFrame(X, columns=["age", "size", "noise"]).assign(site=np.resize(["arm", "leg", None, "hip"], 300))
KINDS = pytest.mark.parametrize("kind", [tf.SurvivalTree, tf.RandomSurvivalForest, tf.ExtraSurvivalTrees])


def fit(kind=tf.RandomSurvivalForest, X=X, y=Y, **arguments):
    return kind(**({} if kind is tf.SurvivalTree else {"n_estimators": 5}) | {"random_state": 0} | arguments).fit(X, y)


def assert_same(model, other, X):
    assert np.array_equal(model.predict(X), other.predict(X))
    assert np.array_equal(model.unique_times_, other.unique_times_)
    assert np.array_equal(*(each.predict_survival_function(X, return_array=True) for each in (model, other)))


@KINDS
def test_files_and_pickles_keep_the_curves(kind, tmp_path):
    model = fit(kind, TABLE)
    model.save(tmp_path / "model")
    for copy in tf.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)), clone(model).fit(TABLE, Y):
        assert type(copy) is kind
        assert_same(model, copy, TABLE)


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("task", {"is_event_time": np.arange(300) == 0}, "time is out of range"),
        ("task", {"is_event_time": np.ones(3, bool)}, "not a mask"),
        ("task", {"times": np.zeros(300)}, "do not ascend"),
        ("columns", {"n_steps": lambda column: -column}, "number of steps"),
        ("columns", {"time": lambda column: column - 300}, "time is out of range"),
        ("columns", {"time": np.zeros_like}, "ascending order"),
        ("columns", {"hazard": lambda column: column + 1}, "hazard is not"),
        ("columns", {"hazard": lambda column: column * np.nan}, "hazard is not"),
    ],
)
def test_a_damaged_model_is_refused(part, change, message):
    model = fit(tf.SurvivalTree)
    state, leaves = model.__getstate__(), model.tree_.arrays.leaves
    for name, new in change.items():
        state["_treeforge"]["fitted"][part][name] = pack(new(getattr(leaves, name))) if callable(new) else new
    with pytest.raises(ValueError, match=message):
        tf.SurvivalTree().__setstate__(state)


def test_merging_cohorts_with_other_times():
    parts = [fit(X=X[rows], y=Y[rows], random_state=rows.start) for rows in (slice(0, 100), slice(100, 300))]
    merged, times = tf.merge(parts), np.linspace(0, min(part.unique_times_[-1] for part in parts), 50)
    assert np.array_equal(merged.unique_times_, np.unique(Y["days"]))
    expected = np.mean([part.predict_survival_function(X, times=times) for part in parts], axis=0)
    assert np.allclose(merged.predict_survival_function(X, times=times), expected)
    hazard = merged.predict_cumulative_hazard_function(X, times=np.unique(Y["days"][Y["status"]]))
    assert np.allclose(merged.predict(X), hazard.sum(axis=1))


def test_with_low_memory_only_forests_of_the_same_events_merge():
    first, second = (fit(low_memory=True, random_state=seed) for seed in range(2))
    assert np.allclose(tf.merge([first, second]).predict(X), (first.predict(X) + second.predict(X)) / 2)
    with pytest.raises(ValueError, match="times of their events, and with low_memory"):
        tf.merge([first, fit(X=X[:99], y=Y[:99], low_memory=True, random_state=2)])


def test_a_warm_start_adds_trees_for_the_same_times():
    forest = fit(n_estimators=2, warm_start=True).set_params(n_estimators=5).fit(X, Y)
    assert_same(forest, fit(), X)
    assert len(forest.set_params(n_estimators=6).fit(X[:99], Y[:99])) == 6
    assert len(forest.unique_times_) == 300
    with pytest.raises(ValueError, match=r"times, of which .* is new"):
        forest.set_params(n_estimators=7).fit(*cohort(1))
    with pytest.raises(ValueError, match="low_memory"):
        forest.set_params(low_memory=True).fit(X, Y)


def test_a_tree_of_other_times_cannot_join_the_list():
    forest = fit()
    forest.estimators_.append(fit(tf.SurvivalTree, X[:99], Y[:99]))
    with pytest.raises(ValueError, match="differs from the forest in the times"):
        forest.predict(X)


def test_out_of_bag_results():
    forest = fit(n_estimators=30, oob_score=True)
    is_out = np.array([~np.isin(np.arange(300), rows) for rows in forest.estimators_samples_])
    risk = np.average([tree.predict(X) for tree in forest], axis=0, weights=is_out)
    assert np.allclose(forest.oob_prediction_, risk)
    assert forest.oob_score_ == pytest.approx(concordance(Y, risk))
    assert oob_curve(forest, X, Y).scores[-1] == forest.oob_score_
    with pytest.raises(ValueError, match="oob_score='r2' cannot score this survival"):
        fit(oob_score="r2")


def test_importance_is_the_fall_in_concordance():
    forest, drops = fit(n_estimators=3), np.empty((3, 3))
    for tree, member in enumerate(forest):
        rows = shuffle_out_of_bag(forest._fitted.bags.sampler, member.random_state)
        for feature in range(3):
            shuffled = X[rows]
            shuffled[:, feature] = np.roll(shuffled[:, feature], -1)
            drops[tree, feature] = member.score(X[rows], Y[rows]) - member.score(shuffled, Y[rows])
    assert np.allclose(oob_importance(forest, X, Y).importances_mean, drops.mean(axis=0))


def test_a_search_over_a_pipeline_scores_by_concordance():
    pipeline = make_pipeline(StandardScaler(), tf.RandomSurvivalForest(5, random_state=0))
    search = GridSearchCV(pipeline, {"randomsurvivalforest__min_samples_leaf": [30, 300]}, cv=3).fit(X, Y)
    found, unsplit = search.cv_results_["mean_test_score"]
    assert found > 0.6
    assert unsplit == 0.5


@KINDS
def test_shap_values_add_up_to_the_risk(kind):
    model = fit(kind, TABLE)
    explained = shap_values(model, TABLE)
    assert np.allclose(explained.values.sum(axis=1) + explained.base_values, model.predict(TABLE))
    assert np.abs(explained.values).mean(axis=0).argmax() == 0
    assert explained.plot(Figure().subplots()).get_xlabel().startswith("Effect on the risk")


@KINDS
def test_partial_dependence_is_that_of_the_risk(kind):
    model = fit(kind, TABLE)
    result = partial_dependence(model, TABLE, "site")
    assert np.allclose(result.individual.T, [model.predict(TABLE.assign(site=site)) for site in result.grid])
    assert result.plot(Figure().subplots()).get_xlabel() == "Average risk"


@KINDS
def test_onnx_predicts_the_risk(kind):
    model = fit(kind)
    (risk,) = onnxruntime.InferenceSession(to_onnx(model).SerializeToString()).run(None, {"X": X})
    assert np.allclose(risk, model.predict(X), 1e-12, 0)


def test_pictures_show_the_risk_and_no_impurity():
    tree = fit(tf.SurvivalTree, TABLE, max_depth=1)
    graph, text = tf.export_graphviz(tree, filled=True, precision=2), tf.export_text(tree)
    for risk in set(tree.predict(TABLE)):
        assert f"value: [{risk:.2f}]" in text
        assert f"value = {round(risk, 2)}" in graph
    assert "logrank" not in graph
    assert tree.tree_.value[0, 0, 0] == pytest.approx(tree.predict(TABLE).mean())


@KINDS
def test_what_cannot_apply_is_refused_by_name(kind):
    model = fit(kind)
    tree = model if kind is tf.SurvivalTree else model[0]
    refused = {
        "to_sklearn": lambda: to_sklearn(model),
        "feature_importances_": tree.tree_.compute_feature_importances,
        "cost_complexity_pruning_path": lambda: tree.cost_complexity_pruning_path(X, Y),
    }
    for name, call in refused.items():
        with pytest.raises(ValueError, match=f"{name} does not apply to a model for survival"):
            call()
    assert not hasattr(model, "feature_importances_")
    with pytest.raises(NotImplementedError, match="oob_importance"):
        model.feature_importances_  # noqa: B018
