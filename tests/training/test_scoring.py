import pickle

import numpy as np
import pytest
from sklearn import metrics

import treeforge as tf

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 3))
VALUES = X[:, 0] + RNG.normal(size=200)
FLAGS = VALUES > 1


def fit(y, oob_score, kind=tf.RandomForestClassifier, **arguments):
    return kind(30, oob_score=oob_score, random_state=0, max_depth=4, **arguments).fit(X, y)


@pytest.mark.parametrize("labels", [[False, True], [-1, 1], [3, 10], ["no", "yes"]])
def test_names_score_probabilities_where_they_need_them(labels):
    y = np.array(labels)[FLAGS * 1]
    shares = fit(y, True).oob_decision_function_[:, 1]
    for name, expected in {
        "roc_auc": metrics.roc_auc_score(FLAGS, shares),
        "average_precision": metrics.average_precision_score(FLAGS, shares),
        "neg_log_loss": -metrics.log_loss(FLAGS, shares),
        "neg_brier_score": -metrics.brier_score_loss(FLAGS, shares),
        "f1": metrics.f1_score(FLAGS, shares > 0.5),
    }.items():
        assert fit(y, name).oob_score_ == pytest.approx(expected)


def test_the_positive_class_is_the_label_one_or_else_the_second():
    recall = fit(FLAGS, "recall").oob_score_
    assert fit(2 - FLAGS, "recall").oob_score_ == recall
    y = np.where(FLAGS, "fraud", "ok")
    assert fit(y, metrics.make_scorer(metrics.recall_score, pos_label="fraud")).oob_score_ == recall
    with pytest.warns(UserWarning, match="'ok', which is the common one.*pos_label='fraud'") as caught:
        assert fit(y, "recall").oob_score_ > recall
    assert caught[0].filename == __file__


def test_several_classes_several_outputs_and_regression():
    y = np.array(["a", "b", "c"])[np.digitize(VALUES, [-1, 1])]
    forest = fit(y, metrics.get_scorer("roc_auc_ovr"))
    assert forest.oob_score_ == metrics.roc_auc_score(y, forest.oob_decision_function_, multi_class="ovr")
    forest = fit(X > 0, "roc_auc")
    assert forest.oob_score_ == metrics.roc_auc_score(X > 0, forest.oob_decision_function_[:, 1])
    forest = fit(VALUES, "neg_mean_absolute_error", tf.RandomForestRegressor)
    assert forest.oob_score_ == -metrics.mean_absolute_error(VALUES, forest.oob_prediction_)


def test_a_name_is_kept_in_a_file_and_a_scorer_in_a_pickle(tmp_path):
    forest = fit(FLAGS, "roc_auc")
    forest.save(tmp_path / "model")
    loaded = tf.load(tmp_path / "model")
    assert (loaded.oob_score, loaded.oob_score_) == ("roc_auc", forest.oob_score_)
    copied = pickle.loads(pickle.dumps(fit(FLAGS, metrics.get_scorer("roc_auc"))))
    assert copied.fit(X, FLAGS).oob_score_ == forest.oob_score_


@pytest.mark.parametrize(
    ("name", "y", "kind"),
    [
        ("auc", FLAGS, tf.RandomForestClassifier),
        ("roc_auc", np.arange(200) % 3, tf.RandomForestClassifier),
        ("neg_log_loss", VALUES, tf.RandomForestRegressor),
    ],
)
def test_a_name_that_cannot_score_is_refused_before_any_tree_grows(name, y, kind):
    with pytest.raises(ValueError, match=f"oob_score='{name}'"):
        kind(10**8, oob_score=name).fit(X, y)


def test_a_scorer_of_probabilities_tells_a_regressor_what_it_lacks():
    with pytest.raises(ValueError, match="this regression model: it needs class probabilities"):
        tf.RandomForestRegressor(oob_score="roc_auc").fit(X, X[:, 0])


def test_a_class_that_is_mostly_left_out_is_named_with_what_helps():
    rng = np.random.default_rng(0)
    table, y = rng.normal(size=(5000, 2)), np.where(rng.random(5000) < 0.1, "fraud", "fine")
    forest = tf.RandomForestClassifier(oob_score=True, class_weight="balanced", max_depth=1, random_state=0)
    with pytest.warns(UserWarning, match=r"\d+ of the \d+ rows of class 'fraud'.*sampling='balanced'") as caught:
        forest.fit(table, y)
    assert "n_estimators" not in str(caught[0].message)
    for helps in {"sampling": "subsample"}, {"sampling": "balanced", "class_weight": None}:
        assert not np.isnan(forest.set_params(**helps).fit(table, y).oob_decision_function_).any()


def test_a_class_without_a_scored_row_does_not_cost_the_fit():
    with pytest.warns(UserWarning, match="No row of class True"):
        assert np.isnan(fit(np.arange(200) == 0, "neg_log_loss", sampling="stratified").oob_score_)
