"""A tree as indented rules."""

from collections.abc import Iterable
from typing import Any

from treeforge._estimators.base_tree import SingleTree
from treeforge._export.outline import Outline, check_count


def export_text(
    decision_tree: SingleTree,
    *,
    feature_names: Iterable[Any] | None = None,
    class_names: Iterable[Any] | None = None,
    max_depth: int | None = 10,
    spacing: int = 3,
    decimals: int = 2,
    show_weights: bool = False,
    max_levels: int | None = 10,
    show_missing: bool = True,
) -> str:
    """Return the rules of a fitted tree, one to a line.

    Parameters
    ----------
    feature_names, class_names : sequences
        In place of the column names and labels that the tree was fitted on.
    max_depth : int or None
        Splits deeper than this are left out; the root has depth 0.
    spacing : int
        The width of one step of indentation.
    decimals : int
        The digits after the point. A threshold below 1 keeps three significant digits in any case.
    show_weights : bool
        Give each leaf's class weights.
    max_levels : int or None
        List this many of a set's levels, and count the rest.
    show_missing : bool
        Mark the side of each split that missing values take.

    Examples
    --------
    >>> from treeforge import DecisionTreeClassifier
    >>> tree = DecisionTreeClassifier().fit([[1], [2], [9]], ["low", "low", "high"])
    >>> print(export_text(tree, feature_names=["dose"]), end="")
    |--- dose <= 5.50 or missing
    |   |--- class: low
    |--- dose >  5.50
    |   |--- class: high
    """
    outline = Outline(
        decision_tree,
        max_depth=max_depth,
        feature_names=feature_names,
        unnamed="feature_{}",
        class_names=class_names,
        decimals=check_count("decimals", decimals),
        padded=True,
        max_levels=max_levels,
        show_missing=show_missing,
    )
    step, branch = "|" + " " * check_count("spacing", spacing, 1), "|" + "-" * spacing
    lines = []
    for entry in outline:
        if side := entry.side:
            condition = f"{side.name} {side.relation:2} {side.value}{' or missing' if side.or_missing else ''}"
            lines.append(f"{step * (entry.depth - 1)}{branch} {condition}\n")
        if not entry.question:
            lines.append(f"{step * entry.depth}{branch} {_ending(outline, entry.node, show_weights)}\n")
    return "".join(lines)


def _ending(outline: Outline, node: int, show_weights: bool) -> str:
    if outline.tree.children_right[node] >= 0:
        return f"... {outline.branch_size(node)}"
    values = " ".join(f"[{', '.join(map(outline.number, row))}]" for row in outline.values(node, weighted=True))
    if not outline.classes:
        return f"value: {values}"
    return (f"weights: {values} " if show_weights else "") + f"class: {outline.predicted_class(node)}"
