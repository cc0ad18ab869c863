import numpy as np
import pytest

import treeforge as tf
from estimator_cases import CLASSIFIERS, ESTIMATORS, FORESTS, REGRESSORS, each, make, make_data

OUT_OF_RANGE = {
    "criterion": ["mse", None, ["gini"]],
    "splitter": ["fast"],
    "max_depth": [0, -1, 2.0, "3"],
    "min_samples_split": [1, 0.0, 1.5, None],
    "min_samples_leaf": [0, 1.0, np.nan],
    "min_weight_fraction_leaf": [-0.1, 0.6, np.nan],
    "max_features": [0, 0.0, 1.1, "auto", np.array([1, 2])],
    "max_leaf_nodes": [1, 2.5],
    "min_impurity_decrease": [-1e-9, np.nan, None],
    "ccp_alpha": [-1, np.nan],
    "random_state": [-1, 2**32, 0.5, "seed"],
    "monotonic_cst": [1, "up", [1], [0, 0, 0, 2], [0, 0, 0, None], [[0, 0, 0, 1]], {"a": 1}],
    "categorical_features": [3, "all"],
    "class_weight": ["even", 2, [1, 2]],
    "n_estimators": [0, 10.0, None],
    "bootstrap": ["no", None],
    "sampling": ["bootstrap", True],
    "max_samples": [0, 0.0, -1, np.inf, np.nan, 2**31, 1e308],
    "oob_score": ["accurate", 2],
    "n_jobs": [0, 1.5],
    "verbose": [-1],
    "warm_start": [None],
    "max_features_per": ["level"],
    "voting": ["majority"],
    "keep_targets": ["yes", None],
}


@each(ESTIMATORS)
def test_an_argument_out_of_range_is_refused_by_name(kind):
    X, y = make_data(kind)
    for name in kind().get_params():
        for value in OUT_OF_RANGE[name]:
            with pytest.raises(ValueError, match=name):
                make(kind, **{name: value}).fit(X, y)


def test_the_message_says_what_is_accepted():
    with pytest.raises(ValueError, match=r"^max_depth must be None or an int of at least 1, not 0\.$"):
        tf.DecisionTreeClassifier(max_depth=0).fit([[0]], [0])
    with pytest.raises(ValueError, match=r"^criterion must be 'gini', 'entropy' or 'log_loss', not 'mse'\.$"):
        tf.DecisionTreeClassifier(criterion="mse").fit([[0]], [0])


@pytest.mark.parametrize(("name", "value"), [("n_jobs", 0), ("n_jobs", "2"), ("voting", "majority")])
def test_arguments_that_a_prediction_reads_are_checked_there_too(name, value):
    forest = make(tf.RandomForestClassifier).fit([[0]], [0])
    with pytest.raises(ValueError, match=f"{name} must be"):
        forest.set_params(**{name: value}).predict([[0]])


@each(ESTIMATORS)
def test_a_criterion_of_the_other_task_is_refused(kind):
    with pytest.raises(ValueError, match="criterion must be"):
        kind(criterion="poisson" if kind in CLASSIFIERS else "gini").fit([[0]], [1])


@each(FORESTS)
@pytest.mark.parametrize("name", ["oob_score", "max_samples"])
def test_options_of_the_bootstrap_are_refused_without_one(kind, name):
    with pytest.raises(ValueError, match=f"{name} needs bootstrap=True"):
        kind(bootstrap=False, **{name: True if name == "oob_score" else 0.5}).fit([[0]], [0])


@each(ESTIMATORS)
def test_constraints_are_refused_where_they_have_no_meaning(kind):
    X = [[0], [1], [2]]
    with pytest.raises(ValueError, match=r"monotonic_cst.*several outputs"):
        kind(monotonic_cst=[1]).fit(X, [[0, 1], [1, 0], [1, 1]])
    with pytest.raises(ValueError, match=r"monotonic_cst.*categorical"):
        kind(monotonic_cst=[1], categorical_features=[0]).fit(X, [0, 1, 1])
    if kind in CLASSIFIERS:
        with pytest.raises(ValueError, match=r"monotonic_cst.*two classes"):
            kind(monotonic_cst=[1]).fit(X, [0, 1, 2])


@each(REGRESSORS)
@pytest.mark.parametrize(("y", "weights"), [([-1, 5], None), ([0, 0], None), ([0, 5], [1, 0])])
def test_poisson_needs_counts(kind, y, weights):
    with pytest.raises(ValueError, match="poisson"):
        kind(criterion="poisson").fit([[0], [1]], y, weights)
