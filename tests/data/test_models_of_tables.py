"""Tables through the estimators: from fit to predict, and the splits on sets of levels."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from reading import LIBRARIES

from treeforge import (
    DataWarning,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)


def make_orders(n_rows=600):
    rng = np.random.default_rng(0)
    shop, price, day = rng.integers(12, size=n_rows), rng.gamma(2, 10, n_rows), rng.integers(365, size=n_rows)
    columns = {
        "shop": pa.array(shop.astype(str), mask=rng.random(n_rows) < 0.1),
        "price": pa.array(price, mask=rng.random(n_rows) < 0.1),
        "placed": pa.array(day * 86400, pa.timestamp("s", "UTC")),
        "gift": pa.array(rng.random(n_rows) < 0.3, mask=rng.random(n_rows) < 0.1),
        "channel": pa.array(rng.choice(["web", "app", "phone"], n_rows)).dictionary_encode(),
    }
    return pa.table(columns), shop % 3 + (price > 20) + (day > 200)


ORDERS, Y = make_orders()


@pytest.mark.parametrize("kind", [DecisionTreeRegressor, RandomForestClassifier, ExtraTreesRegressor])
def test_a_table_gives_the_same_model_from_every_library(kind):
    frames = [convert(ORDERS) for convert in LIBRARIES.values()]
    arguments = {} if kind is DecisionTreeRegressor else {"n_estimators": 5}
    models = [kind(random_state=0, **arguments).fit(frame, Y) for frame in frames]
    assert models[0].score(ORDERS, Y) > 0.9
    for model, frame in zip(models, frames[::-1], strict=True):
        assert_array_equal(model.apply(frame), models[0].apply(ORDERS))
        assert_array_equal(model.feature_importances_, models[0].feature_importances_)


def test_a_table_in_another_form_gives_the_same_predictions():
    orders = ORDERS.to_pandas()
    forest = RandomForestClassifier(5, random_state=0).fit(orders, Y)
    later = orders.iloc[:, ::-1].assign(
        shop=pd.Categorical(orders.shop, orders.shop.dropna().unique()),
        price=orders.price.astype("Float64"),
        placed=orders.placed.dt.as_unit("ns").dt.tz_convert("Asia/Tokyo"),
        channel=orders.channel.astype(object),
    )
    assert_array_equal(forest.predict_proba(later), forest.predict_proba(orders))
    with pytest.warns(DataWarning, match="'shop'"):
        assert_array_equal(forest.apply(orders.assign(shop="new")), forest.apply(orders.assign(shop=None)))


@pytest.mark.parametrize("n_levels", [3, 300, 70_000])
def test_one_split_separates_any_set_of_levels(n_levels):
    X = np.arange(n_levels).repeat(2)[:, None]
    y = (X[:, 0] * 7919 % 13) % 2
    tree = DecisionTreeClassifier(max_depth=1, categorical_features=[0]).fit(X, y)
    assert tree.score(X, y) == 1


def test_each_of_several_classes_or_outputs_can_order_the_levels():
    X = np.arange(9).repeat(10)[:, None]
    y = X[:, 0] % 3
    assert DecisionTreeClassifier(max_depth=2, categorical_features=[0]).fit(X, y).score(X, y) == 1
    outputs = np.c_[X[:, 0] / 100, y == 1]
    root = DecisionTreeRegressor(max_depth=1, categorical_features=[0]).fit(X, outputs).tree_.root
    assert set(root.left_levels) in ({1, 4, 7}, {0, 2, 3, 5, 6, 8})


@pytest.mark.parametrize("rows_per_level", [10, 99, 100])
def test_every_tree_of_a_forest_separates_levels_that_decide_the_target(rows_per_level):
    X = np.arange(40).repeat(rows_per_level)[:, None]
    forest = RandomForestRegressor(6, max_depth=1, bootstrap=False, categorical_features=[0], random_state=0)
    sets = {frozenset(tree.tree_.root.left_levels) for tree in forest.fit(X, X[:, 0] % 2)}
    assert sets <= {frozenset(range(0, 40, 2)), frozenset(range(1, 40, 2))}


def test_a_random_split_may_be_any_set_of_the_levels():
    X, y = np.arange(4)[:, None], np.arange(4)
    trees = (ExtraTreeClassifier(max_depth=1, categorical_features=[0], random_state=seed) for seed in range(100))
    assert len({frozenset(tree.fit(X, y).tree_.root.left_levels) for tree in trees}) == 2**4 - 2


def test_a_row_of_weight_zero_changes_no_set_of_levels():
    orders = ORDERS.to_pandas().fillna({"shop": "0"})
    more = pd.concat([orders, orders[:2].assign(shop=["00", None])])
    forest = RandomForestClassifier(5, random_state=0, bootstrap=False)
    expected = forest.fit(orders, Y).apply(orders)
    assert_array_equal(forest.fit(more, [*Y, 0, 0], sample_weight=[1] * len(Y) + [0, 0]).apply(orders), expected)
