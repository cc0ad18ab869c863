"""Filling missing values with a forest for each column, in rounds. docs/imputing.md has the method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from treeforge._data.decoding import TIME_TYPES, get_kind, get_levels
from treeforge._data.schema import Feature, Schema
from treeforge._exceptions import warn_about_data
from treeforge._kernels.table.layout import Dense
from treeforge._model.fitted import Fitted
from treeforge._model.task import Floats
from treeforge._parallel import cut_rows
from treeforge._training.backends import build_forest
from treeforge._training.builder import TrainingSet
from treeforge._training.settings import Arguments

Forests: TypeAlias = dict[int, Fitted]  # by the feature that each predicts, in the order of their use
Rows: TypeAlias = NDArray[np.intp]

VOTES_AT_ONCE = 2**22
DAY = 86_400


@dataclass(frozen=True, eq=False)
class Imputation:
    """All that an imputer has learnt. Its functions take the table as numbers, of shape (features, rows)."""

    schema: Schema
    typical: Floats  # of each feature, for those without a forest; NaN if it had no value
    steps: Floats  # of each feature: all its values were multiples of this, and so are its fills; or zero
    rounds: tuple[Forests, ...]  # a later one lists only the forests that it replaces

    def fill(self, columns: Floats, n_jobs: int | None) -> dict[int, Floats]:
        """The filled column of each feature that has missing values, and had a value at fit."""
        filling, forests = _Filling(columns, n_jobs), Forests()
        for replaced in self.rounds:
            forests.update(replaced)
            filling.run_round([at for at in forests if len(filling.missing[at])], lambda at, _: forests[at])
        return filling.finish(self)


def learn_imputation(
    columns: Floats, schema: Schema, plans: tuple[Arguments, Arguments], n_rounds: int, skip_complete: bool
) -> tuple[Imputation, dict[int, Floats]]:
    """Return also what `fill` gives for these columns. `plans` are those of a regressor and of a classifier."""
    filling, features = _Filling(columns, plans[0].n_jobs), range(schema.n_features)
    typical, steps = np.array([_summarize(columns[at], schema, at) for at in features]).T
    if empty := np.flatnonzero(np.isnan(typical)).tolist():
        others = f", nor for {len(empty) - 1:,} more" * (len(empty) > 1)
        warn_about_data(f"X has no value to learn from for {schema.describe(empty[0])}{others}. It stays missing.")

    def grow(at: int, source: Floats) -> Fitted:
        rows, plan = np.flatnonzero(np.isfinite(columns[at])), plans[get_levels(schema, at) is not None]
        rounds[-1][at] = _grow_forest(
            plan, _take_others(source, at, rows), _describe_others(schema, at), columns[at, rows]
        )
        return rounds[-1][at]

    n_missing, rounds = list(map(len, filling.missing)), list[Forests]()
    order = sorted(set(features).difference(empty) if len(features) > 1 else (), key=lambda at: (n_missing[at], at))
    for index in range(n_rounds):
        rounds.append({})
        filling.run_round([at for at in order if n_missing[at] or not (index or skip_complete)], grow)
    imputation = Imputation(schema, typical, steps, tuple(rounds))
    return imputation, filling.finish(imputation)


class _Filling:
    """A table on its way to being filled. Fitting and filling new rows take the same steps through it."""

    def __init__(self, columns: Floats, n_jobs: int | None) -> None:
        self.missing = [np.flatnonzero(np.isnan(column)) for column in columns]
        self._source, self._filled, self._n_jobs = columns, columns.copy(), n_jobs

    def run_round(self, order: list[int], find_forest: Callable[[int, Floats], Fitted]) -> None:
        """The first round reads the table as it was given, and a later one all that has been filled so far."""
        for at in order:
            forest, missing = find_forest(at, self._source), self.missing[at]
            for run in cut_rows(len(missing), VOTES_AT_ONCE // forest.task.n_slots):
                votes = forest.predictor(self._n_jobs).predict(
                    _take_others(self._source, at, missing[run]), self._n_jobs
                )
                decided, classes = forest.task.decide(votes)[:, 0], forest.task.classes
                self._filled[at, missing[run]] = classes[0][decided] if classes else decided
        self._source = self._filled

    def finish(self, imputation: Imputation) -> dict[int, Floats]:
        filled = {}
        for at, (rows, typical, step) in enumerate(
            zip(self.missing, imputation.typical, imputation.steps, strict=True)
        ):
            if len(rows) and not np.isnan(typical):
                column = np.where(np.isnan(self._filled[at]), typical, self._filled[at])
                filled[at] = np.round(column / step) * step + 0.0 if step else column  # adding zero removes -0.0
        return filled


def _summarize(column: Floats, schema: Schema, at: int) -> tuple[float, float]:
    """The commonest level or the median, and the step."""
    values = column[np.isfinite(column)]
    if not len(values):
        return np.nan, 0
    if get_levels(schema, at) is not None:
        return float(np.bincount(values.astype(np.intp)).argmax()), 0
    steps = (DAY, 1) if get_kind(schema, at) in TIME_TYPES else (1,)
    return np.quantile(values, 0.5, method="lower"), next((step for step in steps if not (values % step).any()), 0)


def _take_others(columns: Floats, at: int, rows: Rows) -> Dense:
    block = np.delete(columns[:, rows], at, axis=0).T
    return Dense((block,), (len(rows), len(columns) - 1))


def _describe_others(schema: Schema, at: int) -> Schema:
    """A forest sees only numbers, so it need only know how many levels each category has."""
    others = [levels for position, levels in enumerate(schema.levels or ()) if position != at]
    encoded = {at: Feature("number", np.arange(len(levels))) for at, levels in enumerate(others) if levels is not None}
    return Schema(schema.n_features - 1, encoded=encoded)


def _grow_forest(plan: Arguments, table: Dense, schema: Schema, y: Floats) -> Fitted:
    task, targets = plan.task.read_targets(y, len(y))
    data, seeds = TrainingSet(table, schema, task, targets, plan.plan_sampler(len(y), None)), plan.draw_seeds()
    return Fitted(task, schema, tuple(build_forest(plan, data, seeds)), seeds, plan.tree)
