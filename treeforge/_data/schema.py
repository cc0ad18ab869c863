"""How each column becomes numbers: decided at fit, remembered by the model, and done again at predict."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.arrays import warn_if_merged
from treeforge._data.column import Column
from treeforge._data.distinct import object_array
from treeforge._data.kinds import IN_WORDS, READABLE_AS, Kind, classify, find_unparsed, parse_as, to_numbers
from treeforge._data.levels import (
    Spellings,
    declared_levels,
    find_levels,
    index_levels,
    match_levels,
    match_parsed,
    match_text,
)
from treeforge._data.text import without_blanks
from treeforge._exceptions import quote, warn_about_data

UNSEEN = -1  # the number of a level that the fit never saw, where that is told from a missing value

_ENOUGH_TO_EXPECT_A_LEVEL = 20  # cells; fewer may well all be new
_SPELLINGS: dict[Kind, str] = {
    "number": "-1234.5",
    "date": "2025-06-01",
    "datetime": "2025-06-01T14:30:00",
    "instant": "2025-06-01T14:30:00+02:00",
    "time": "14:30:00",
    "duration": "P1DT2H30M",
}


@dataclass(frozen=True, eq=False)
class Feature:
    """How a column becomes numbers.

    With levels, a value becomes its position among them. Without, dates and times become seconds (since 1970 or
    since midnight), and an "empty" column, which had no values at fit, is all missing whatever it holds.
    """

    kind: Kind
    levels: NDArray[Any] | None = None
    ordered: bool = False  # the levels are split at a threshold, not into two sets
    marks_unseen: bool = False  # any other value is `UNSEEN`, not missing

    @property
    def is_categorical(self) -> bool:
        """Whether it is split into two sets of levels."""
        return self.levels is not None and not self.ordered

    @cached_property
    def index(self) -> dict[Any, int]:
        return {} if self.levels is None else index_levels(self.levels)

    @cached_property
    def has_blank_level(self) -> bool:
        return self.kind == "text" and not all(map(str.strip, self.index))

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings([] if self.levels is None else self.levels.tolist())


NUMBER = Feature("number")
BOOLEAN = Feature("number")  # read as any number is; a schema only notes its position, in `booleans`


@dataclass(frozen=True, eq=False)
class Schema:
    n_features: int
    columns: tuple[str, ...] | None = None  # a data frame's labels, as text
    has_names: bool = False  # whether every label was text to begin with
    encoded: dict[int, Feature] = field(default_factory=dict)  # the features that are not plain numbers
    booleans: frozenset[int] = frozenset()  # the plain numbers that were True and False at fit, to show them so

    @cached_property
    def names(self) -> NDArray[np.object_] | None:
        """`feature_names_in_`."""
        return object_array(list(self.columns)) if self.columns and self.has_names else None

    def name_features(self) -> list[str]:
        """The names, or else x0, x1 and so on."""
        return [f"x{index}" for index in range(self.n_features)] if self.names is None else self.names.tolist()

    def describe(self, position: int) -> str:
        """A feature as a message names it."""
        return f"feature {int(position) if self.columns is None else self.columns[position]!r}"

    @cached_property
    def levels(self) -> tuple[NDArray[Any] | None, ...] | None:
        """The levels of each categorical feature and None for each other, or just None if none is categorical."""
        found = {at: feature.levels for at, feature in self.encoded.items() if feature.is_categorical}
        return tuple(map(found.get, range(self.n_features))) if found else None

    @cached_property
    def positions(self) -> tuple[int, ...]:
        return tuple(range(self.n_features))

    @cached_property
    def text_indexes(self) -> tuple[dict[Any, int] | None, ...]:
        """For each feature None if it is plain numbers, or else the numbers of those of its levels that are text."""
        found = {at: feature.index if feature.kind == "text" else {} for at, feature in self.encoded.items()}
        return tuple(map(found.get, range(self.n_features)))

    @cached_property
    def n_levels(self) -> NDArray[np.int32] | None:
        """The lengths of `levels`, with zero for None."""
        if self.levels is None:
            return None
        return np.array([0 if levels is None else len(levels) for levels in self.levels], np.int32)

    def marking_unseen(self) -> "Schema":
        encoded = {at: replace(feature, marks_unseen=feature.is_categorical) for at, feature in self.encoded.items()}
        return replace(self, encoded=encoded)


def learn_feature(
    column: Column, categorical: bool, weights: NDArray[np.float64] | None
) -> tuple[Feature, NDArray[Any]]:
    """How this training column is to be read, and its numbers. `categorical` is the user's wish."""
    kind, column = classify(column)
    if kind == "empty":
        return Feature(kind), _all_missing(column)
    if column.declared in ("ordered", "conflicting") and not categorical:
        levels = declared_levels(column)
        feature = Feature(kind, levels, ordered=True)
        return feature, match_levels(column, levels, feature.index)
    if categorical or column.declared == "categories" or kind in ("text", "bytes"):
        levels, numbers = find_levels(column, weights)
        return Feature(kind, levels) if len(levels) else Feature("empty"), numbers
    numbers = to_numbers(column)
    warn_if_merged(column.values, column.name)
    if kind != "number":
        return Feature(kind), numbers
    return BOOLEAN if column.values.dtype == bool else NUMBER, numbers


def apply_feature(column: Column, feature: Feature) -> NDArray[Any]:
    """The numbers of a column at predict. The feature's kind decides, and cells of other kinds are converted to it."""
    if feature.kind == "empty":
        return _all_missing(column)
    column = column.without_unused()
    if not feature.has_blank_level:
        column = without_blanks(column)
    parts = _split_by_type(column)
    numbers = _convert(next(parts), feature)
    for part in parts:
        numbers = np.fmax(numbers, _convert(part, feature))  # a row is missing in all parts but one
    if feature.marks_unseen:
        return np.where(np.isnan(numbers) & column.present(), UNSEEN, numbers)
    if feature.levels is not None and len(column) >= _ENOUGH_TO_EXPECT_A_LEVEL and np.isnan(numbers).all():
        present = column.present()
        if np.count_nonzero(present) >= _ENOUGH_TO_EXPECT_A_LEVEL:
            warn_about_data(
                f"{column.name} has no value that was seen at fit, so all of it counts as missing. It holds "
                f"{quote(column.cell(int(present.argmax())))}, where the levels are like {quote(feature.levels[0])}."
            )
    return numbers


def continue_feature(
    column: Column, feature: Feature, categorical: bool, weights: NDArray[np.float64] | None
) -> NDArray[Any]:
    """The numbers of a column in a warm start. It may lack levels of the earlier trees, but cannot add any."""
    numbers = apply_feature(column, feature)
    if feature.levels is not None or feature.kind == "empty":
        is_new = ~(numbers >= 0) & without_blanks(column).present() & (weights is None or weights > 0)
        if is_new.any():
            raise ValueError(f"{column.name} holds {quote(column.cell(int(is_new.argmax())))}, which is new.")
    if feature.kind == "empty" or (column.declared == "values" and not categorical):
        return numbers
    ordered = column.declared in ("ordered", "conflicting") and not categorical
    if feature.levels is None or feature.ordered != ordered:
        raise ValueError(f"{column.name} is now declared as {'ordered ' * ordered}categories.")
    if ordered:
        places = apply_feature(replace(column, codes=np.unique(np.asarray(column.codes))), feature)
        if (np.diff(places[~np.isnan(places)]) < 0).any():
            raise ValueError(f"{column.name} has its levels in another order.")
    return numbers


def _split_by_type(column: Column) -> Iterator[Column]:
    """Records may have 3.5 in one row and "3.5" in the next."""
    types = list(map(type, column.values)) if column.values.dtype == object else []
    if len(set(types)) < 2:
        yield column
        return
    for sort in dict.fromkeys(types):
        yield column.keep(np.array([each is sort for each in types]))


def _convert(column: Column, feature: Feature) -> NDArray[Any]:
    kind, column = classify(column)
    if kind == "text" == feature.kind:
        return match_text(column, feature.index, feature.spellings)
    if kind == "text" and (parsed := parse_as(column, feature.kind, exact=feature.levels is not None)):
        kind, column = parsed
    if (feature.kind, kind) == ("date", "datetime"):
        # Thresholds lie between midnights, so an afternoon would otherwise count as the next day.
        column = replace(column, values=column.values.astype("M8[D]"))
    if kind in READABLE_AS.get(feature.kind, (feature.kind,)):
        return to_numbers(column) if feature.levels is None else match_levels(column, feature.levels, feature.index)
    if not (present := column.present()).any():  # its library had to guess the type
        return _all_missing(column)
    if feature.kind == "text" and (numbers := match_parsed(column, kind, feature.spellings)) is not None:
        return numbers
    cell = find_unparsed(column, feature.kind) if kind == "text" else column.cell(int(present.argmax()))
    hint = _SPELLINGS.get(feature.kind) if kind == "text" else None
    raise ValueError(
        f"{column.name} held {IN_WORDS[feature.kind]} at fit, but now holds {IN_WORDS[kind]} such as {quote(cell)}."
        + (f" Text is read only if it is written like {hint}, or is blank." if hint else "")
    )


def _all_missing(column: Column) -> NDArray[np.float32]:
    return np.full(len(column), np.nan, np.float32)
