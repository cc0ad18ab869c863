"""What the results draw, and what they hand to the shap package."""

import io
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import treeforge as tf
from treeforge.explain import oob_curve, oob_importance, partial_dependence, shap_interaction_values, shap_values

PRICE, LEVELS, CLASSES = "$\\oops$ <b>", ["$a^$", "_b", "c & d"], ["$\\x$", "_low", "top"]


@pytest.fixture(scope="module")
def X():
    rng, n = np.random.default_rng(0), 120
    seconds = pd.to_timedelta(rng.integers(80_000, size=n), unit="s")
    columns = {PRICE: rng.normal(size=n), "town": rng.choice(LEVELS, n), "member": rng.random(n) < 0.5}
    return pd.DataFrame(columns | {"day": (pd.Timestamp("2020") + 900 * seconds).date, "wait": seconds})


@pytest.fixture(scope="module")
def models(X):
    y = X[PRICE] * (1 + X["member"]) + 5 * (X["town"] == "_b") + (X["town"] == "c & d")
    regressor, classifier = tf.RandomForestRegressor(5, random_state=0), tf.RandomForestClassifier(5, random_state=0)
    return regressor.fit(X, y), classifier.fit(X, pd.qcut(y, 3, CLASSES))


def draw(result, **arguments):
    ax = Figure().subplots()
    assert result.plot(ax, **arguments) is ax
    return ax


def read_text(ax):
    """Mathematics would come in pieces, or fail."""
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(file := io.BytesIO(), format="svg")
    return {element.text for element in ElementTree.fromstring(file.getvalue()).iter() if element.tag.endswith("text")}


def labels(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def test_importances_are_bars_from_the_largest_down_with_two_standard_errors(X):
    X = X.assign(**{f"noise {i}": np.random.default_rng(i).random(len(X)) for i in range(17)})
    result = oob_importance(tf.RandomForestRegressor(5, random_state=0).fit(X, X[PRICE]), X, X[PRICE])
    ax, order = draw(result), np.argsort(-result.importances_mean, kind="stable")[:20]
    assert labels(ax.yaxis) == X.columns[order].tolist()
    assert_allclose([bar.get_width() for bar in ax.patches], result.importances_mean[order])
    assert_allclose(np.ptp(ax.collections[0].get_segments()[0][:, 0]), 2 * result.importances_std[0])
    assert {PRICE, "Fall in R² when the feature is shuffled", "The 20 most important of 22 features"} <= read_text(ax)


def test_the_out_of_bag_curve_names_its_score(X):
    y = X[PRICE] > 0
    result = oob_curve(tf.RandomForestClassifier(4, random_state=0).fit(X, y), X, y, "roc_auc")
    ax = draw(result)
    assert_array_equal(ax.lines[0].get_xydata().T, [result.n_trees, result.scores])
    assert {"Number of trees", "Out-of-bag ROC AUC", "4"} <= read_text(ax)


def test_a_curve_is_the_average_in_the_order_of_the_values(X, models):
    result = partial_dependence(models[0], X, PRICE, [1, -1, 0])
    ax = draw(result)
    assert_array_equal(ax.lines[0].get_xydata(), np.column_stack([result.grid, result.average])[[1, 2, 0]])
    assert {PRICE, "Average prediction"} <= read_text(ax)


def test_levels_are_named_beside_their_dots(X, models):
    result = partial_dependence(models[0], X, "town")
    ax = draw(result)
    assert labels(ax.yaxis) == ["_b", "c & d", "$a^$"]
    assert_array_equal(ax.lines[0].get_xdata(), result.average[[1, 2, 0]])
    assert set(LEVELS) <= read_text(ax)


def test_of_many_levels_the_two_ends_are_drawn():
    X = pd.DataFrame({"shop": [f"s{i}" for i in range(100)]})
    ax = draw(partial_dependence(tf.DecisionTreeRegressor().fit(X, np.arange(100)), X, "shop"))
    assert labels(ax.yaxis) == [f"s{i}" for i in [*range(99, 84, -1), *range(14, -1, -1)]]
    assert ax.get_ylabel() == "shop: the 15 highest and lowest of 100"


@pytest.mark.parametrize(("features", "tick"), [("day", "2021"), ("wait", "08:00:00"), (("wait", "day"), "2021")])
def test_times_are_shown_as_times(X, models, features, tick):
    assert tick in read_text(draw(partial_dependence(models[0], X, features)))


def test_classes_have_a_line_each_or_are_chosen(X, models):
    result = partial_dependence(models[1], X, PRICE)
    assert set(CLASSES) <= read_text(draw(result))
    ax = draw(result, output=CLASSES[0])
    assert_array_equal(ax.lines[0].get_ydata(), result.average[:, 0])
    assert f"Average probability of {CLASSES[0]}" in read_text(ax)
    with pytest.raises(ValueError, match=r"output must be one of .*'_low', 'top'.*not 1"):
        draw(result, output=1)


def test_a_map_has_the_first_feature_across(X, models):
    result = partial_dependence(models[1], X, (PRICE, "town"), ([-1, 0, 1, 2], None))
    ax = draw(result, output="top")
    assert_array_equal(ax.collections[0].get_array(), result.average[..., 2].T)
    assert (ax.get_xlabel(), labels(ax.yaxis)) == (PRICE, LEVELS)
    assert "Average probability of top" in read_text(ax)


def test_one_row_leads_from_the_base_value_to_its_prediction(X, models):
    row = X[:1].assign(town="$a^$", member=True, wait=pd.NaT)
    explained = shap_values(models[0], row)
    ax, order = draw(explained), np.argsort(-np.abs(explained.values[0]))
    assert_allclose([bar.get_width() for bar in ax.patches], explained.values[0, order])
    assert [label.split(" = ")[0] for label in labels(ax.yaxis)[1:-1]] == X.columns[order].tolist()
    assert_allclose(ax.lines[0].get_xdata(), [explained.base_values[0], models[0].predict(row)[0]])
    assert {"town = $a^$", "member = True", f"day = {row['day'][0]}", "wait = (missing)"} <= read_text(ax)
    assert draw(shap_values(models[1], row)).get_xlabel() == f"Probability of {models[1].predict(row)[0]}"


def test_the_features_that_a_waterfall_leaves_out_share_a_step():
    X = np.random.default_rng(0).normal(size=(200, 20))
    tree = tf.DecisionTreeRegressor(random_state=0).fit(X, X.sum(axis=1))
    ax = draw(shap_values(tree, X[:1]))
    assert labels(ax.yaxis)[-2] == "6 other features"
    assert_allclose(ax.patches[-1].get_x() + ax.patches[-1].get_width(), tree.predict(X[:1])[0])


def test_a_swarm_has_each_value_in_the_line_of_its_feature(X, models):
    explained = shap_values(models[0], X)
    ax = draw(explained)
    dots = np.vstack([dots.get_offsets() for dots in ax.collections])
    assert labels(ax.yaxis)[:2] == ["town", PRICE]
    for place, name in enumerate(labels(ax.yaxis)):
        expected = explained.values[:, explained.feature_names.index(name)]
        assert_array_equal(np.sort(dots[dots[:, 1].round() == place, 0]), np.sort(expected))
    assert {PRICE, "_b", "$a^$"} <= read_text(ax)


def test_several_classes_are_stacked(X, models):
    explained = shap_values(models[1], X)
    ax = draw(explained)
    order = [explained.feature_names.index(name) for name in labels(ax.yaxis)]
    assert_allclose([bar.get_width() for bar in ax.patches], np.abs(explained.values).mean(axis=0)[order].T.ravel())
    assert set(CLASSES) <= read_text(ax)


def test_a_pairs_bar_has_both_halves(X, models):
    explained = shap_interaction_values(models[0], X)
    ax = draw(explained)
    widths = {labels(ax.yaxis)[round(bar.get_center()[1])]: bar.get_width() for bar in ax.patches}
    assert widths["town"] == pytest.approx(np.abs(explained.values[:, 1, 1]).mean())
    assert widths[f"{PRICE} & member"] == pytest.approx(2 * np.abs(explained.values[:, 0, 2]).mean())
    assert f"{PRICE} & member" in read_text(ax)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_rows", [1, 3])
def test_a_model_without_a_split_gets_a_figure_of_its_own(n_rows):
    X = np.ones((n_rows, 2))
    tree = tf.DecisionTreeRegressor().fit(X, np.ones((n_rows, 2)))
    dependences = [partial_dependence(tree, X, features) for features in (0, (0, 1))]
    for result in *dependences, shap_values(tree, X), shap_interaction_values(tree, X):
        ax = result.plot()
        assert any("x0" in text for text in read_text(ax))
        pyplot.close(ax.figure)


def test_to_shap_has_numbers_for_colors_and_levels_for_labels(X):
    shap = pytest.importorskip("shap")
    X = X.rename(columns={PRICE: "price"}).assign(town=X["town"].str[-1].replace("$", "a"))
    forest = tf.RandomForestClassifier(5, random_state=0).fit(X, X["price"] > 0)
    explained = shap_values(forest, X)
    converted = explained.to_shap()
    assert_array_equal(converted.values, explained.values)
    assert_array_equal(converted[:, "price", "True"].data, X["price"])
    assert_array_equal(converted.display_data[:, 1:4], X[["town", "member", "day"]])
    shap.plots.beeswarm(converted[..., 1], show=False)
    pyplot.close()
    ax = shap.plots.waterfall(converted[0, :, 1], show=False)
    assert any(f"{X['town'][0]} = town" in label for label in labels(ax.yaxis))
    pyplot.close()
    assert shap_interaction_values(forest, X[:7]).to_shap()[..., 1].shape == (7, 5, 5)
