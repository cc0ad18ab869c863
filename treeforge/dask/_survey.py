"""The first pass over the partitions: how long each is, and one schema and one list of classes for all."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from treeforge._data.schema import Schema
from treeforge._data.tables import read_training_table, select_categorical
from treeforge._data.targets import check_total, read_some_weights
from treeforge._data.union import find_disputed_text, settle_text, unite_schemas
from treeforge._kernels.table.layout import Dense
from treeforge._model.task import MismatchError, Task
from treeforge._training.cluster import released_on_exit
from treeforge._training.settings import Arguments
from treeforge.dask._partitions import Partitions

SUBJECT = "The partitions"


@dataclass(frozen=True, slots=True)
class Layout:
    """What it takes to read any partition as the whole table would be read."""

    schema: Schema
    task: Task
    dtype: np.dtype[Any]  # holds every feature's numbers
    is_weighted: bool


@dataclass(frozen=True, slots=True)
class Findings:
    """Of one partition that has rows."""

    n_rows: int  # of positive weight
    weight: float
    layout: Layout
    blanks: set[int]  # the features that pass for numbers, but hold only missing values
    text_cells: dict[int, int]  # for each column of plain text, its cells with a value


def survey(client: Any, partitions: Partitions, arguments: Arguments) -> tuple[Layout, list[int]]:
    """The layout, and the length of each partition. Rows of weight zero do not count, and enter no sample."""

    def inspect_all(categorical: Any) -> list[Findings | None]:
        tasks = {index: partial(_inspect, index=index) for index in range(len(partitions))}
        with released_on_exit() as futures:
            futures += partitions.map(client, "survey", tasks, (arguments.task, categorical))
            return list(client.gather(futures))

    findings = inspect_all(arguments.tree.categorical_features)
    found = [each for each in findings if each]
    if not found:
        raise ValueError("X has no rows.")
    check_total(np.array([each.weight for each in found]), "sample_weight")
    layouts, text_cells = [each.layout for each in found], [each.text_cells for each in found]
    dtype = np.result_type(*{each.dtype for each in layouts})
    if disputed := find_disputed_text([each.schema for each in layouts], text_cells):
        # Only all of its values can tell what such a column is, so they are collected as levels.
        first = layouts[0].schema
        listed = select_categorical(arguments.tree.categorical_features, first.n_features, first.columns)
        found = [each for each in inspect_all(sorted(listed | disputed)) if each]
        layouts = [each.layout for each in found]
    schema, _ = unite_schemas([each.schema for each in layouts], [each.blanks for each in found], SUBJECT)
    try:
        task = layouts[0].task.unite([each.task for each in layouts])
    except MismatchError as error:
        raise ValueError(f"{SUBJECT} differ in the {error}.") from None
    layout = Layout(settle_text(schema, text_cells), task, dtype, layouts[0].is_weighted)
    return layout, [each.n_rows if each else 0 for each in findings]


@contextmanager
def errors_in(place: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"This happened in {place}.")
        raise


def _inspect(X: Any, y: Any, sample_weight: Any, wanted: tuple[Task, Any], *, index: int) -> Findings | None:
    n_rows, (task, categorical) = X.shape[0], wanted
    text_cells: dict[int, int] = {}
    if not n_rows and not any(len(part) for part in (y, sample_weight) if part is not None):
        return None
    with errors_in(f"partition {index}, where the rows count from 0"):
        task, _ = task.read_targets(y, n_rows)
        weights = read_some_weights(sample_weight, n_rows)
        table, schema = read_training_table(X, categorical, weights, text_cells=text_cells)
    if not isinstance(table, Dense):
        raise TypeError("treeforge.dask.fit takes no sparse partitions. Make them dense with X.map_blocks.")
    is_blank = np.concatenate([np.isnan(np.fmax.reduce(block)) for block in table.blocks])
    layout = Layout(schema, task, np.result_type(*{block.dtype for block in table.blocks}), weights is not None)
    blanks = set(np.flatnonzero(is_blank).tolist()).difference(schema.encoded)
    if weights is None:
        return Findings(n_rows, n_rows, layout, blanks, text_cells)
    with np.errstate(over="ignore"):
        return Findings(int(np.count_nonzero(weights)), weights.sum(), layout, blanks, text_cells)
