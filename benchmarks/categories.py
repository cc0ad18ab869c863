"""A forest on raw categories, against the encodings that a careful user would try, and scikit-learn's categories.

    python -m benchmarks.categories FOLDER

Each Parquet file in FOLDER is a table whose column `target` is to be predicted. Made-up tables of shops follow them.
Needs scikit-learn 1.10. Prints Markdown.
"""

import argparse
import os
import warnings

import numpy as np
import pandas as pd
import sklearn.ensemble
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

import treeforge

from . import datasets, reporting
from .reporting import print_header, print_row
from .tables import text_columns, with_ordinal_codes

SKLEARN_LEVELS = 255  # its limit


def make_shops(n_levels, rows_per_level, *, shop=1.0, others=0.0, classes=0, ordered=True):
    """One text column beside five numbers. `shop` and `others` say how much each counts in the target."""
    rng = np.random.default_rng(0)
    level = rng.integers(n_levels, size=n_levels * rows_per_level * 5 // 4)
    frame = pd.DataFrame(rng.normal(size=(len(level), 5)), columns=list("abcde"))
    frame["shop"] = [f"shop {number}" for number in level]
    if not ordered:
        liking = 2 * rng.normal(size=(n_levels, classes))[level]
        return frame, np.argmax(liking + rng.gumbel(size=liking.shape), axis=1)
    y = shop * rng.normal(size=n_levels)[level] + others * (frame.a + frame.b**2 / 2).to_numpy()
    y += rng.normal(scale=0.5, size=len(y))
    return frame, np.digitize(y, np.quantile(y, np.arange(1, classes) / classes)) if classes else y


SHOPS = {
    "shops of 30 rows, two classes": (lambda: make_shops(200, 30, classes=2), {}),
    "the same, five ordered classes": (lambda: make_shops(200, 30, classes=5), {}),
    "the same, 20 unrelated classes": (lambda: make_shops(200, 30, classes=20, ordered=False), {}),
    "the same, numbers, depth 6": (lambda: make_shops(200, 30), {"max_depth": 6}),
    "the same, other features count too": (lambda: make_shops(200, 30, others=1), {}),
    "shops of 3 rows, other features too": (lambda: make_shops(2000, 3, others=1), {}),
    "shops of 3 rows that mean nothing": (lambda: make_shops(2000, 3, shop=0, others=1), {}),
}


def read_tables(options):
    """Each table's name, columns and target, whether that holds classes, and the forests' arguments."""
    for path in sorted(options.folder.glob("*.parquet")):
        frame = pd.read_parquet(path).drop(columns="target")
        if not text_columns(frame).empty:
            y, classifies = datasets.read_target(path)
            rows = np.random.default_rng(0).permutation(len(y))[: options.rows]
            yield path.stem, frame.iloc[rows], np.asarray(y)[rows], classifies, {}
    for name, (make, arguments) in SHOPS.items():
        frame, y = make()
        yield name, frame, y, y.dtype.kind != "f", arguments


def encode_targets(codes, text, y, classifies, n_train):
    """Cross-fitted, with a column for each class where there are more than two."""
    target_type = "auto" if classifies else "continuous"
    encoder = TargetEncoder(target_type=target_type, cv=KFold(shuffle=True, random_state=0))
    means = np.r_[encoder.fit_transform(codes[text][:n_train], y[:n_train]), encoder.transform(codes[text][n_train:])]
    return np.c_[codes.drop(columns=text).astype(float), means]


def compare(frame, y, classifies, arguments):
    """Score each way on the last fifth of the rows: by the area under the ROC curve, or by R²."""
    n_train, text = len(y) * 4 // 5, text_columns(frame)

    def score(table, library=treeforge, **more):
        kind = library.RandomForestClassifier if classifies else library.RandomForestRegressor
        forest = kind(**arguments, **more).fit(table[:n_train], y[:n_train])
        if not classifies:
            return f"{r2_score(y[n_train:], forest.predict(table[n_train:])):.3f}"
        shares = forest.predict_proba(table[n_train:])
        return f"{roc_auc_score(y[n_train:], shares[:, 1] if shares.shape[1] == 2 else shares, multi_class='ovr'):.3f}"

    codes = with_ordinal_codes(frame)
    few_levels = [name for name in text if frame[name].nunique() <= SKLEARN_LEVELS]
    sklearn_refuses = not few_levels or (classifies and len(np.unique(y)) > 2)
    return (
        f"{frame[text].nunique().max():,}",
        score(frame),
        score(frame.assign(identifier=np.arange(len(y))), categorical_features=["identifier"]),
        score(codes),
        score(encode_targets(codes, text, y, classifies, n_train)),
        "refused" if sklearn_refuses else score(codes, sklearn.ensemble, categorical_features=few_levels),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=reporting.folder, help="of Parquet files")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="threads (default: all)")
    parser.add_argument("--trees", type=int, default=100, help="(default: 100)")
    parser.add_argument("--rows", type=int, default=15_000, help="drawn from each file (default: 15,000)")
    options = parser.parse_args()

    reporting.print_setting(["treeforge", "scikit-learn"], options.jobs)
    print_header("table", "most levels", "raw", "with identifiers", "ordinal codes", "target encoding", "scikit-learn")
    common = {"n_estimators": options.trees, "n_jobs": options.jobs, "random_state": 0}
    warnings.simplefilter("ignore")  # every held-out identifier is new
    for name, frame, y, classifies, arguments in read_tables(options):
        print_row(name, *compare(frame, y, classifies, common | arguments))


if __name__ == "__main__":
    main()
