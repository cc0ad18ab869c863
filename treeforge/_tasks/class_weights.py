"""`class_weight`: a factor on the weight of each row, by its class."""

from collections.abc import Mapping
from math import inf
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.targets import check_total
from treeforge._kernels.sampling.balance import add_by_class, scale_by_class
from treeforge._model.task import Classes
from treeforge._sampling.sampler import RowWeights


def apply_class_weight(
    class_weight: Any, labels: NDArray[np.int32], classes: Classes, weights: NDArray[np.float64] | None
) -> NDArray[np.float64] | None:
    """The weights times each row's class weight, and with several outputs times that of each output."""
    if class_weight is None:
        return weights
    product = np.ones(len(labels)) if weights is None else weights.copy()
    is_kept = product > 0
    for rule, codes, known in zip(_rules(class_weight, len(classes)), labels.T, classes, strict=True):
        with np.errstate(over="ignore", invalid="ignore"):
            if rule == "balanced":
                # Dividing first keeps a class of very little weight from overflowing.
                totals = np.bincount(codes, weights)
                product /= np.where(totals > 0, totals, 1)[codes]
                product *= totals.sum() / np.count_nonzero(totals)
            else:
                factors = _look_up(rule, known)[codes]
                product *= factors
                is_kept &= factors > 0
    return _check_product(product, bool(np.count_nonzero(product) < np.count_nonzero(is_kept)))


def balance_bag(weights: RowWeights, labels: NDArray[np.int32]) -> NDArray[np.float64]:
    """The weights of one tree's rows, scaled so that each class that it drew has the same total."""
    balanced, has_lost = np.empty(len(weights)), False
    for output, codes in enumerate(labels.T):
        add_by_class(weights, codes, totals := np.zeros(codes.max() + 1))
        fair_share = totals.sum() / np.count_nonzero(totals)
        with np.errstate(over="ignore"):
            factors = np.divide(fair_share, totals, out=totals, where=totals > 0)
        has_lost |= scale_by_class(balanced if output else weights, codes, factors, balanced)
    return _check_product(balanced, has_lost)


def _check_product(weights: NDArray[np.float64], has_lost: bool) -> NDArray[np.float64]:
    if has_lost:
        raise ValueError(
            "class_weight makes the weight of some rows too small for float64, so they would be lost. A row's weight "
            "is its sample_weight times a factor for each output: use factors nearer to 1, or fewer outputs."
        )
    check_total(weights, "class_weight")
    return weights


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
