"""Race the isolation forest against scikit-learn's, and against coniferest's where that is installed.

    python -m benchmarks.isolation [file.parquet ...]

A file has numbers, and a column `target` that is 1 for an anomaly. Without one, the rows are generated.
"""

import importlib.util
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import sklearn.ensemble
from sklearn.metrics import roc_auc_score

import treeforge

from .datasets import clusters
from .measuring import fastest
from .reporting import figure, make_parser, print_header, print_row, print_setting


def list_forests(n_jobs):
    yield "treeforge", treeforge.IsolationForest(n_jobs=n_jobs, random_state=0)
    yield "scikit-learn", sklearn.ensemble.IsolationForest(n_jobs=n_jobs, random_state=0)
    if importlib.util.find_spec("coniferest"):
        from coniferest.isoforest import IsolationForest

        yield "coniferest", IsolationForest(n_jobs=n_jobs, random_seed=0)


def generate(n_rows):
    X, is_anomaly = clusters(n_rows, 10).X, np.arange(n_rows) % 100 == 0
    return X * np.where(is_anomaly, 2, 1)[:, None], is_anomaly


def read(path):
    table = pd.read_parquet(path)
    is_anomaly = table.pop("target").to_numpy()
    return np.ascontiguousarray(table, float), is_anomaly


def main():
    parser = make_parser(__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    options = parser.parse_args()
    tables = {path.stem: read(path) for path in options.files} or {"generated": generate(int(300_000 * options.scale))}
    print_setting(["treeforge", "scikit-learn"], options.jobs)
    print_header("data", "library", "fit, ms", "scoring, ms", "AUC")
    for name, (X, is_anomaly) in tables.items():
        for library, forest in list_forests(options.jobs):
            calls = partial(forest.fit, X), partial(forest.score_samples, X)
            fit, scoring = (figure(1e3 * fastest(call, 3, 4.0)) for call in calls)
            print_row(name, library, fit, scoring, f"{roc_auc_score(is_anomaly, -forest.score_samples(X)):.3f}")


if __name__ == "__main__":
    main()
