"""One fit, from the user's data to the fitted state. Nothing here touches an estimator."""

import warnings
from dataclasses import replace
from typing import Any

from treeforge._data.frames import warn_if_misaligned
from treeforge._data.groups import read_groups
from treeforge._data.schema import Schema
from treeforge._data.tables import count_rows, read_training_table
from treeforge._data.targets import read_weights
from treeforge._data.union import schema_difference
from treeforge._model.fitted import Bags, Fitted
from treeforge._model.task import MismatchError
from treeforge._training.backends import build_forest
from treeforge._training.builder import TrainingSet, TreeBuilder, plan_trees
from treeforge._training.fingerprint import fingerprint
from treeforge._training.out_of_bag import score_out_of_bag
from treeforge._training.scoring import check_name
from treeforge._training.settings import Arguments


def fit_tree(arguments: Arguments, X: Any, y: Any, sample_weight: Any) -> Fitted:
    data, (seed,) = read_training_set(arguments, X, y, sample_weight), arguments.draw_seeds()
    tree = TreeBuilder(plan_trees(arguments, data, 1)).build(seed)
    return Fitted(data.task, data.schema, (tree,), (seed,), arguments.tree)


def fit_forest(
    arguments: Arguments, X: Any, y: Any, sample_weight: Any, earlier: Fitted | None = None, groups: Any = None
) -> Fitted:
    """Grow a forest or, for a warm start, the trees that the `earlier` one lacks."""
    n_trees, n_earlier = arguments.n_estimators, len(earlier.trees) if earlier else 0
    if n_trees < n_earlier:
        raise ValueError(
            f"With warm_start, n_estimators={n_trees} must be at least the {n_earlier} trees grown so far."
        )
    data = read_training_set(arguments, X, y, sample_weight, groups, earlier.schema if earlier else None)
    if arguments.oob_score:
        data.task.require("oob_score")
    if isinstance(arguments.oob_score, str):
        check_name(arguments.oob_score, data.task, data.targets, "oob_score")
    if earlier and n_trees == n_earlier:
        warnings.warn(f"warm_start grows no tree, since n_estimators is still {n_trees}.", stacklevel=3)
        if earlier.out_of_bag or not arguments.oob_score:
            return earlier
    if earlier:
        data = _continue_from(earlier, data)

    bags = Bags(data.sampler, fingerprint(data.table, data.targets))
    if earlier and n_trees == n_earlier:
        if earlier.bags != bags:
            raise ValueError("oob_score needs new trees, or the data and sampling that the earlier ones were grown on.")
        forest = grown = replace(earlier, task=data.task)
    else:
        seeds = arguments.draw_seeds(n_earlier)
        grown = Fitted(data.task, data.schema, tuple(build_forest(arguments, data, seeds)), seeds, arguments.tree, bags)
        forest = grown.with_trees_of([earlier, grown]) if earlier else grown
    if not arguments.oob_score:
        return forest
    if forest.bags is None:
        warnings.warn(
            f"oob_score_ covers only the {len(grown.trees)} new trees. The earlier ones were grown on other data or "
            "with other sampling, so it is not known which of these rows they have seen.",
            stacklevel=3,
        )
    return replace(forest, out_of_bag=score_out_of_bag(arguments, forest if forest.bags else grown, data))


def read_training_set(
    arguments: Arguments, X: Any, y: Any, sample_weight: Any, groups: Any = None, earlier: Schema | None = None
) -> TrainingSet:
    n_rows = count_rows(X)
    warn_if_misaligned(X, y=y, sample_weight=sample_weight, groups=groups)
    weights = read_weights(sample_weight, n_rows)  # a copy, which the model may keep
    task, targets = arguments.task.read_targets(y, n_rows)
    weights = task.weigh_rows(targets, weights)
    sampler = arguments.plan_sampler(n_rows, weights, targets if task.classes else None, read_groups(groups, n_rows))
    table, schema = read_training_table(X, arguments.tree.categorical_features, weights, earlier=earlier)
    return TrainingSet(table, schema, task, targets, sampler)


def _continue_from(earlier: Fitted, data: TrainingSet) -> TrainingSet:
    """The data, numbered as the earlier trees need it."""
    try:
        if difference := schema_difference(earlier.schema, data.schema):
            raise MismatchError(difference)
        task, targets = data.task.conform(data.targets, earlier.task)
    except MismatchError as error:
        raise ValueError(
            f"warm_start cannot add trees: this data differs from the earlier fit's in the {error}."
        ) from None
    return replace(data, schema=earlier.schema, task=task, targets=targets)
