"""What a model made of its columns: showing it, and keeping it through files, warm starts, merges and partitions."""

import sys
import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import sklearn
from distributed import Client
from numpy.testing import assert_array_equal

import treeforge as tf
from treeforge._data.stored import describe_schema

pytestmark = pytest.mark.filterwarnings("error::treeforge.DataWarning")

FLATS = pd.DataFrame(
    {
        "area": [f"{area}.5" for area in range(30, 90)],
        "town": ["Brno", "Graz", "<b>Oslo</b>"] * 20,
        "sold": pd.date_range("2025-01-01", periods=60).astype(str),
        "lift": [True, False] * 30,
        "state": pd.Categorical(["poor", "good"] * 30, ["poor", "good"], ordered=True),
        "notes": None,
    }
)
PRICE = pd.Series(np.arange(60.0))


def forest(n_trees=3, **arguments):
    return tf.RandomForestRegressor(n_trees, **{"random_state": 0} | arguments)


def test_features_tell_what_each_column_became(tmp_path):
    model = forest().fit(FLATS, PRICE)
    assert [(each.name, each.kind, each.levels, each.ordered) for each in model.features_] == [
        ("area", "number", None, False),
        ("town", "text", ["<b>Oslo</b>", "Brno", "Graz"], False),
        ("sold", "date", None, False),
        ("lift", "boolean", None, False),
        ("state", "text", ["poor", "good"], True),
        ("notes", "empty", None, False),
    ]
    model.save(tmp_path / "model")
    assert tf.load(tmp_path / "model").features_ == model[0].features_ == model.features_
    assert [each.name for each in forest().fit(np.eye(2), [0, 1]).features_] == ["x0", "x1"]
    assert not hasattr(forest(), "features_")


def test_a_notebook_shows_the_features_beside_the_arguments(monkeypatch):
    model = forest(max_depth=7).fit(FLATS, PRICE)
    with sklearn.config_context(display="text"):
        assert model._repr_html_() is None
    pages = [model._repr_html_()]
    monkeypatch.delitem(sys.modules, "sklearn")
    for page in (*pages, model._repr_html_()):
        assert all(text in page for text in ("max_depth=7", ">sold<", ">date<", "&lt;b&gt;Oslo"))
        assert "<b>Oslo" not in page
    assert "... 50 more" in forest(1).fit(np.eye(150), range(150))._repr_html_()


def test_a_model_whose_levels_spell_numbers_keeps_them(tmp_path):
    """As a model of the first release does, which never parsed text."""
    X = FLATS[["area"]]
    forest(bootstrap=False, warm_start=True).fit(X.astype("category"), PRICE).save(tmp_path / "model")
    model = tf.load(tmp_path / "model").set_params(n_estimators=4).fit(X, PRICE)
    assert model.features_[0].levels == X.area.tolist()
    assert_array_equal(model.predict(X), PRICE)


def test_a_warm_start_reads_its_chunk_with_the_earlier_kinds_and_levels():
    chunk = FLATS[FLATS.town == "Graz"]
    guessed_anew = chunk.assign(area=chunk.area.str[:2], state=chunk.state.astype(str), notes=np.nan)
    model = forest(warm_start=True, bootstrap=False).fit(FLATS, PRICE)
    features = model.features_
    model.set_params(n_estimators=4).fit(guessed_anew, -PRICE[chunk.index])
    assert model.features_ == features
    assert_array_equal(model[3].predict(guessed_anew), -PRICE[chunk.index])


def test_a_chunk_may_declare_fewer_ordered_levels():
    X = pd.DataFrame({"c": pd.Categorical(list("SML"), list("SML"), ordered=True)})
    model = forest(1, warm_start=True, bootstrap=False).fit(X, [1, 2, 3]).set_params(n_estimators=2)
    model.fit(X[1:].assign(c=X.c[1:].cat.remove_unused_categories()), [20, 30])
    assert_array_equal(model.predict(X), [10.5, 11, 16.5])


def test_the_new_trees_of_a_warm_start_number_the_levels_as_the_earlier_ones():
    model = forest(1, warm_start=True, bootstrap=False).fit(pd.DataFrame({"c": ["101", "102", "B7"]}), [1, 2, 3])
    model.set_params(n_estimators=2).fit([{"c": 102}, {"c": "B7"}, {"c": "new"}], [20, 30, 0], [1, 1, 0])
    assert_array_equal(model.predict([{"c": "102"}, {"c": "B7"}]), [11, 16.5])


@pytest.mark.parametrize(("column", "cell"), [("town", "Bern"), ("state", "fair"), ("notes", "damp"), ("area", "big")])
def test_a_warm_start_refuses_a_new_level_by_name(column, cell):
    model = forest(warm_start=True).fit(FLATS, PRICE).set_params(n_estimators=4)
    with pytest.raises(ValueError, match=f"Column '{column}' of X.*'{cell}'"):
        model.fit(FLATS[:5].assign(**{column: cell}), PRICE[:5])
    assert len(model) == 3


def test_merge_takes_parsed_text_with_its_kind_and_names_kinds_that_differ():
    parsed = FLATS.assign(area=FLATS.area.astype(float), sold=pd.to_datetime(FLATS.sold).dt.date)
    first = forest().fit(FLATS, PRICE)
    assert tf.merge([first, forest(random_state=1).fit(parsed, PRICE)]).features_ == first.features_
    with pytest.raises(ValueError, match="feature 'area': numbers in one, and text as levels in another"):
        tf.merge([first, forest(random_state=1).fit(FLATS.assign(area=["1", "2"] * 30), PRICE)])


@pytest.fixture(scope="module")
def client():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with Client(processes=False, protocol="tcp://", n_workers=1, threads_per_worker=1, **loopback) as client:
        yield client


def warnings_and_schema(fit, X, y):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", tf.DataWarning)
        model = fit(X, y)
    said = [str(warning.message) for warning in caught if warning.category is tf.DataWarning]
    return said, describe_schema(model._fitted.schema)


def test_partitions_are_read_as_the_whole_table_is(client):
    whole, days = [str(number) for number in range(120)], list(pd.date_range("2025", periods=120).astype(str))
    X = pd.DataFrame(
        {
            "late fraction": [*whole[:-1], "0.5"],
            "late stray": [*(f"{number}.5" for number in whole[:-1]), "?"],
            "late time": [*days[:-1], "2026-01-01 12:00"],
            "late start": [""] * 60 + days[:60],
            "identifier": [f"id{number}" for number in whole],
            "listed": ["0.5", "1"] * 60,
        }
    )
    y, model = pd.Series(np.arange(120.0)), forest(categorical_features=["listed"])
    in_parts = dd.from_pandas(X, npartitions=3), dd.from_pandas(y, npartitions=3)
    expected = warnings_and_schema(model.fit, X, y)
    assert len(expected[0]) == 2
    assert warnings_and_schema(lambda X, y: tf.dask.fit(model, X, y), *in_parts) == expected


def test_objects_that_dask_turns_into_text_predict_as_without_it():
    days = pd.date_range("2025", periods=60)
    columns = {"flag": [True, None, False] * 20, "day": days.date, "instant": days.tz_localize("Asia/Tokyo")}
    X = pd.DataFrame(columns | {"wait": (days - days[30]).to_pytimedelta()}, dtype=object)
    model, in_parts = forest(max_features=1).fit(X, PRICE), dd.from_pandas(X, npartitions=2)
    assert all(isinstance(dtype, pd.StringDtype) for dtype in in_parts.dtypes)
    assert_array_equal(tf.dask.predict(model, in_parts).compute(scheduler="sync"), model.predict(X))


def test_constraints_by_name_are_those_by_position(tmp_path):
    X, y = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=list("abc")), PRICE
    by_name = forest(monotonic_cst={"c": -1, "a": 1}).fit(X, y)
    expected = forest(monotonic_cst=[1, 0, -1]).fit(X, y).predict(X)
    by_name.save(tmp_path / "model")
    assert tf.load(tmp_path / "model").monotonic_cst == {"c": -1, "a": 1}
    assert tf.convert.to_sklearn(by_name).monotonic_cst == [1, 0, -1]
    assert_array_equal(by_name.predict(X), expected)
    assert not np.array_equal(forest().fit(X, y).predict(X), expected)


@pytest.mark.parametrize(
    ("constraints", "X", "message"),
    [
        ({"Area": 1}, FLATS, "names 'Area', but the columns"),
        ({"area": 2}, FLATS, "only -1, 0 and 1"),
        ({"town": 1}, FLATS, "'town', which is categorical"),
        ({"area": 1}, np.eye(60), "no column names"),
    ],
)
def test_bad_constraints_by_name_are_refused(constraints, X, message):
    with pytest.raises(ValueError, match=f"monotonic_cst.*{message}"):
        forest(monotonic_cst=constraints).fit(X, PRICE)


def test_rows_are_paired_by_position_with_a_warning_if_the_index_says_otherwise():
    backwards = PRICE[::-1]
    with pytest.warns(tf.DataWarning, match="X and y have the same index labels in another order"):
        model = forest().fit(FLATS, backwards)
    assert_array_equal(model.predict(FLATS), forest().fit(FLATS, backwards.to_numpy()).predict(FLATS))
    with pytest.warns(tf.DataWarning, match="X and y"):
        model.score(FLATS, backwards.to_frame())
    with pytest.warns(tf.DataWarning, match="X and sample_weight"):
        tf.DecisionTreeClassifier().fit(FLATS, PRICE, backwards)
    with pytest.warns(tf.DataWarning, match="X and sample_weight"):
        tf.IsolationForest(n_estimators=2).fit(FLATS, sample_weight=backwards)
    outcomes = pd.DataFrame({"event": True, "time": np.arange(60)})
    with pytest.warns(tf.DataWarning, match="X and y"):
        tf.SurvivalTree().fit(FLATS, outcomes).score(FLATS, outcomes[::-1])
    with pytest.warns(tf.DataWarning, match="X and treatment"):
        tf.CausalForest(20).fit(FLATS, PRICE, treatment=pd.Series(np.arange(60) % 7 < 3)[::-1], propensity=0.4)
    model.fit(FLATS[::-1], backwards).fit(FLATS, PRICE.set_axis(PRICE.index + 1))  # neither is warned of


@pytest.mark.parametrize(("classes", "others"), [(["no", "yes"], ["no.", "yes."]), ([0, 1], [2, 3])])
def test_a_score_on_labels_that_are_all_unknown_is_warned_of(classes, others):
    model = tf.DecisionTreeClassifier().fit(FLATS, classes * 30)
    with pytest.warns(tf.DataWarning, match=f"No label in y is a known class.*{others[0]}"):
        assert model.score(FLATS, others * 30) == 0
    assert model.score(FLATS, [classes[0], others[1]] * 30) == 0.5
