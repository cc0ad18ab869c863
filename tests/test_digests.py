"""What each seed grows. A change that alters it on purpose renews the digests: `python tests/test_digests.py`."""

import hashlib
import json
import warnings
from pathlib import Path

import numpy as np
import pytest

import problems

DIGESTS = Path(__file__).with_name("digests.json")
N_ROWS = 600

# For each fit: the family, the criterion, what differs in the data, and the arguments.
FITS = {
    **{f"tree, {name}": ("DecisionTree", name, {}, {}) for name in problems.CRITERIA},
    **{f"forest, {name}": ("RandomForest", name, {"missing": 0.1}, {}) for name in problems.CRITERIA},
    **{f"extra trees, {name}": ("ExtraTrees", name, {"missing": 0.1}, {}) for name in problems.CRITERIA},
    **{f"real weights, {name}": ("DecisionTree", name, {"weights": True}, {}) for name in problems.CRITERIA},
    **{f"three outputs, {name}": ("RandomForest", name, {"n_outputs": 3}, {}) for name in problems.CRITERIA},
    **{f"sparse, {name}": ("RandomForest", name, {"form": "sparse"}, {}) for name in ("gini", "squared_error")},
    **{f"frame, {name}": ("RandomForest", name, {"form": "frame"}, {}) for name in ("entropy", "squared_error")},
    "frame, one tree": ("DecisionTree", "gini", {"form": "frame", "n_classes": 4}, {}),
    "frame, extra trees": ("ExtraTrees", "squared_error", {"form": "frame"}, {}),
    "float32": ("RandomForest", "gini", {"form": "float32"}, {"max_features": 0.5}),
    "many classes": ("RandomForest", "gini", {"n_classes": 40}, {"voting": "hard", "min_samples_leaf": 3}),
    "weighted draws": ("RandomForest", "squared_error", {"weights": True}, {"max_samples": 0.5, "oob_score": True}),
    "out of bag": ("RandomForest", "gini", {"n_classes": 3}, {"oob_score": True, "max_features_per": "tree"}),
    "balanced": ("RandomForest", "gini", {"n_classes": 3}, {"class_weight": "balanced"}),
    "balanced subsample": ("RandomForest", "entropy", {"n_classes": 3}, {"class_weight": "balanced_subsample"}),
    "class weights": ("ExtraTree", "gini", {}, {"class_weight": {0: 0.3, 1: 2}, "min_weight_fraction_leaf": 0.02}),
    "best first": ("DecisionTree", "squared_error", {}, {"max_leaf_nodes": 30, "min_samples_split": 10}),
    "shallow": ("RandomForest", "poisson", {}, {"max_depth": 4, "min_impurity_decrease": 0.01}),
    "pruned classes": ("RandomForest", "entropy", {"n_classes": 3}, {"ccp_alpha": 0.01}),
    "pruned medians": ("DecisionTree", "absolute_error", {}, {"ccp_alpha": 0.1}),
    "monotonic classes": ("RandomForest", "gini", {}, {"monotonic_cst": [1, 0, -1, 0, 0]}),
    "monotonic values": ("DecisionTree", "squared_error", {}, {"monotonic_cst": [1, 0, -1, 0, 0]}),
    "kept targets": ("RandomForest", "squared_error", {}, {"keep_targets": True, "ccp_alpha": 0.5}),
}


def make_data(criterion, form="array", missing=0.0, n_classes=2, n_outputs=1, weights=False):
    """From integers and exact arithmetic alone, so that every platform and numpy has the same numbers."""
    draw = np.random.RandomState(0).randint
    X = np.column_stack([draw(size, size=N_ROWS, dtype=np.int32) for size in (2**20, 150, 6, 2, 40)]) / 1.0
    trend = X[:, 0] / 2**15 - 3 * X[:, 2] + 9 * X[:, 3] + X[:, 4] * 7 % 11 + 15
    y = trend[:, None] + draw(2**10, size=(N_ROWS, n_outputs), dtype=np.int32) / 50
    if criterion in problems.CLASSIFYING:
        y = y.argsort(axis=0, kind="stable").argsort(axis=0) ** 2 * n_classes // N_ROWS**2
    X[draw(100, size=X.shape, dtype=np.int32) < 100 * missing] = np.nan
    sample_weight = draw(30, size=N_ROWS, dtype=np.int32) / 7 if weights else None
    return FORMS[form](X), y[:, 0] if n_outputs == 1 else y, sample_weight


def as_frame(X):
    pd = pytest.importorskip("pandas")
    text = {name: [f"level {code:.0f}" if code else None for code in X[:, at]] for name, at in [("c", 2), ("e", 4)]}
    return pd.DataFrame({"a": X[:, 0], "b": X[:, 1].astype(np.int64).astype("M8[D]"), "d": X[:, 3] > 0, **text})


def as_sparse(X):
    return pytest.importorskip("scipy.sparse").csr_array(np.where(X % 3 == 1, X - 20, 0))


FORMS = {"array": np.asarray, "float32": np.float32, "frame": as_frame, "sparse": as_sparse}


def digest(name):
    family, criterion, data, arguments = FITS[name]
    X, y, weights = make_data(criterion, **data)
    size = {"n_estimators": 4} if family in ("RandomForest", "ExtraTrees") else {}
    with warnings.catch_warnings(action="ignore"):  # four trees leave some rows in every bag
        model = problems.make_model(family, criterion, **size, **arguments).fit(X, y, sample_weight=weights)
    parts = list(problems.model_bits(model, X).values())
    for attribute in ("oob_prediction_", "oob_decision_function_"):
        parts.append(np.nan_to_num(getattr(model, attribute, 0.0)).tobytes())
    if arguments.get("keep_targets"):
        parts.append(model.predict_quantiles(X, [0.1, 0.5]).tobytes())
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


@pytest.mark.parametrize("name", FITS)
def test_a_seed_grows_what_it_grew(name):
    assert digest(name) == json.loads(DIGESTS.read_text())[name]


if __name__ == "__main__":
    DIGESTS.write_text(json.dumps({name: digest(name) for name in FITS}, indent=2) + "\n")
