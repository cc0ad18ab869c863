"""Ways to damage a stored model, for hypothesis and for atheris. `pick(sequence)` makes every choice.

Each attempt either is refused with a ValueError or gives a model that is safe to use.
"""

import copy
import json
import warnings
import zipfile
from contextlib import suppress

import numpy as np
from stored_models import assert_same_model, cases, observe, stored_arrays

import treeforge as tf
from estimator_cases import trees_of

WHOLE = [0, 1, 2, 3, 4, 5, 7, -1, -2, -3, 255, 256, 1024, 2**20, 2**30, 2**31 - 1, -(2**31)]
FRACTIONS = [0.0, -0.0, 0.5, 1.0, -1.0, 5e-324, 1.7e308, np.inf, -np.inf, np.nan]
JUNK = [*WHOLE, 2**63, 10**30, 0.5, None, True, False, "", "gini", "<U1", "<f8", "|O", "text", [], [0], [[]], {}]


def read_members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_members(path, members, compression=zipfile.ZIP_STORED):
    """Write an archive whose checksums are right, whatever it holds."""
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def alter_bytes(content, pick):
    start = pick(range(len(content) + 1))
    new = bytes(pick(range(256)) for _ in range(pick([1, 1, 2, 4, 0])))
    return content[:start] + new + content[start + pick([len(new), len(new), 0, 1, len(content)]) :]


def alter_tree_of_values(document, pick):
    """Remove a part of nested lists and dicts, or put junk or another part in its place."""
    places, pending = [], [document]
    while pending:
        parent = pending.pop()
        for key in list(parent) if isinstance(parent, dict) else range(len(parent)):
            places.append((parent, key))
            pending += [parent[key]] if isinstance(parent[key], dict | list) else []
    parent, key = pick(places)
    other, other_key = pick(places)
    match pick(["junk", "junk", "other", "swap", "remove"]):
        case "junk":
            parent[key] = copy.deepcopy(pick(JUNK))
        case "other":
            parent[key] = copy.deepcopy(other[other_key])
        case "swap":
            parent[key], other[other_key] = copy.deepcopy((other[other_key], parent[key]))
        case "remove":
            del parent[key]


def damage_file(model, X, path, pick):
    """The checksums leave an altered file no way to be another model."""
    model.save(path)
    path.write_bytes(alter_bytes(path.read_bytes(), pick))
    loaded = None
    with suppress(ValueError):
        loaded = tf.load(path)
    if loaded is not None:
        assert_same_model(loaded, model, X)


def damage_member(model, X, path, pick):
    model.save(path)
    members = read_members(path)
    name = pick(list(members))
    write_members(path, members | {name: alter_bytes(members[name], pick)})
    load_and_use(lambda: tf.load(path), X)


def damage_json(model, X, path, pick):
    model.save(path)
    members = read_members(path)
    document = json.loads(members["model.json"])
    for _ in range(pick([1, 1, 2])):
        alter_tree_of_values(document, pick)
    write_members(path, members | {"model.json": json.dumps(document)})
    load_and_use(lambda: tf.load(path), X)


def damage_pickled_state(model, X, path, pick):
    state = copy.deepcopy(model.__getstate__())
    alter_tree_of_values(state["_treeforge"]["fitted"], pick)
    load_and_use(lambda: from_state(type(model), state), X)


def damage_arrays(model, X, path, pick):
    model = copy.deepcopy(model)
    arrays = [array for array in stored_arrays(pick(trees_of(model))) if array is not None and array.size]
    for _ in range(pick([1, 1, 2, 3])):
        cells = pick(arrays).reshape(-1)
        here, there = pick(range(len(cells))), pick(range(len(cells)))
        if pick([True, False]):
            cells[[here, there]] = cells[[there, here]]
        else:
            cells[here] = np.array(pick(FRACTIONS if cells.dtype == float else WHOLE)).astype(cells.dtype)
    model.save(path)
    load_and_use(lambda: tf.load(path), X)


DAMAGES = [damage_file, damage_member, damage_json, damage_pickled_state, damage_arrays]


def attempt(damage, path, pick):
    damage(*cases()[pick(list(cases()))], path, pick)


def from_state(kind, state):
    model = object.__new__(kind)
    model.__setstate__(state)
    return model


def is_huge(model):
    """A real model may be this large, and then so are its importances and bags."""
    sampler = model._fitted.bags and model._fitted.bags.sampler
    samplers = (sampler, getattr(sampler, "of_groups", None))
    counts = [np.sum(getattr(each, name, 0)) for each in samplers for name in ("n_rows", "n_draws")]
    return max(model.n_features_in_, *counts) > 2**20


def load_and_use(load, X):
    try:
        model = load()
    except ValueError:
        return
    if is_huge(model):
        return
    with warnings.catch_warnings(action="ignore"), suppress(ValueError):  # X may no longer suit its schema
        for tree in trees_of(model):
            tree.decision_path(np.arange(-1.0, 8)[:, None].repeat(min(tree.n_features, 9), axis=1))
        observe(model, X)
    copy.deepcopy(model)
