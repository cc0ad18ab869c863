"""Files and pickles of every format version, as that version wrote them. If one fails, mend the code, not the file."""

import json
import pickle

import numpy as np
import pytest
from freeze import FOLDER, results, training_data
from stored_models import bits, observe_tree

import treeforge as tf
from treeforge._storage.versions import VERSION

TARGETS = training_data()[1]
LOADERS = {"treeforge": tf.load, "pickle": lambda path: pickle.loads(path.read_bytes())}


@pytest.fixture(params=range(1, VERSION + 1))
def folder(request):
    return FOLDER / str(request.param)


@pytest.mark.parametrize("suffix", LOADERS)
@pytest.mark.parametrize("name", TARGETS)
def test_a_stored_model_gives_what_it_gave(folder, name, suffix):
    model = LOADERS[suffix](folder / f"{name}.{suffix}")
    assert results(model, TARGETS[name]) == json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))


def test_a_stored_bare_tree_is_that_of_its_model(folder):
    tree, model = LOADERS["pickle"](folder / "tree.pickle"), tf.load(folder / "medians.treeforge")
    assert bits(observe_tree(tree)) == bits(observe_tree(model.tree_))


def test_the_stored_models_split_on_every_kind_of_column(folder):
    models = [tf.load(folder / f"{name}.treeforge") for name in ("words", "values")]
    assert np.all(sum(model.feature_importances_ for model in models) > 0)
