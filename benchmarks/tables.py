"""Forests on tables as they are read, with no encoding and no imputing.

    python -m benchmarks.tables FOLDER    from pandas, Polars and PyArrow, against an array

Each Parquet file in FOLDER is a table whose column `target` is to be predicted. Prints Markdown.
"""

import argparse
import os
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq

from treeforge import RandomForestClassifier, RandomForestRegressor
from treeforge._data.tables import read_training_table

from . import datasets, measuring, reporting
from .reporting import figure, print_header, print_row

READERS = {
    "pandas": lambda path: pd.read_parquet(path).drop(columns="target"),
    "Polars": lambda path: pl.read_parquet(path).drop("target"),
    "PyArrow": lambda path: pq.read_table(path).drop_columns("target"),
}


def make_forest(classifies, options, **arguments):
    kind = RandomForestClassifier if classifies else RandomForestRegressor
    return kind(options.trees, n_jobs=options.jobs, random_state=0, **arguments)


def text_columns(frame):
    return frame.select_dtypes(exclude=["number", "bool"]).columns


def with_ordinal_codes(frame):
    """Each text replaced by its place in the alphabet. Missing values stay missing."""
    return frame.assign(**{name: frame[name].rank(method="dense").astype(float) for name in text_columns(frame)})


def same_trees(forest, other):
    return all(
        np.array_equal(getattr(ours.tree_, name), getattr(theirs.tree_, name), equal_nan=True)
        for ours, theirs in zip(forest, other, strict=True)
        for name in ("feature", "threshold", "missing_go_to_left", "n_node_samples")
    )


def copied_megabytes(frame):
    """What the kernels read in place lies at the same address in two readings."""
    first, second = (read_training_table(frame)[0].blocks for _ in range(2))
    return (
        sum(one.nbytes for one, other in zip(first, second, strict=True) if not np.may_share_memory(one, other)) / 1e6
    )


def compare_frames(paths, options):
    print_header("table", "rows", "columns", "array, s", *READERS, "MB copied", "MB as float64")
    for path in paths:
        y, classifies = datasets.read_target(path)
        frames = [read(path) for read in READERS.values()]
        codes = with_ordinal_codes(frames[0])
        array = codes.to_numpy(np.result_type(*set(codes.dtypes)))
        is_text = codes.columns.isin(text_columns(frames[0]))
        forests = [make_forest(classifies, options, categorical_features=is_text if is_text.any() else None)]
        forests += [make_forest(classifies, options) for _ in frames]

        rounds = []  # in turns, so that a slow spell of the machine falls on all alike
        while np.sum(rounds) < options.seconds:
            rounds.append(
                [measuring.timed(model.fit, X, y) for model, X in zip(forests, [array, *frames], strict=True)]
            )
        from_array, *from_frames = np.min(rounds, axis=0)
        for library, forest in zip(READERS, forests[1:], strict=True):
            if not same_trees(forests[0], forest):
                sys.exit(f"{path.stem}: {library} and the array gave different forests.")

        ratios = (f"{seconds / from_array:.2f}" for seconds in from_frames)
        copied = " / ".join(f"{copied_megabytes(frame):.0f}" for frame in frames)
        shape = (f"{size:,}" for size in array.shape)
        print_row(path.stem, *shape, figure(from_array), *ratios, copied, f"{array.size * 8 / 1e6:.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=reporting.folder, help="of Parquet files")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="files, without suffix")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="threads (default: all)")
    parser.add_argument("--trees", type=int, default=100, help="(default: 100)")
    parser.add_argument("--seconds", type=float, default=4, help="repeat a file's fits this long (default: 4)")
    options = parser.parse_args()

    files = {path.stem: path for path in sorted(options.folder.glob("*.parquet"))}
    reporting.print_setting(["treeforge"], options.jobs)
    compare_frames([files[name] for name in reporting.choose(options.only or files, files)], options)


if __name__ == "__main__":
    main()
