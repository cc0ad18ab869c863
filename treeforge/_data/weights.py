"""The weights of rows: `sample_weight`, and `class_weight` on top of it."""

from collections.abc import Mapping
from math import inf
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.frames import as_frame
from treeforge._data.kinds import require_numbers
from treeforge._data.series import is_series
from treeforge._data.targets import read_columns
from treeforge._kernels.table.layout import Labels


def read_weights(sample_weight: Any, n_rows: int) -> NDArray[np.float64] | None:
    """One weight a row, none negative, with a finite and positive sum. It may be the user's own array."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    columns = read_columns(sample_weight, "sample_weight", n_rows)
    if not is_series(sample_weight) and len(shape := as_frame(sample_weight, "sample_weight").shape) > 1:
        raise ValueError(f"sample_weight must have one number a row, in one dimension, but its shape is {shape}.")
    weights = np.ascontiguousarray(require_numbers(columns[0]), np.float64)
    if not (valid := (weights >= 0) & (weights < inf)).all():
        row = valid.argmin()
        raise ValueError(f"sample_weight must be finite and not negative, but it is {weights[row]} in row {row}.")
    _check_total(weights, "sample_weight")
    return weights


def apply_class_weight(
    class_weight: Any, labels: Labels, classes: list[NDArray[Any]], weights: NDArray[np.float64] | None
) -> NDArray[np.float64] | None:
    """The weights times each row's class weight, and with several outputs times that of each output."""
    if class_weight is None:
        return weights
    product = np.ones(len(labels.codes)) if weights is None else weights.copy()
    for rule, codes, known in zip(_rules(class_weight, len(classes)), labels.codes.T, classes, strict=True):
        with np.errstate(over="ignore"):
            if rule == "balanced":
                # Dividing first keeps a class of very little weight from overflowing.
                totals = np.bincount(codes, weights)
                product /= np.where(totals > 0, totals, 1)[codes]
                product *= totals.sum() / np.count_nonzero(totals)
            else:
                product *= _look_up(rule, known)[codes]
    _check_total(product, "class_weight")
    return product


def _rules(class_weight: Any, n_outputs: int) -> list[Any]:
    if isinstance(class_weight, str) and class_weight == "balanced":
        return [class_weight] * n_outputs
    rules = list(class_weight) if isinstance(class_weight, list | tuple) else [class_weight]
    if not all(isinstance(rule, Mapping) for rule in rules):
        raise ValueError(f'class_weight must be "balanced", a dict, a list of dicts or None, not {class_weight!r}.')
    if len(rules) != n_outputs:
        raise ValueError(f"class_weight needs a list of one dict for each output of y: {n_outputs}, not {len(rules)}.")
    return rules


def _look_up(weight_of: Mapping[Any, Any], classes: NDArray[Any]) -> NDArray[np.float64]:
    for label, weight in weight_of.items():
        if not (isinstance(weight, Real) and 0 <= float(weight) < inf):
            raise ValueError(f"class_weight must be finite and not negative, but it is {weight!r} for {label!r}.")
    # A date hashes otherwise in numpy's form than in Python's, so each class is listed in both.
    number_of = {label: number for labels in (classes.tolist(), classes) for number, label in enumerate(labels)}
    factors, strangers = np.ones(len(classes)), []
    for label, weight in weight_of.items():
        if label in number_of:
            factors[number_of[label]] = weight
        else:
            strangers.append(label)
    # A key without a class is normal in a fold of a cross-validation. Beside a class without a key, it is a slip.
    if strangers and len(weight_of) - len(strangers) < len(classes):
        raise ValueError(f"class_weight names {strangers}, which y does not hold. Its classes are {classes}.")
    return factors


def _check_total(weights: NDArray[np.float64], name: str) -> None:
    with np.errstate(over="ignore"):
        total = weights.sum()
    if total == 0:
        raise ValueError(f"{name} leaves every row with a weight of zero; at least one must be positive.")
    if not total < inf:
        raise ValueError(f"{name} is so large that the sum of the weights overflows; scale it down.")
