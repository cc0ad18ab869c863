"""One fit, from the user's data to the fitted state. Nothing here touches an estimator."""

import copy
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.schema import Schema
from treeforge._data.tables import count_rows, read_training_table
from treeforge._data.targets import read_labels, read_values
from treeforge._data.weights import apply_class_weight, read_weights
from treeforge._kernels.common.aligned import StaysAligned
from treeforge._kernels.grow.settings import Settings
from treeforge._kernels.table.layout import Labels, Table, Targets
from treeforge._kernels.tree.arrays import TreeArrays
from treeforge._model.pruning import prune
from treeforge._model.tree import Tree
from treeforge._parallel import count_threads, run_tasks
from treeforge._training.bags import Sampling
from treeforge._training.fingerprint import fingerprint
from treeforge._training.fitted import Bags, Classes, Fitted, OutOfBag, schema_difference
from treeforge._training.growing import grow_trees
from treeforge._training.leaf_targets import collect_targets
from treeforge._training.out_of_bag import score_out_of_bag
from treeforge._training.plan import (
    CLASSIFICATION_CRITERIA,
    TREE_ARGUMENTS,
    Arguments,
    balances_each_bag,
    count_weighted_rows,
    draw_seeds,
    plan_sampling,
    plan_settings,
)


@dataclass(frozen=True, slots=True)
class TrainingSet(StaysAligned):
    table: Table
    schema: Schema
    targets: Targets
    classes: Classes | None
    weights: NDArray[np.float64] | None  # class weights included


def fit_tree(arguments: Arguments, X: Any, y: Any, sample_weight: Any) -> Fitted:
    data = read_training_set(arguments, X, y, sample_weight)
    state = arguments["random_state"]
    # A number is the seed itself, so that a clone of a forest's member draws the features that the member drew.
    seeds = (int(state),) if isinstance(state, Integral) else draw_seeds(state, 0, 1)
    return grow(arguments, data, Sampling(data.table.shape[0], data.weights), seeds)


def fit_forest(arguments: Arguments, X: Any, y: Any, sample_weight: Any, earlier: Fitted | None = None) -> Fitted:
    """Grow a forest or, for a warm start, the trees that the `earlier` one lacks."""
    n_trees, n_earlier = arguments["n_estimators"], len(earlier.trees) if earlier else 0
    if n_trees < n_earlier:
        raise ValueError(
            f"With warm_start, n_estimators={n_trees} must be at least the {n_earlier} trees grown so far."
        )
    data = read_training_set(arguments, X, y, sample_weight)
    if arguments["oob_score"] and data.classes and len(data.classes) > 1 and max(map(len, data.classes)) > 2:
        raise ValueError("oob_score cannot go together with several outputs that have more than two classes.")
    if earlier and n_trees == n_earlier:
        warnings.warn(f"warm_start grows no tree, since n_estimators is still {n_trees}.", stacklevel=3)
        if earlier.out_of_bag or not arguments["oob_score"]:
            return earlier
    if earlier:
        data = _continue_from(earlier, data)

    # The copy keeps the bags true if the user goes on to change the weights.
    sampling = plan_sampling(arguments, data.table.shape[0], copy.copy(data.weights))
    bags = Bags(sampling, fingerprint(data.table, data.targets))
    if earlier and n_trees == n_earlier:
        if earlier.bags != bags:
            raise ValueError("oob_score needs new trees, or the data and sampling that the earlier ones were grown on.")
        return replace(earlier, out_of_bag=_out_of_bag(arguments, earlier, data))

    seeds = draw_seeds(arguments["random_state"], n_earlier, n_trees)
    grown = replace(grow(arguments, data, sampling, seeds), bags=bags)
    forest = grown.with_trees_of([earlier, grown]) if earlier else grown
    if not arguments["oob_score"]:
        return forest
    if forest.bags is None:
        warnings.warn(
            f"oob_score_ covers only the {len(seeds)} new trees. The earlier ones were grown on other data or with "
            "other sampling, so it is not known which of these rows they have seen.",
            stacklevel=3,
        )
    return replace(forest, out_of_bag=_out_of_bag(arguments, forest if forest.bags else grown, data))


def read_training_set(arguments: Arguments, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
    n_rows = count_rows(X)
    weights = read_weights(sample_weight, n_rows)
    targets: Targets
    if arguments["criterion"] in CLASSIFICATION_CRITERIA:
        targets, classes = read_labels(y, n_rows)
        weights = weigh_classes(arguments, targets, classes, weights)
    else:
        targets, classes = read_values(y, n_rows), []
        if arguments["criterion"] == "poisson":
            check_counts(targets, weights)
    table, schema = read_training_table(X, arguments["categorical_features"], weights)
    return TrainingSet(table, schema, targets, tuple(classes) or None, weights)


def weigh_classes(
    arguments: Arguments, labels: Labels, classes: list[NDArray[Any]], weights: NDArray[np.float64] | None
) -> NDArray[np.float64] | None:
    """Return the weights with `class_weight` applied, unless that is left to each bag."""
    if balances_each_bag(arguments):
        return weights
    rule = "balanced" if arguments["class_weight"] == "balanced_subsample" else arguments["class_weight"]
    return apply_class_weight(rule, labels, classes, weights)


def grow(arguments: Arguments, data: TrainingSet, sampling: Sampling, seeds: tuple[int, ...]) -> Fitted:
    """Grow and prune one tree for each seed."""
    schema, n_jobs = data.schema, arguments.get("n_jobs", 1)
    settings = plan_settings(arguments, schema, data.targets, count_weighted_rows(sampling.n_rows, sampling.weights))
    with show_progress(len(seeds), arguments.get("verbose", 0)) as on_tree:
        grown = grow_trees(data.table, data.targets, settings, sampling, seeds, n_jobs, on_tree)
    trees = finish_trees(arguments, data, settings, sampling, seeds, grown)
    tree_arguments = {name: copy.copy(arguments[name]) for name in TREE_ARGUMENTS}
    return Fitted(schema, data.classes, tuple(trees), seeds, tree_arguments)


def finish_trees(
    arguments: Arguments,
    data: TrainingSet,
    settings: Settings,
    sampling: Sampling,
    seeds: Sequence[int],
    grown: Sequence[TreeArrays],
) -> list[Tree]:
    """Prune the trees and give them their targets, as far as the arguments ask for it."""
    schema, n_jobs = data.schema, arguments.get("n_jobs", 1)
    n_classes = data.targets.n_classes if isinstance(data.targets, Labels) else None
    shared = (schema.n_features, n_classes, settings.criterion, schema.levels)
    trees = [Tree(arrays, *shared) for arrays in grown]

    def prune_tree(index: int) -> None:
        trees[index] = Tree(prune(trees[index], float(arguments["ccp_alpha"])), *shared)

    if arguments["ccp_alpha"] > 0:
        run_tasks(prune_tree, range(len(trees)), count_threads(n_jobs))
    if arguments.get("keep_targets") and not isinstance(data.targets, Labels):
        kept = collect_targets(trees, data.table, data.targets, sampling, seeds, count_threads(n_jobs))
        trees = [Tree(arrays, *shared) for arrays in kept]
    return trees


def _out_of_bag(arguments: Arguments, fitted: Fitted, data: TrainingSet) -> OutOfBag:
    metric = arguments["oob_score"] if callable(arguments["oob_score"]) else None
    hard_voting = arguments.get("voting") == "hard"
    return score_out_of_bag(fitted, data.table, data.targets, metric, hard_voting, arguments["n_jobs"])


def _continue_from(earlier: Fitted, data: TrainingSet) -> TrainingSet:
    """Return the data with its classes numbered as in the earlier trees. A later batch may lack some of them."""

    def refuse(difference: str) -> ValueError:
        return ValueError(f"warm_start cannot add trees: this data differs from the earlier fit's in the {difference}.")

    if difference := schema_difference(earlier.schema, data.schema):
        raise refuse(difference)
    targets = data.targets
    if (targets.codes if isinstance(targets, Labels) else targets).shape[1] != earlier.trees[0].n_outputs:
        raise refuse("number of outputs")
    if isinstance(targets, Labels) and earlier.classes and data.classes:
        codes = np.empty_like(targets.codes)
        for output, (known, found) in enumerate(zip(earlier.classes, data.classes, strict=True)):
            numbers = {label: number for number, label in enumerate(known.tolist())}
            if new := [label for label in found.tolist() if label not in numbers]:
                raise refuse(f"classes, of which {new[0]!r} is new")
            codes[:, output] = np.array([numbers[label] for label in found.tolist()])[targets.codes[:, output]]
        targets = Labels(codes, tuple(map(len, earlier.classes)))
    return replace(data, schema=earlier.schema, targets=targets, classes=earlier.classes)


def check_counts(values: NDArray[np.float64], weights: NDArray[np.float64] | None) -> None:
    if values.min() < 0:
        raise ValueError(f"criterion='poisson' needs y without negative values, but y holds {values.min()}.")
    if not (values if weights is None else values[weights > 0]).any():
        raise ValueError("criterion='poisson' needs a positive value in y, but y is zero in every row that has weight.")


@contextmanager
def show_progress(n_trees: int, verbose: int) -> Iterator[Callable[[], object] | None]:
    if not verbose:
        yield None
        return
    from tqdm.auto import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        monitor_interval = 0  # tqdm's watchdog thread would outlive the fit

    with Bar(total=n_trees, unit="tree", miniters=1) as bar:
        yield bar.update
