"""The way in for X: at fit, where it sets the schema, and at predict, where it has to match it."""

from collections.abc import Callable, Collection, Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data import sparse
from treeforge._data.arrays import KERNEL_DTYPES, as_block, may_merge, warn_if_merged
from treeforge._data.column import Column
from treeforge._data.few_rows import read_few_rows
from treeforge._data.frames import Frame, Indices, RecordsFrame, as_frame
from treeforge._data.kinds import IN_WORDS
from treeforge._data.schema import BOOLEAN, NUMBER, Feature, Schema, apply_feature, continue_feature, learn_feature
from treeforge._data.text import infer_text, is_text, warn_if_not_categories
from treeforge._exceptions import SparseCategoriesError
from treeforge._kernels.table.layout import MAX_FEATURES, MAX_ROWS, Dense, Table


def count_rows(X: Any) -> int:
    """The length of X, for checking the weights that `read_training_table` takes."""
    if isinstance(X, list | tuple) and X and isinstance(X[0], list | tuple | dict):
        return len(X)
    shape = getattr(X, "shape", None)
    if not (isinstance(shape, tuple) and all(isinstance(size, int) for size in shape)):
        shape = as_frame(X, "X").shape
    check_shape(shape)
    return int(shape[0])


def read_training_table(
    X: Any,
    categorical_features: Any = None,
    weights: NDArray[np.float64] | None = None,
    *,
    earlier: Schema | None = None,
    text_cells: dict[int, int] | None = None,
) -> tuple[Table, Schema]:
    """X for growing trees, and its schema. A value seen only in rows of weight zero is not a level.

    For a warm start, X is read with the kinds and levels of the `earlier` schema, if it has the same columns.
    A part of a larger table is not warned of. Instead, `text_cells` is filled in for `settle_text`.
    """
    if sparse.is_sparse(X):
        check_shape(X.shape)
        if select_categorical(categorical_features, X.shape[1], None):
            raise SparseCategoriesError("categorical_features cannot be used with a sparse X. Pass a dense one.")
        return sparse.read_by_column(X), Schema(int(X.shape[1]))

    frame = as_frame(X, "X")
    check_shape(frame.shape)
    n_features = frame.shape[1]
    categorical = select_categorical(categorical_features, n_features, frame.columns)
    encoded: dict[int, Feature] = {}
    booleans: set[int] = set()

    labels = {frame.columns, earlier and earlier.columns} - {None}
    if earlier and (earlier.n_features != n_features or len(labels) > 1):
        earlier = None

    def note_text(position: int, feature: Feature, n_cells: int) -> None:
        if text_cells is not None:
            text_cells[position] = n_cells
        elif feature.levels is not None:
            warn_if_not_categories(frame.describe(position), feature.levels, n_cells)

    def learn(position: int, column: Column) -> NDArray[Any]:
        is_listed = position in categorical
        if earlier:
            feature = earlier.encoded.get(position, NUMBER)
            try:
                numbers = continue_feature(column, feature, is_listed, weights)
            except ValueError as error:
                raise ValueError(
                    "warm_start cannot add trees: this data differs from the earlier fit's in the type or levels of "
                    f"{earlier.describe(position)}. {error}"
                ) from None
        elif frame.columns is None and not is_listed:
            feature, numbers = learn_feature(column, False, weights)
            if feature.levels is not None:  # in an array, text is as likely to be levels as numbers that nobody parsed
                raise ValueError(
                    f"{column.name} holds {IN_WORDS[feature.kind]}. Convert it to numbers, list it in "
                    "categorical_features, or pass a data frame."
                )
        else:
            feature, numbers = learn_feature(infer_text(column, is_listed), is_listed, weights)
            if column.declared == "values" and not is_listed and (feature.kind == "text" or is_text(column)):
                note_text(position, feature, int(np.count_nonzero(~np.isnan(numbers))))
        if feature is BOOLEAN:
            booleans.add(position)
        elif feature is not NUMBER:
            encoded[position] = feature
        return numbers

    positions = np.arange(n_features)
    blocks = _numeric_blocks(frame, positions, categorical.union(earlier.encoded if earlier else ()))
    for first, block in blocks.items():
        if block.dtype == bool:
            booleans.update(range(first, first + block.shape[1]))
        elif may_merge(block):
            for position, values in enumerate(block.T, first):
                warn_if_merged(values, frame.describe(position))
    table = _complete(blocks, frame, positions, learn)
    return table, Schema(n_features, frame.columns, frame.has_names, encoded, frozenset(booleans))


def read_table(X: Any, schema: Schema) -> Table:
    """X for walking trees, with the features in the order and encoding that they had at fit."""
    if type(X) is np.ndarray and not schema.encoded and X.dtype in KERNEL_DTYPES and X.flags.aligned:
        shape = X.shape
        if len(shape) == 2 and shape[1] == schema.n_features and 0 < shape[0] <= MAX_ROWS:
            return Dense((X,), shape)

    if table := read_few_rows(X, schema):
        return table

    if sparse.is_sparse(X):
        check_shape(X.shape)
        check_width(X.shape[1], schema)
        if any(feature.kind != "empty" for feature in schema.encoded.values()):
            raise SparseCategoriesError("X cannot be sparse for a model fitted on categories or times.")
        return sparse.read_by_row(X)

    frame = as_frame(X, "X")
    if frame.shape != (1, 0) or schema.columns is None:  # an empty dict is better told which keys it lacks
        check_shape(frame.shape)
    positions = locate_features(frame, schema)
    blocks = _numeric_blocks(frame, positions, schema.encoded)
    return _complete(blocks, frame, positions, lambda at, column: apply_feature(column, schema.encoded.get(at, NUMBER)))


def check_shape(shape: tuple[int, ...]) -> None:
    """Refuse an X that is not a table, is empty or is too large. Call this before anything is copied."""
    if shape == (0,):
        raise ValueError("X is empty, and needs at least one row.")
    if len(shape) != 2:
        hint = " Reshape your data: X.reshape(-1, 1) is one feature, X.reshape(1, -1) one row." * (len(shape) == 1)
        raise ValueError(f"X must have two dimensions, rows and features, but its shape is {shape}.{hint}")
    for size, limit, unit in zip(shape, (MAX_ROWS, MAX_FEATURES), ("sample(s)", "feature(s)"), strict=True):
        if size == 0:
            raise ValueError(f"X has 0 {unit} (shape={shape}) while a minimum of 1 is required.")
        if size > limit:
            raise ValueError(f"X has {size:,} {unit}, and the limit is {limit:,}.")


def _numeric_blocks(frame: Frame, positions: Indices, encoded: Collection[int]) -> dict[int, NDArray[Any]]:
    plain = np.ones(len(positions), bool)
    plain[list(encoded)] = False
    return dict(frame.numeric_blocks(plain.nonzero()[0], positions[plain]))


def _complete(
    blocks: dict[int, NDArray[Any]], frame: Frame, positions: Indices, encode: Callable[[int, Column], NDArray[Any]]
) -> Dense:
    """The table of these blocks, each under its first feature, and of every other feature encoded on its own."""
    in_order = []
    feature = 0
    while feature < len(positions):
        if feature in blocks:
            in_order.append(as_block(blocks[feature]))
        else:
            in_order.append(encode(feature, frame.column(int(positions[feature])))[:, None])
        feature += in_order[-1].shape[1]
    return Dense(tuple(in_order), (frame.shape[0], len(positions)))


_ACCEPTED = 'categorical_features must be None, "from_dtype", or a list of booleans, of positions or of names'


def select_categorical(wanted: Any, n_features: int, columns: tuple[str, ...] | None) -> set[int]:
    """The positions that `categorical_features` names."""
    if wanted is None or (isinstance(wanted, str) and wanted == "from_dtype"):
        return set()
    if isinstance(wanted, str | bytes) or not np.iterable(wanted):
        raise ValueError(f"{_ACCEPTED}, not {wanted!r}.")
    items = list(wanted)
    if not items:
        return set()
    if all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != n_features:
            raise ValueError(f"categorical_features is a mask of length {len(items)}, but X has {n_features} features.")
        return {position for position, item in enumerate(items) if item}
    if all(isinstance(item, Integral) and not isinstance(item, bool) for item in items):
        if outside := [int(item) for item in items if not 0 <= item < n_features]:
            raise ValueError(f"categorical_features has the positions {outside}, outside 0 to {n_features - 1}.")
        return set(map(int, items))
    if not all(isinstance(item, str) for item in items):
        raise ValueError(f"{_ACCEPTED}, not {wanted!r}.")
    if columns is None:
        raise ValueError("categorical_features has names, but X has no column names. Give positions or a mask.")
    position_of = _positions_by_label(columns)
    if unknown := [item for item in items if item not in position_of]:
        raise ValueError(f"categorical_features names {_listed(unknown)}, but the columns of X are {_listed(columns)}.")
    return {position_of[item] for item in items}


def locate_features(frame: Frame, schema: Schema) -> Indices:
    """The position in the frame of each of the schema's features."""
    if isinstance(frame, RecordsFrame) and schema.columns is None:
        raise ValueError("X is records, but the model was fitted without column names. Pass rows of values in order.")
    if frame.columns is not None and schema.columns is not None and frame.columns != schema.columns:
        position_of = _positions_by_label(frame.columns)
        missing = [label for label in schema.columns if label not in position_of]
        if not missing:
            return np.array([position_of[label] for label in schema.columns])
        if isinstance(frame, RecordsFrame) or not (_is_unlabelled(frame) or _is_unlabelled(schema)):
            others = sorted(position_of.keys() - schema.columns)
            instead = f" Its other columns are {_listed(others)}." if others else ""
            raise ValueError(f"X lacks columns that the model was fitted on: {_listed(missing)}.{instead}")
    check_width(frame.shape[1], schema)
    return np.arange(schema.n_features)


def order_by_feature(name: str, values: Mapping[Any, Any], schema: Schema, default: Any) -> list[Any]:
    """A value for each feature, from the argument `name`, which gives some of them by column name."""
    if schema.columns is None:
        raise ValueError(f"{name} is a dict, but X has no column names. Give a list with an entry for each feature.")
    by_label = {str(label): value for label, value in values.items()}
    if unknown := sorted(by_label.keys() - schema.columns):
        raise ValueError(f"{name} names {_listed(unknown)}, but the columns of X are {_listed(schema.columns)}.")
    return [by_label.get(label, default) for label in schema.columns]


def check_width(n_features: int, schema: Schema) -> None:
    if n_features != schema.n_features:
        raise ValueError(
            f"X has {n_features} features, but treeforge is expecting {schema.n_features} features as input."
        )


def _is_unlabelled(table: Frame | Schema) -> bool:
    """Whether the labels are only the 0, 1, 2... that pandas gives to an array's columns."""
    return not table.has_names and all(label == str(position) for position, label in enumerate(table.columns or ()))


def _positions_by_label(columns: tuple[str, ...]) -> dict[str, int]:
    return dict(zip(columns, range(len(columns)), strict=True))


def _listed(labels: list[str] | tuple[str, ...], most: int = 20) -> str:
    shown = ", ".join(repr(str(label)) for label in labels[:most])
    return f"{shown} and {len(labels) - most} more" if len(labels) > most else shown
