import copy
import json
import pickle
import struct
import sys
import tracemalloc
import warnings
import zipfile
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from operator import attrgetter, getitem

import numpy as np
import pytest
from damage import DAMAGES, alter_tree_of_values, attempt, from_state, is_huge, read_members, write_members
from freeze import FOLDER, later_models, later_results
from hypothesis import given
from hypothesis import strategies as st
from stored_models import cases

import treeforge as tf
from estimator_cases import trees_of
from treeforge._storage.state import reduce_tree


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged") / "model"


def assert_refused(path, cause, most_bytes=2e6):
    """Refused by name, and in little memory."""
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"Cannot load .*{path.name}.*{cause}"):
            tf.load(path)
        assert tracemalloc.get_traced_memory()[1] < most_bytes
    finally:
        tracemalloc.stop()


def saved_members(path, name="table"):
    cases()[name][0].save(path)
    return read_members(path)


@pytest.mark.parametrize("damage", DAMAGES)
@given(random=st.randoms(use_true_random=True))
def test_a_damaged_model_is_refused_or_safe_to_use(damage, path, random):
    attempt(damage, path, random.choice)


@given(name=st.sampled_from(list(later_models())), random=st.randoms(use_true_random=True))
def test_a_damaged_model_of_any_task_or_sampler_is_refused_or_safe_to_use(name, random):
    model = pickle.loads((FOLDER / "2" / f"{name}.pickle").read_bytes())
    state = copy.deepcopy(model.__getstate__())
    fitted = state["_treeforge"]["fitted"]
    alter_tree_of_values(fitted.get(random.choice(["task", "bags", "out_of_bag"])) or fitted, random.choice)
    with warnings.catch_warnings(action="ignore"), suppress(ValueError, NotImplementedError):  # it may keep no curves
        damaged = from_state(type(model), state)
        if name == "imputer" or not is_huge(damaged):
            later_results(damaged)


def test_a_foreign_file_is_refused(path):
    for content in (b"", b"a,b\n1,2\n", pickle.dumps(cases()["table"][0])):
        path.write_bytes(content)
        assert_refused(path, "not a treeforge model file")
    write_members(path, {"weights.npy": b""})
    assert_refused(path, "not a treeforge model file")


def test_a_cut_or_altered_file_is_refused(path):
    saved_members(path)
    whole = path.read_bytes()
    for content in (whole[:4], whole[: len(whole) // 2], whole[:-1], whole.replace(b"Rome", b"Roma")):
        path.write_bytes(content)
        assert_refused(path, "cut short or damaged")


def test_a_newer_version_is_refused(path):
    write_members(path, {"treeforge-version": b"3"})
    assert_refused(path, "version 3.*Upgrade")
    model, _ = cases()["table"]
    with pytest.raises(ValueError, match=r"version 3.*Upgrade"):
        from_state(type(model), {"_treeforge": {"version": 3}})
    restore, (state,) = reduce_tree(trees_of(model)[0])
    with pytest.raises(ValueError, match=r"version 3.*Upgrade"):
        restore(state | {"version": 3})


def test_a_decompression_bomb_is_refused(path):
    write_members(path, saved_members(path) | {"0": bytes(10**7)}, zipfile.ZIP_DEFLATED)
    assert_refused(path, "compressed")


def test_a_part_larger_than_the_file_is_refused(path):
    saved_members(path)
    content = bytearray(path.read_bytes())
    struct.pack_into("<II", content, content.rindex(b"PK\x01\x02") + 20, 2**31, 2**31)
    path.write_bytes(content)
    assert_refused(path, "more bytes than it can hold")


def test_endless_nesting_is_refused(path):
    write_members(path, saved_members(path) | {"model.json": b"[" * 200_000})
    # From Python 3.14 on, json makes a list for each bracket until the thread's stack is full.
    assert_refused(path, "malformed", most_bytes=2e6 if sys.version_info < (3, 14) else 200_000 * 100)


@pytest.mark.parametrize(
    ("name", "place", "value", "cause"),
    [
        ("table", "estimator", "load", "'load' is missing or unknown"),
        ("table", "estimator", "RandomForestRegressor", "malformed"),
        ("table", "arguments n_jobs", "all", "n_jobs must be"),
        ("table", "arguments _state", 0, "_state"),
        ("table", "fitted tree_arguments max_features", "all", "max_features must be"),
        ("table", "fitted trees", [], "no trees"),
        ("table", "fitted trees 0 n_leaves", 2**30, "more than it can hold"),
        ("table", "fitted trees 0 n_leaves", 2**62, "number of leaves"),
        ("table", "fitted trees 0 criterion", "poisson", "criterion"),
        ("table", "fitted trees 0 node_value", True, "more than it can hold"),
        ("table", "fitted task name", "ranking", "'ranking' is missing or unknown"),
        ("table", "fitted bags sampler name", "other", "'other' is missing or unknown"),
        ("values", "fitted bags sampler name", "weighted_subsample", "has no weights"),
        ("table", "fitted split_kinds 1", "oblique", "kind of split"),
        ("table", "fitted columns split_kind", None, "threshold"),
        ("values", "fitted task n_outputs", 2**40, "more than it can hold"),
        ("table", "fitted seeds", [1], "one seed for each tree"),
        ("table", "fitted seeds 0", -1, "seed"),
        ("table", "fitted task classes", [], "one array for each output"),
        ("table", "fitted task classes 0 shape", [2**40], "more than its data can hold"),
        ("table", "fitted task classes 0 dtype", "|O", "unknown dtype"),
        ("table", "fitted bags sampler n_rows", 2**30, "weights have the shape"),
        ("values", "fitted bags sampler n_rows", 2**30, "predictions have the shape"),
        ("table", "fitted bags sampler n_draws", 2**31, "number of draws"),
        ("table", "fitted bags sampler weights data blob", 0, "used twice"),
        ("table", "fitted columns slot", [], "number of planes"),
        ("outputs", "fitted schema n_features", 1, "feature is out of range"),
        ("outputs", "fitted schema n_features", 2**31, "number of features"),
    ],
)
def test_a_wrong_entry_is_refused(name, place, value, cause, path):
    members = saved_members(path, name)
    document = json.loads(members["model.json"])
    *parents, key = (int(key) if key.isdigit() else key for key in place.split())
    reduce(getitem, parents, document)[key] = value
    write_members(path, members | {"model.json": json.dumps(document)})
    assert_refused(path, cause)


def test_a_billion_features_cost_no_memory(path):
    members = saved_members(path)
    document = json.loads(members["model.json"])
    document["fitted"]["schema"] |= {"n_features": 2**30, "columns": None}
    write_members(path, members | {"model.json": json.dumps(document)})
    assert_refused(path, "more than it can hold")


@pytest.mark.parametrize(
    ("name", "array", "where", "value", "cause"),
    [
        ("table", "routing.feature", 0, 5, "feature is out of range"),
        ("table", "routing.feature", 0, -1, "feature is out of range"),
        ("table", "routing.feature", 0, -3, "feature is out of range"),
        ("table", "routing.feature", -1, 0, "do not form trees"),  # children past the end
        ("table", "routing.feature", 0, -2, "do not form trees"),  # nodes after the end
        ("table", "routing.feature", [0, -1], [-2, 0], "do not form trees"),
        ("table", "routing.missing_left", 0, 2, "missing_left"),
        ("table", "routing.n_levels", 0, -1, "negative number of levels"),
        ("table", "routing.n_levels", 0, 2**31 - 1, "more than it can hold"),
        ("table", "routing.levels", -1, 6, "level is out of range"),
        ("table", "routing.levels", 0, -1, "level is out of range"),
        ("table", "routing.levels", slice(None), 0, "levels are not in ascending order"),
        ("table", "leaves.n_rows", 0, 0, "no rows"),
        ("table", "leaves.n_entries", 0, 0, "no class"),
        ("table", "leaves.n_entries", slice(None), 2**31 - 1, "more than it can hold"),
        ("table", "leaves.slot", 0, 3, "class is out of range"),
        ("table", "leaves.slot", 0, -1, "class is out of range"),
        ("table", "leaves.slot", slice(None), 0, "classes are not in ascending order"),
        ("table", "leaves.weight", 0, 0, "not positive"),
        ("values", "leaves.weight", 0, np.nan, "not positive"),
        ("values", "leaves.value", 0, np.inf, "value is not finite"),
        ("values", "leaves.n_rows", 0, 2**29, "more than it can hold"),
        ("values", "leaves.n_rows", slice(None), 2**31 - 1, "too many targets"),
        ("values", "targets.value", 0, np.nan, "targets is not finite"),
        ("values", "targets.weight", 0, -1, "target_weight is not positive"),
        ("medians", "node_value", 0, np.nan, "node_value is not finite"),
        ("monotonic", "node_value", -1, 1.5, "node_value is not a share"),
    ],
)
def test_arrays_that_the_kernels_could_not_trust_are_refused(name, array, where, value, cause, path):
    model = copy.deepcopy(cases()[name][0])
    tree = trees_of(model)[0]
    attrgetter(array)(tree._tree)[where] = value
    model.save(path)
    assert_refused(path, cause)
    for pickled in (pickle.dumps(model), pickle.dumps(tree)):
        with pytest.raises(ValueError, match=cause):
            pickle.loads(pickled)


def test_clipped_shares_of_three_classes_are_refused():
    model = tf.DecisionTreeClassifier().fit([[0], [1], [2]], [0, 1, 2])
    (tree,) = model._fitted.trees
    model._adopt(replace(model._fitted, trees=(replace(tree, node_value=np.zeros((tree.n_nodes, 1))),)))
    with pytest.raises(ValueError, match="more than two classes"):
        copy.deepcopy(model)


def test_levels_of_an_ordered_feature_are_refused():
    tree = copy.deepcopy(trees_of(cases()["table"][0])[0])
    tree._tree.routing.feature[np.isnan(tree.threshold)] = 0
    with pytest.raises(ValueError, match="not categorical"):
        copy.deepcopy(tree)


def test_a_leaf_without_one_of_the_outputs_is_refused():
    model = tf.DecisionTreeClassifier().fit([[0], [1]], [[0, 0], [1, 1]])
    model.tree_._tree.leaves.slot[:2] = [0, 1]
    with pytest.raises(ValueError, match="no class for one of the outputs"):
        copy.deepcopy(model)
