"""Seeded data. A generator takes the number of rows and returns a `Data`."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

CHUNK = 20_000  # rows generated at a time, so that making X does not set the peak of memory


class Data(NamedTuple):
    X: Any
    y: np.ndarray
    weights: np.ndarray | None = None

    def take(self, rows):
        return Data(*(None if part is None else part[rows] for part in self))

    def split(self):
        """Four fifths to train on, in their own order, and a fifth to test on."""
        held_out = np.random.default_rng(0).permutation(len(self.y)) < len(self.y) // 5
        return self.take(~held_out), self.take(held_out)


def clusters(n_rows, n_features=28, n_classes=2, dtype=np.float32):
    """Eight overlapping Gaussian clusters a class, in up to 16 of the features. One label in twenty is random."""
    rng = np.random.default_rng(0)
    n_informative = min(n_features, 16)
    centres = rng.normal(scale=0.8, size=(8 * n_classes, n_informative))
    X, y = np.empty((n_rows, n_features), dtype), np.empty(n_rows, np.int32)
    for start in range(0, n_rows, CHUNK):
        rows = rng.standard_normal(dtype=dtype, out=X[start : start + CHUNK])
        cluster = rng.integers(len(centres), size=len(rows))
        rows[:, :n_informative] += centres[cluster]
        flipped = rng.random(len(rows)) < 0.05
        y[start : start + CHUNK] = np.where(flipped, rng.integers(n_classes, size=len(rows)), cluster % n_classes)
    return Data(X, y)


def friedman(n_rows, n_features=20):
    """Friedman's first regression problem: five uniform features matter, under unit noise."""
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, n_features), dtype=np.float32)
    a, b, c, d, e = X.T[:5]
    return Data(X, 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e + rng.normal(size=n_rows))


def few_values(n_rows):
    """Whole numbers from 0 to 15, and 26 classes."""
    X, y, _ = clusters(n_rows, 16, 26)
    return Data((2 * X + 8).round().clip(0, 15), y)


def words(n_rows, n_words=5_000, words_per_row=100):
    """Sparse word counts with a long tail. In the second class, a tenth of the words are swapped for others."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=n_rows)
    word = (n_words * rng.random((n_rows, words_per_row)) ** 3).astype(np.int32)
    word[(y[:, None] == 1) & (word % 10 == 0) & (rng.random(word.shape) < 0.7)] += 1
    row = np.arange(n_rows, dtype=np.int32).repeat(words_per_row)
    return Data(sparse.csr_array((np.ones(word.size, np.float32), (row, word.ravel())), (n_rows, n_words)), y)


def dense_words(n_rows):
    X, y, _ = words(n_rows)
    return Data(X.toarray(), y)


def with_missing_values(n_rows):
    data = clusters(n_rows)
    data.X[np.random.default_rng(1).random(data.X.shape) < 0.2] = np.nan
    return data


def with_real_weights(n_rows):
    return clusters(n_rows)._replace(weights=np.random.default_rng(1).lognormal(size=n_rows))


def rare_positives(n_rows):
    X, y, _ = clusters(n_rows, n_classes=100)
    return Data(X, y == 0)


def sorted_rows(n_rows):
    data = clusters(n_rows)
    return data.take(np.lexsort([data.X[:, 0], data.y]))


def three_labels(n_rows):
    X, y, _ = clusters(n_rows, n_classes=8)
    return Data(X, y[:, None] >> np.arange(3) & 1)


def three_targets(n_rows):
    X, y, _ = friedman(n_rows)
    return Data(X, np.column_stack([y, y * X[:, 5], y + 10 * X[:, 6]]))


def counts(n_rows):
    X, y, _ = friedman(n_rows)
    return Data(X, np.random.default_rng(1).poisson(np.exp(y / 10)))


def read_target(path):
    """The column `target`, and whether it holds classes: anything but floats or over 100 distinct numbers."""
    import pandas as pd

    y = pd.read_parquet(path, columns=["target"])["target"]
    if y.dtype.kind == "f" or (y.dtype.kind in "iu" and y.nunique() > 100):
        return y.to_numpy("float64"), False
    return pd.factorize(y, sort=True)[0], True


def parquet(path, n_rows):
    """Random rows of a file, in a form every library takes: float32, codes for strings, the median where missing."""
    import pandas as pd

    X = pd.read_parquet(path).drop(columns="target")
    for column in X.select_dtypes(exclude=["number", "bool"]):
        X[column] = pd.factorize(X[column], sort=True)[0]
    X = X.astype("float32")
    data = Data(X.fillna(X.median()).to_numpy("float32"), read_target(path)[0])
    return data.take(np.random.default_rng(0).permutation(len(X))[:n_rows])
