"""The versions of the format, and the way from each earlier one to the present."""

from typing import Any

import numpy as np

from treeforge._checks import require, whole_number
from treeforge._kernels.table.layout import MAX_CLASSES
from treeforge._storage.planes import pack, unpack

VERSION = 2


def check_version(version: Any) -> int:
    if whole_number(version, 1, np.inf, "the format version") > VERSION:
        raise ValueError(f"it has format version {version}, and this release reads up to {VERSION}. Upgrade treeforge.")
    return int(version)


def upgrade_fitted(stored: Any, version: int) -> Any:
    """A model's `fitted` as the present version has it. It has yet to be checked."""
    if version > 1:
        return stored
    bags = stored["bags"]
    if bags is not None:
        sampler = {"name": "all_rows" if bags["n_draws"] is None else "bootstrap", **bags}
        bags = {"sampler": sampler, "fingerprint": bags["fingerprint"]}
    task = _name_task(stored["classes"], stored["forest_classes"], stored["n_outputs"])
    return _name_splits(stored) | {"task": task, "bags": bags}


def upgrade_tree(stored: Any, version: int) -> Any:
    """Likewise for a pickled `tree_`, which in version 1 knew only the number of its classes."""
    if version > 1:
        return stored
    widths = [whole_number(int(width), 1, MAX_CLASSES, "the number of classes") for width in stored["n_classes"] or ()]
    require(sum(widths) <= MAX_CLASSES, "the number of classes is out of range")
    return _name_splits(stored) | {"task": _name_task(list(map(np.arange, widths)) or None, None, stored["n_outputs"])}


def _name_task(classes: Any, forest_classes: Any, n_outputs: Any) -> dict[str, Any]:
    if classes is None:
        return {"name": "regression", "n_outputs": n_outputs}
    return {"name": "classification", "classes": classes, "forest_classes": forest_classes}


def _name_splits(stored: Any) -> dict[str, Any]:
    """Version 1 marked a categorical split by a NaN threshold."""
    columns = stored["columns"] | {"split_kind": None}
    if any(columns["n_levels"]):
        n_splits = sum(head["n_leaves"] - 1 for head in stored["trees"])
        threshold = unpack(columns["threshold"], n_splits, np.float64, "threshold")
        is_categorical = np.isnan(threshold)
        columns |= {"split_kind": pack(is_categorical.view(np.uint8)), "threshold": pack(threshold[~is_categorical])}
    return dict(stored) | {"split_kinds": ["threshold", "levels"], "columns": columns}
