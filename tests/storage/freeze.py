"""Write the files of a new format version, once: `python tests/storage/freeze.py`.

They stand for what users have stored, so neither they nor `training_data` and `results` may ever change.
"""

import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import treeforge as tf
from treeforge._storage.versions import VERSION
from treeforge.explain import oob_importance

FOLDER = Path(__file__).parent / "frozen"


def table(rows):
    """Every kind of column, each with gaps. Rows from 60 on have a town that the earlier ones lack."""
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
    for name, model in models.items():
        with warnings.catch_warnings(action="ignore"):  # three trees leave some rows in every bag
            model.fit(X, targets[name])
        model.save(folder / f"{name}.treeforge")
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model, 4))
        (folder / f"{name}.json").write_text(json.dumps(results(model, targets[name])) + "\n")
    (folder / "tree.pickle").write_bytes(pickle.dumps(models["medians"].tree_, 4))


if __name__ == "__main__":
    freeze()
