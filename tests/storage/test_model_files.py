import datetime as dt
import errno
import os
import stat
import zipfile
from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from stored_models import assert_same_model, cases

import treeforge as tf
from estimator_cases import ESTIMATORS, each_criterion, make, make_data

X, Y = make_data(tf.RandomForestClassifier)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.treeforge"


def reloaded(model, path):
    model.save(path)
    return tf.load(path)


@each_criterion(ESTIMATORS)
def test_every_estimator_comes_back_the_same(kind, criterion, path):
    X, y = make_data(kind)
    model = make(kind, criterion=criterion).fit(X, y)
    assert_same_model(reloaded(model, str(path)), model, X)


@pytest.mark.parametrize("name", cases())
def test_schema_bags_and_every_kind_of_tree_come_back(name, path):
    model, X = cases()[name]
    loaded = reloaded(model, path)
    assert_same_model(loaded, model, X)
    first = path.read_bytes()
    loaded.save(path)
    assert path.read_bytes() == first


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["né", "猫"]),
        np.array(["a", "b\0"], object),
        np.array(["a", "b"], np.dtypes.StringDType()),
        np.array([b"a", b"b"]),
        np.array([False, True]),
        np.array([1, 2**64 - 1], np.uint64),
        np.array([1, 2], ">i2"),
        np.array([1, 2**70], object),
        np.array(["2020", "2021"], "M8[D]"),
        np.array([dt.date(2020, 1, 1), dt.date(2021, 1, 1)]),
        np.array([Decimal(1), Decimal(2)]),
    ],
    ids=repr,
)
def test_labels_keep_their_type(labels, path):
    model = tf.DecisionTreeClassifier(max_depth=1).fit(X, labels[Y])
    loaded = reloaded(model, path)
    assert loaded.classes_.dtype == model.classes_.dtype.newbyteorder("=")
    assert repr(loaded.predict(X).tolist()) == repr(model.predict(X).tolist())


@pytest.mark.parametrize(
    "arguments",
    [
        {"class_weight": {0: 1, 1: 2.5}},
        {"class_weight": {"0": 1, "$": 2}},
        {"class_weight": [{True: 1, None: 2, (1, "a"): 3, b"x": 4, dt.date(2020, 1, 1): 5, np.datetime64(1, "ns"): 6}]},
        {"monotonic_cst": np.array([1, 0, 0, -1], np.int8), "categorical_features": ("a", "b")},
        {"categorical_features": np.array(["a", "a"], object)},
        {"categorical_features": np.array([], int)},
        {"max_features": 1.0, "max_samples": 1, "ccp_alpha": np.inf, "min_samples_leaf": Fraction(1, 3)},
    ],
    ids=str,
)
def test_arguments_keep_their_type(arguments, path):
    model = make(tf.RandomForestClassifier).fit(X, Y).set_params(**arguments)
    assert repr(reloaded(model, path).get_params()) == repr(model.get_params())


def test_numpy_and_pandas_arguments_keep_their_value(path):
    arguments = {"max_depth": np.int8(2), "monotonic_cst": pd.Series([1, 0, 0, 0]), "class_weight": {np.int64(1): 2}}
    loaded = reloaded(make(tf.RandomForestClassifier, **arguments).fit(X, Y), path)
    assert (loaded.max_depth, list(loaded.monotonic_cst), loaded.class_weight) == (2, [1, 0, 0, 0], {1: 2})


def test_a_warning_names_what_only_a_pickle_holds(path):
    model = tf.RandomForestClassifier(30, oob_score=lambda *_: 0.25, random_state=np.random.default_rng(0)).fit(X, Y)
    model.owner = "me"
    with pytest.warns(UserWarning, match="attribute owner.*oob_score.*random_state"):
        loaded = reloaded(model, path)
    assert (loaded.oob_score, loaded.oob_score_, loaded.random_state) == (True, 0.25, None)
    np.testing.assert_array_equal(loaded.estimators_samples_, model.estimators_samples_)


def test_a_loaded_forest_goes_on_growing(path):
    loaded = reloaded(tf.RandomForestClassifier(20, warm_start=True, random_state=0).fit(X, Y), path)
    loaded.set_params(n_estimators=30, oob_score=True).fit(X, Y)
    assert_same_model(loaded, loaded.__sklearn_clone__().fit(X, Y), X)


def test_a_forest_of_mixed_trees_comes_back(path):
    X, y = make_data(tf.RandomForestRegressor)
    forest = make(tf.RandomForestRegressor, keep_targets=True).fit(X, y)
    forest.estimators_[1] = tf.DecisionTreeRegressor(criterion="absolute_error").fit(X[:50], y[:50])
    forest.estimators_[4] = tf.DecisionTreeRegressor(monotonic_cst=[1, 0, 0, 0]).fit(X, y)
    loaded = reloaded(forest, path)
    np.testing.assert_array_equal(loaded.predict(X), forest.predict(X))
    np.testing.assert_array_equal(loaded.feature_importances_, forest.feature_importances_)
    with pytest.raises(ValueError, match="rows that each tree drew"):
        _ = loaded.estimators_samples_


@pytest.mark.parametrize("scale", [5e-324, 1e308])
@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
def test_extreme_numbers_come_back(scale, criterion, path):
    rng = np.random.default_rng(0)
    y, weights = rng.uniform(-1.7, 1.7, len(X)) * scale, 10.0 ** rng.integers(-300, 300, len(X))
    model = tf.DecisionTreeRegressor(criterion=criterion, max_depth=3).fit(X / 4 * scale, y, weights)
    assert_same_model(reloaded(model, path), model, X / 4 * scale)


def test_what_cannot_be_saved_is_refused_and_the_earlier_file_stays(path):
    class Custom(tf.DecisionTreeClassifier):
        pass

    def fitted():
        return tf.DecisionTreeClassifier().fit(X, Y)

    fitted().save(path)
    earlier = path.read_bytes()
    for model, error, cause in [
        (tf.DecisionTreeClassifier(), tf.NotFittedError, "not fitted"),
        (Custom().fit(X, Y), TypeError, "subclass Custom"),
        (fitted().set_params(class_weight={frozenset(): 1}), TypeError, "frozenset"),
        (fitted().set_params(max_depth=-1), ValueError, "max_depth"),
    ]:
        with pytest.raises(error, match=cause):
            model.save(path)
    assert path.read_bytes() == earlier


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()], ids=repr)
@pytest.mark.parametrize("step", [(zipfile.ZipFile, "writestr"), (os, "fsync")], ids=lambda step: step[1])
def test_a_failed_save_leaves_the_earlier_file_and_no_other(step, failure, path, monkeypatch):
    def fail(*_):
        raise failure

    path.write_bytes(b"earlier")
    monkeypatch.setattr(*step, fail)
    with pytest.raises(type(failure)):
        cases()["table"][0].save(path)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == b"earlier"


def test_a_file_does_not_tell_which_system_wrote_it(path, monkeypatch):
    model, _ = cases()["table"]
    contents = set()
    for system in ("linux", "win32"):
        monkeypatch.setattr(zipfile, "sys", SimpleNamespace(platform=system))
        model.save(path)
        contents.add(path.read_bytes())
    assert len(contents) == 1


@pytest.mark.skipif(os.name == "nt", reason="Windows has other permissions, and its links need a privilege")
def test_saving_again_keeps_links_and_permissions(path):
    model, X = cases()["table"]
    path.touch(0o600)
    link = path.with_name("latest")
    link.symlink_to(path)
    model.save(link)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert_same_model(tf.load(path), model, X)


def test_a_wrong_path_is_named(path):
    model, _ = cases()["table"]
    with pytest.raises(ValueError, match="folder"):
        model.save(path.parent)
    with pytest.raises(FileNotFoundError, match=r"absent[/\\]+model"):
        model.save(path.parent / "absent" / "model")
    with pytest.raises(FileNotFoundError, match=path.name):
        tf.load(path)
