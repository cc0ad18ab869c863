import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import treeforge as tf
from explained_models import fit_case
from treeforge.explain import oob_curve


@pytest.mark.filterwarnings("ignore:.*drawn by every tree")
@pytest.mark.parametrize(
    ("task", "name", "scoring"),
    [
        ("classification", "plain", None),
        ("classification", "sparse", "neg_log_loss"),
        ("regression", "weights", None),
        ("regression", "plain", "neg_mean_absolute_error"),
    ],
)
def test_each_point_is_the_score_of_a_forest_of_that_size(task, name, scoring):
    forest, X, y, weights = fit_case(task, name, n_estimators=6)
    curve, smaller = oob_curve(forest, X, y, scoring), clone(forest).set_params(oob_score=scoring or True)
    assert curve.n_trees.tolist() == [1, 2, 3, 4, 5, 6]
    assert_array_equal(
        curve.scores, [smaller.set_params(n_estimators=n).fit(X, y, weights).oob_score_ for n in range(1, 7)]
    )


@pytest.mark.parametrize("n_trees", [21, 1000])
def test_a_large_forest_has_twenty_points_from_one_tree_to_all(n_trees):
    X = np.random.default_rng(0).normal(size=(30, 2))
    forest = tf.RandomForestRegressor(n_trees, oob_score=True, n_jobs=2, random_state=0).fit(X, X[:, 0])
    curve = oob_curve(forest, X, X[:, 0])
    assert (len(curve.n_trees), curve.n_trees[0], curve.n_trees[-1]) == (20, 1, n_trees)
    assert (np.diff(curve.n_trees) > 0).all()
    assert curve.scores[-1] == forest.oob_score_


def test_other_rows_are_refused():
    forest, X, y, _ = fit_case("regression", "plain")
    with pytest.raises(ValueError, match="oob_curve needs the training data"):
        oob_curve(forest, X[::-1], y[::-1])
