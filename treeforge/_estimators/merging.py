"""Joining forests that were fitted apart."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from treeforge._data.union import unite_schemas
from treeforge._estimators.base import fitted_of, is_forest, with_fit
from treeforge._estimators.base_forest import Forest
from treeforge._model.fitted import Fitted
from treeforge._model.task import MismatchError

AnyForest = TypeVar("AnyForest", bound=Forest)

_SUBJECT = "The forests cannot be merged, as they"
# These do not shape a tree, save for `categorical_features`, whose effect is compared in its place.
_MAY_DIFFER = {"n_estimators", "random_state", "n_jobs", "verbose", "warm_start", "oob_score", "categorical_features"}
_COUNT_OR_SHARE = {"max_features", "max_samples"}  # 1 is not 1.0


def merge(forests: Iterable[AnyForest]) -> AnyForest:
    """Return a new forest with the trees of all the fitted `forests`, in their order. Each tree has one vote.

    Their classes and the levels of their categorical features may differ. Any other difference, in the features or in
    an argument that shapes the trees, is a `ValueError` that names it. Two forests with one seed get a warning. The
    result has no out-of-bag features.

    Examples
    --------
    >>> from treeforge import RandomForestClassifier
    >>> north = RandomForestClassifier(10, random_state=1).fit([[1], [2]], ["fir", "oak"])
    >>> south = RandomForestClassifier(20, random_state=2).fit([[2], [3]], ["oak", "palm"])
    >>> forest = merge([north, south])
    >>> len(forest), forest.classes_.tolist()
    (30, ['fir', 'oak', 'palm'])
    """
    forests = list(forests)
    _check_alike(forests)
    parts = [fitted_of(forest, "merge") for forest in forests]
    fitted = _unite(parts)
    _warn_of_shared_seeds(parts)
    merged = forests[0].__sklearn_clone__().set_params(n_estimators=len(fitted.trees))
    if merged.get_params().get("oob_score"):
        merged.set_params(oob_score=False)
    return with_fit(merged, fitted)


def _check_alike(forests: Sequence[Forest]) -> None:
    if not forests:
        raise ValueError("merge needs at least one forest.")
    for index, forest in enumerate(forests):
        if not is_forest(forest):
            raise TypeError(f"merge takes a list of treeforge forests, but item {index} is a {type(forest).__name__}.")
        if type(forest) is not type(forests[0]):
            raise ValueError(f"{_SUBJECT} differ in type: {type(forests[0]).__name__} and {type(forest).__name__}.")
    first, *others = (forest.get_params() | vars(forest._fitted.tree_arguments) for forest in forests)
    for index, arguments in enumerate(others, 1):
        for name, value in first.items():
            if name not in _MAY_DIFFER and not _mean_the_same(name, value, arguments[name]):
                raise ValueError(f"{_SUBJECT} differ in {name}: {value!r} in forest 0, {arguments[name]!r} in {index}.")


def _mean_the_same(name: str, ours: Any, theirs: Any) -> bool:
    if name in _COUNT_OR_SHARE and isinstance(ours, Integral) != isinstance(theirs, Integral):
        return False
    return np.array_equal(np.asarray(ours, object), np.asarray(theirs, object))


def _unite(parts: list[Fitted]) -> Fitted:
    try:
        task = parts[0].task.unite([part.task for part in parts])
        adopted = [task.adopt_trees(part.trees, part.task) for part in parts]
    except MismatchError as error:
        raise ValueError(f"{_SUBJECT} differ in the {error}.") from None
    schema, levels = unite_schemas([part.schema for part in parts], list(map(_unused_numbers, parts)), _SUBJECT)
    trees = tuple(tree.renumber_levels(numbers) for own, numbers in zip(adopted, levels, strict=True) for tree in own)
    return replace(parts[0].with_trees_of(parts), task=task, schema=schema, trees=trees, bags=None)


def _unused_numbers(part: Fitted) -> set[int]:
    used = {feature for tree in part.trees for feature in np.unique(tree.routing.feature).tolist()}
    return set(range(part.schema.n_features)).difference(used, part.schema.encoded)


def _warn_of_shared_seeds(parts: list[Fitted]) -> None:
    owners: dict[int, int] = {}
    for index, part in enumerate(parts):
        shared = Counter(owners.setdefault(seed, index) for seed in part.seeds)
        for other, count in shared.items():
            # Among many thousands of trees, two meet in one 32-bit seed by chance.
            if other != index and count >= min(2, len(part.seeds), len(parts[other].seeds)):
                warnings.warn(
                    f"Forests {other} and {index} share a seed, so on the same data {count} of their trees are copies "
                    "that add nothing. Give each fit a random_state of its own.",
                    stacklevel=3,
                )
                return
