"""The time to predict one row: from an array, from a record, and from a frame of each library.

    python -m benchmarks.one_row FOLDER

Each Parquet file in FOLDER is a table whose column `target` is to be predicted. Prints Markdown, and fails if a record
takes more than twice the array's time, or a frame more than twice the sum of that and its own conversion to Python.
"""

import argparse
import json
import sys
import timeit
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from treeforge import RandomForestClassifier, RandomForestRegressor
from treeforge._data.tables import read_training_table

from . import datasets, reporting
from .reporting import print_header, print_row

# How to make a frame, and its library's quickest way to the names and Python values of its one row.
LIBRARIES = {
    "pandas": (lambda row: row, lambda frame: frame.iloc[0].to_dict()),
    "Polars": (pl.from_pandas, lambda frame: frame.row(0, named=True)),
    "PyArrow": (partial(pa.Table.from_pandas, preserve_index=False), pa.Table.to_pydict),
}
LIMIT = 2


def microseconds(calls, rounds):
    """The best time of each call. They take turns, so that a slow spell of the machine falls on all alike."""
    return np.min([[timeit.timeit(call, number=20) / 20 * 1e6 for call in calls] for _ in range(rounds)], axis=0)


def measure(path, options):
    """The array's time, and for a record and each frame its time and the time that it is compared with."""
    y, classifies = datasets.read_target(path)
    X = pd.read_parquet(path).drop(columns="target")
    step = -(-len(X) // options.rows)
    X, y = X[::step].reset_index(drop=True), y[::step]
    array = np.hstack(read_training_table(X)[0].blocks, dtype=np.float64)
    make = partial(RandomForestClassifier if classifies else RandomForestRegressor, options.trees, random_state=0)
    model = make().fit(X, y)
    plain = make().fit(array, y)  # levels as ordinal codes, so that its row is read where it lies

    (record,) = json.loads(X[:1].to_json(orient="records", date_format="iso", double_precision=15))
    frames = [convert(X[:1].copy()) for convert, _ in LIBRARIES.values()]
    calls = [partial(plain.predict, array[:1]), *(partial(model.predict, row) for row in (record, *frames))]
    if len({call()[0] for call in calls[1:]}) > 1:
        sys.exit(f"{path.stem}: the forms of one row gave different predictions.")
    calls += [partial(to_python, frame) for (_, to_python), frame in zip(LIBRARIES.values(), frames, strict=True)]
    from_array, *times = microseconds(calls, options.rounds)
    return X.shape[1], from_array, times[:4], from_array + np.array([0, *times[4:]])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=reporting.folder, help="of Parquet files")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="files, without suffix")
    parser.add_argument("--trees", type=int, default=100, help="(default: 100)")
    parser.add_argument("--rows", type=int, default=10_000, help="fit on at most so many (default: 10,000)")
    parser.add_argument("--rounds", type=int, default=20, help="of twenty calls each (default: 20)")
    options = parser.parse_args()

    files = {path.stem: path for path in sorted(options.folder.glob("*.parquet"))}
    reporting.print_setting(["treeforge"], 1)
    print_header("table", "columns", "array, µs", "record", *LIBRARIES)
    too_slow = []
    for name in reporting.choose(options.only or files, files):
        n_columns, from_array, times, references = measure(files[name], options)
        cells = (f"{time:.0f} ({time / reference:.2f})" for time, reference in zip(times, references, strict=True))
        print_row(name, f"{n_columns:,}", f"{from_array:.0f}", *cells)
        too_slow += [name] * any(times > LIMIT * references)
    if too_slow:
        sys.exit(f"Over the limit: {', '.join(too_slow)}.")


if __name__ == "__main__":
    main()
