"""Files and pickles of every format version, as that version wrote them. If one fails, mend the code, not the file."""

import json
import pickle
import zipfile

import numpy as np
import pytest
from freeze import FOLDER, later_models, later_results, results, training_data
from stored_models import bits, observe_tree

import treeforge as tf
from treeforge._sampling import SAMPLERS
from treeforge._storage.versions import VERSION
from treeforge._tasks import TASKS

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


@pytest.mark.parametrize("version", range(2, VERSION + 1))
@pytest.mark.parametrize("name", later_models())
def test_a_model_of_a_later_kind_gives_what_it_gave(version, name):
    path = FOLDER / str(version) / name
    expected = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    for suffix in ["pickle"] if name == "imputer" else LOADERS:
        assert later_results(LOADERS[suffix](path.with_suffix(f".{suffix}"))) == expected


def test_the_present_version_has_a_file_of_every_task_sampler_and_kind_of_split():
    stored = []
    for path in (FOLDER / str(VERSION)).glob("*.treeforge"):
        with zipfile.ZipFile(path) as archive:
            stored.append(json.loads(archive.read("model.json"))["fitted"])
    assert {fitted["task"]["name"] for fitted in stored} == TASKS.keys()
    assert {fitted["bags"]["sampler"]["name"] for fitted in stored if fitted["bags"]} == SAMPLERS.keys()
    assert {fitted["task"]["name"] for fitted in stored if fitted["columns"]["split_kind"]} == TASKS.keys()


def test_a_stored_bare_tree_is_that_of_its_model(folder):
    tree, model = LOADERS["pickle"](folder / "tree.pickle"), tf.load(folder / "medians.treeforge")
    assert bits(observe_tree(tree)) == bits(observe_tree(model.tree_))


def test_the_stored_models_split_on_every_kind_of_column(folder):
    models = [tf.load(folder / f"{name}.treeforge") for name in ("words", "values")]
    assert np.all(sum(model.feature_importances_ for model in models) > 0)
