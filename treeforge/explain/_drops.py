"""By how much one tree's score falls with each shuffled feature, for each kind of score."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.explain.permutation import Recorder, Scorer
from treeforge._kernels.table.columns import Columns
from treeforge._model.task import Floats
from treeforge._model.tree import Tree
from treeforge._training.builder import TrainingSet
from treeforge._training.scoring import find_score

Rows: TypeAlias = NDArray[np.int32]
Measure: TypeAlias = Callable[[Tree, Rows], Floats]  # of a tree and its circle of rows; NaN if they have no score

ON_PROBABILITIES = ("neg_brier_score", "neg_log_loss")


def choose_measure(scoring: Any, data: TrainingSet) -> Measure:
    """A score that is a mean over the rows needs only those rows that change leaves."""
    columns, task = Columns(data.table), data.task
    if task.classes and scoring in ON_PROBABILITIES:
        return _measure_probabilities(columns, data, scoring == "neg_log_loss")
    is_default = scoring is None or (scoring == "accuracy" and len(task.classes) == 1)
    if is_default and (losses := task.measure_losses(data.targets, data.sampler.weights)):
        truth, predict, counts_errors = losses

        def measure(tree: Tree, rows: Rows) -> Floats:
            scorer = Scorer(columns, tree.routing, rows, truth[rows], predict(tree), counts_errors)
            return scorer.sum_losses() / (len(rows) * task.n_outputs)

        return measure
    return _measure_any_score(columns, data, scoring)


def _measure_probabilities(columns: Columns, data: TrainingSet, is_log_loss: bool) -> Measure:
    task = data.task
    first_slots = np.cumsum([0, *task.widths[:-1]])
    slots = data.targets + first_slots
    counted = slots[data.sampler.has_weight]
    prior = np.bincount(counted.ravel(), minlength=task.n_slots) / len(counted)

    def measure(tree: Tree, rows: Rows) -> Floats:
        own, places, features, leaves = Recorder(columns, tree.routing, rows).find_leaves()
        voter, slot, share = task.list_votes(tree)
        keys, outputs = voter.astype(np.int64) * task.n_slots + slot, first_slots.searchsorted(slot, "right") - 1
        squares, n_rows = np.zeros((task.n_outputs, tree.n_leaves)), tree.leaves.n_rows
        np.add.at(squares, (outputs, voter), share * share)

        def find_losses(leaves: Rows, truth: NDArray[np.intp], output: int) -> Floats:
            wanted = leaves.astype(np.int64) * task.n_slots + truth
            found = keys.searchsorted(wanted).clip(max=len(keys) - 1)
            right = np.where(keys[found] == wanted, share[found], 0)
            if is_log_loss:  # each leaf gets one more row, of all classes, since a share of zero costs infinitely much
                return np.asarray(-np.log((right * n_rows[leaves] + prior[truth]) / (n_rows[leaves] + 1)))
            losses: Floats = squares[output, leaves] - 2 * right + 1
            return losses / 2 if task.widths[output] == 2 else losses  # as scikit-learn scales it

        def look_up_losses(leaves: Rows, truth: NDArray[np.intp], output: int) -> Floats:
            """With few classes, it is less work to find the loss of each in each leaf, once."""
            first, width = first_slots[output], task.widths[output]
            if tree.n_leaves * width > len(leaves):
                return find_losses(leaves, truth, output)
            every_leaf, every_class = np.indices((tree.n_leaves, width), np.int32)
            losses = find_losses(every_leaf, first + every_class, output)
            found: Floats = losses.take(leaves * width + (truth - first))
            return found

        drops = np.zeros(data.schema.n_features)
        for output, truth in enumerate(slots[rows].T):
            added = look_up_losses(leaves, truth.take(places), output) - look_up_losses(own, truth, output).take(places)
            drops += np.bincount(features, added, len(drops))
        return drops / (len(rows) * task.n_outputs)

    return measure


def _measure_any_score(columns: Columns, data: TrainingSet, scoring: Any) -> Measure:
    score = find_score(scoring, data.task, data.targets, "scoring", 4)

    def measure(tree: Tree, rows: Rows) -> Floats:
        own, places, features, leaves = Recorder(columns, tree.routing, rows).find_leaves()
        targets, votes = data.targets[rows], data.task.tabulate_votes(tree)
        baseline = score(targets, votes[own])
        if np.isnan(baseline):
            return np.full(data.schema.n_features, np.nan)
        drops, ends = np.zeros(data.schema.n_features), np.bincount(features).cumsum()
        for feature, detours in enumerate(np.split(features.argsort(kind="stable"), ends[:-1])):
            if len(detours):
                shuffled = own.copy()
                shuffled[places[detours]] = leaves[detours]
                drops[feature] = baseline - score(targets, votes[shuffled])
        return drops

    return measure
