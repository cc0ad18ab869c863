import pickle

import numpy as np
import pytest
from survival_oracle import cohort, outcomes

from treeforge import ExtraSurvivalTrees, RandomSurvivalForest, SurvivalTree

X, Y = cohort(0, 150, missing=0.1)
FOREST = RandomSurvivalForest(7, random_state=0).fit(X, Y)
METHODS = pytest.mark.parametrize("method", ["predict_survival_function", "predict_cumulative_hazard_function"])


def test_a_leaf_by_hand():
    tree = SurvivalTree().fit(np.zeros((6, 1)), outcomes([1, 1, 0, 0, 1, 0], [2, 2, 2, 3, 5, 8]))
    assert tree.unique_times_.tolist() == [2, 3, 5, 8]
    assert tree.is_event_time_.tolist() == [True, False, True, False]
    assert np.allclose(tree.predict_survival_function([[0]], return_array=True), [2 / 3, 2 / 3, 1 / 3, 1 / 3])
    assert np.allclose(tree.predict_cumulative_hazard_function([[0]], return_array=True), [1 / 3, 1 / 3, 5 / 6, 5 / 6])
    assert tree.predict([[0]]) == pytest.approx([1 / 3 + 5 / 6])
    assert tree.predict_survival_function([[0]], times=[0, 1.99]).tolist() == [[1, 1]]
    assert tree.predict_cumulative_hazard_function([[0]], times=[0, 1.99]).tolist() == [[0, 0]]


@METHODS
def test_a_forest_has_the_mean_of_its_trees(method):
    expected = np.mean([getattr(tree, method)(X, return_array=True) for tree in FOREST], axis=0)
    assert np.allclose(getattr(FOREST, method)(X, return_array=True), expected, 1e-13, 1e-15)


def test_the_risk_is_the_hazard_summed_over_the_event_times():
    hazard = FOREST.predict_cumulative_hazard_function(X, return_array=True)
    assert np.allclose(FOREST.predict(X), hazard[:, FOREST.is_event_time_].sum(axis=1), 1e-12, 0)


def test_survival_never_rises_or_leaves_its_range():
    survival = FOREST.predict_survival_function(X, return_array=True)
    assert (np.diff(survival, prepend=1, append=0) <= 0).all()


@METHODS
def test_functions_arrays_and_chosen_times_agree_to_the_bit(method):
    predict, known = getattr(FOREST, method), FOREST.unique_times_
    functions, times = predict(X), [known[-1], 0, known[40], (known[3] + known[4]) / 2, known[40]]
    assert functions.shape == (150,)
    assert np.array_equal([function(known) for function in functions], predict(X, return_array=True))
    assert np.array_equal([function(times) for function in functions], predict(X, times=times))
    assert np.array_equal([function(known[40]) for function in functions], predict(X, times=known[40]))
    assert predict(X, times=[]).shape == (150, 0)


def test_a_step_function_has_scikit_survivals_parts():
    first, second = FOREST.predict_survival_function(X[:2])
    assert np.array_equal(first.x, FOREST.unique_times_)
    assert np.array_equal(first.a * first.y + first.b, first(first.x))
    assert first.domain == (0, Y["days"].max())
    assert first == pickle.loads(pickle.dumps(first))
    assert first != second


@pytest.mark.parametrize("time", [-1, 1e9, np.nan, "soon"])
def test_a_time_that_the_data_does_not_cover_is_refused(time):
    with pytest.raises(ValueError, match=r"known from time 0 to|must be numbers"):
        FOREST.predict_survival_function(X, times=[0, time])
    with pytest.raises(ValueError, match=r"known from time 0 to|must be numbers"):
        FOREST.predict_survival_function(X[:1])[0](time)


def test_low_memory_keeps_the_risks_alone():
    lean = RandomSurvivalForest(7, low_memory=True, random_state=0).fit(X, Y)
    assert np.array_equal(lean.predict(X), FOREST.predict(X))
    assert len(pickle.dumps(lean)) < len(pickle.dumps(FOREST))
    assert lean[0].low_memory
    for model in lean, lean[0], pickle.loads(pickle.dumps(lean)):
        with pytest.raises(NotImplementedError, match="low_memory=True"):
            model.predict_survival_function(X)


@pytest.mark.parametrize("kind", [RandomSurvivalForest, ExtraSurvivalTrees])
def test_threads_change_no_bit(kind):
    X, y = cohort(1, 1000)
    one, three = (kind(6, n_jobs=n_jobs, random_state=0).fit(X, y) for n_jobs in (1, 3))
    assert np.array_equal(one.predict(X), three.predict(X))
    assert np.array_equal(one.predict_survival_function(X, True), three.predict_survival_function(X, True))
