"""Write the files of a new format version, once: `python tests/storage/freeze.py`.

They stand for what users have stored, so once released, neither they nor the tables and results here may change.
"""

import json
import pickle
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import treeforge as tf
from treeforge._storage.versions import VERSION
from treeforge.explain import oob_importance

FOLDER = Path(__file__).parent / "frozen"


def table(rows):
    """Every kind of column, each with missing values. Rows from 60 on have a town that the earlier ones lack."""
    towns = np.array(["Rome", "Oslo", "東京", None, 'a"b', "", "Lima"], object)
    return pd.DataFrame(
        {
            "size": np.where(rows % 9 == 0, np.nan, rows * 37 % 101 / 7),
            "town": towns[rows % np.where(rows < 60, 6, 7)],
            "grade": pd.Categorical.from_codes(rows * 5 % 13 // 4 - 1, ["low", "middle", "high"], ordered=True),
            "shop": pd.Categorical.from_codes(rows * 3 % 7 - 1, [10, 20, 30, 40, 50, 60]),
            "seen": pd.to_datetime(rows * 53 % 97 * 10**7, unit="s", utc=True).where(rows % 11 > 0),
            "wait": pd.to_timedelta(rows * 29 % 71, unit="min").where(rows % 10 > 0),
            "paid": pd.Series(rows * 7 % 17 < 8, dtype="boolean").where(rows % 8 > 0),
        }
    )


def training_data():
    """The table, and the targets of each model."""
    rows = np.arange(60)
    values = np.column_stack([rows * 31 % 47 / 3, rows * rows % 19])
    words = np.array(["no", "yes", "maybe"])[rows * rows // 5 % 3]
    pairs = np.column_stack([rows // 3 % 2, rows * rows % 5])
    return table(rows), {
        "words": words,
        "values": values,
        "pairs": pairs,
        "medians": values[:, 0],
        "flags": rows % 5 < 2,
    }


def results(model, y):
    """What must stay the same to the bit, as JSON holds it."""
    rows = table(np.arange(50, 74))
    found = {"predict": model.predict(rows), "apply": model.apply(rows)}
    if hasattr(model, "predict_proba"):
        shares = model.predict_proba(rows)
        found["predict_proba"] = np.hstack(shares) if isinstance(shares, list) else shares
    if getattr(model, "keep_targets", False):
        found["predict_quantiles"] = model.predict_quantiles(rows, [0.1, 0.75])
    if getattr(model, "oob_score", False):
        found |= {"estimators_samples_": model.estimators_samples_, "oob_score_": model.oob_score_}
        oob_importance(model, training_data()[0], y)  # refuses data whose fingerprint it does not know
    return {name: np.asarray(value).tolist() for name, value in found.items()}


def later_models():
    """What version 2 can hold and version 1 could not: each model, with what its `fit` takes beside the table."""
    rows, targets = np.arange(60), training_data()[1]
    forest, numbers = {"n_estimators": 3, "random_state": 0}, targets["medians"]
    groups, weights, treated = rows // 3, rows % 4 / 2, rows * 11 % 23 < 12
    outcomes = {"event": rows % 3 > 0, "time": numbers}
    classifier = partial(tf.RandomForestClassifier, **forest, oob_score=True, max_depth=3)
    regressor = partial(tf.RandomForestRegressor, **forest, oob_score=True, max_depth=3)
    return {
        "subsample": (regressor(sampling="subsample", keep_targets=True), {"y": numbers, "sample_weight": weights}),
        "stratified": (classifier(sampling="stratified", monotonic_cst={"size": 1}), {"y": targets["flags"]}),
        "balanced": (classifier(sampling="balanced", oob_score="f1_macro"), {"y": targets["words"]}),
        "groups": (regressor(), {"y": numbers, "groups": groups, "sample_weight": weights}),
        "stratified_groups": (classifier(sampling="stratified"), {"y": targets["words"], "groups": groups}),
        "survival": (tf.RandomSurvivalForest(**forest, oob_score=True), {"y": outcomes}),
        "risks": (tf.SurvivalTree(low_memory=True, random_state=0), {"y": outcomes}),
        "isolation": (tf.IsolationForest(**forest, max_samples=16, max_features=5), {}),
        "contamination": (tf.IsolationForest(**forest, max_samples=16, contamination=0.2), {"sample_weight": weights}),
        "causal": (
            tf.CausalForest(8, min_samples_leaf=1, random_state=0),
            {"y": numbers + 9 * treated, "treatment": treated, "propensity": 0.5, "groups": groups},
        ),
        "imputer": (tf.ForestImputer(2, n_rounds=2, max_depth=2, random_state=0), {}),
    }


def later_results(model):
    """What must stay the same to the bit in one of `later_models`."""
    rows = table(np.arange(50, 74))
    if isinstance(model, tf.ForestImputer):
        return json.loads(model.transform(rows).to_json(orient="values", date_format="iso", double_precision=15))
    methods = ("predict", "predict_proba", "score_samples", "decision_function", "apply")
    found = {name: getattr(model, name)(rows) for name in methods if hasattr(model, name)}
    attributes = ("oob_score_", "oob_prediction_", "oob_decision_function_", "estimators_features_")
    found |= {name: getattr(model, name) for name in attributes if hasattr(model, name)}
    if getattr(model, "keep_targets", False):
        found["predict_interval"] = model.predict_interval(rows, 0.5)
    if isinstance(model, tf.RandomSurvivalForest):
        found["survival"] = model.predict_survival_function(rows, times=[2, 7, 15])
        found["hazard"] = model.predict_cumulative_hazard_function(rows, times=[2, 7, 15])
    if isinstance(model, tf.CausalForest):
        found["average_effect"] = model.average_effect()
    if hasattr(model, "estimators_samples_"):
        found["estimators_samples_"] = np.concatenate(model.estimators_samples_)
    return {name: np.where(pd.isna(np.asarray(value)), None, value).tolist() for name, value in found.items()}


def store(model, path, found):
    if hasattr(model, "save"):
        model.save(path.with_suffix(".treeforge"))
    path.with_suffix(".pickle").write_bytes(pickle.dumps(model, 4))
    path.with_suffix(".json").write_text(json.dumps(found) + "\n")


def freeze():
    forest = {"n_estimators": 3, "random_state": 0}
    models = {
        "words": tf.RandomForestClassifier(**forest, oob_score=True, class_weight={"yes": 2.5}, min_samples_leaf=2),
        "values": tf.RandomForestRegressor(**forest, oob_score=True, keep_targets=True, min_samples_leaf=2),
        "pairs": tf.ExtraTreesClassifier(**forest, voting="hard", max_depth=4),
        "medians": tf.DecisionTreeRegressor(criterion="absolute_error", max_depth=4, random_state=0),
        "flags": tf.DecisionTreeClassifier(monotonic_cst=[1, 0, 0, 0, -1, 0, 0], random_state=0),
    }
    folder, (X, targets) = FOLDER / str(VERSION), training_data()
    folder.mkdir(parents=True)
    with warnings.catch_warnings(action="ignore"):  # three trees leave some rows in every bag
        for name, model in models.items():
            store(model.fit(X, targets[name]), folder / name, results(model, targets[name]))
        for name, (model, given) in later_models().items():
            store(model.fit(X, **given), folder / name, later_results(model))
    (folder / "tree.pickle").write_bytes(pickle.dumps(models["medians"].tree_, 4))


if __name__ == "__main__":
    freeze()
