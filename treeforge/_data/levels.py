"""Columns of categories, as the numbers of their levels."""

import datetime as dt
import re
import unicodedata
from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.column import Column
from treeforge._data.distinct import LARGEST_EXACT_INTEGER, Codes, recode, sorted_distinct
from treeforge._data.kinds import Kind, exact_numbers
from treeforge._data.text import BOOLEANS, parse_number, parse_time
from treeforge._data.times import to_nanoseconds
from treeforge._exceptions import quote, warn_about_data

Meaning = tuple[str, Hashable]  # ("number", 102) for the texts "102", "0102" and "102.0"
_INTERVAL = re.compile(r"([(\[])([^,]+),([^,]+)([)\]])")


class Spellings:
    """Finds text levels from cells that are written otherwise, or that a CSV reader took for numbers or dates."""

    def __init__(self, levels: list[str]) -> None:
        self.levels = levels

    def resembling(self, text: str) -> list[int]:
        """The levels that differ from the text only in spaces and case, or else those that mean the same."""
        if found := self._by_folded.get(_fold(text)):
            return found
        meaning = _meaning_of(text)
        return (meaning and self.meaning(meaning)) or []

    def meaning(self, meaning: Meaning) -> list[int] | None:
        """The levels that mean this. None if no level is even of its sort, such as a number."""
        of_sort = self._by_meaning.get(meaning[0])
        return None if of_sort is None else of_sort.get(meaning[1], [])

    @property
    def has_intervals(self) -> bool:
        return any(map(_INTERVAL.fullmatch, self.levels))

    @cached_property
    def _by_folded(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for number, level in enumerate(self.levels):
            found.setdefault(_fold(level), []).append(number)
        return found

    @cached_property
    def _by_meaning(self) -> dict[str, dict[Hashable, list[int]]]:
        found: dict[str, dict[Hashable, list[int]]] = {}
        for number, meaning in enumerate(map(_meaning_of, self.levels)):
            if meaning:
                found.setdefault(meaning[0], {}).setdefault(meaning[1], []).append(number)
        return found


def find_levels(column: Column, weights: NDArray[np.float64] | None) -> tuple[NDArray[Any], NDArray[Any]]:
    """The sorted values that occur in rows of positive weight, and each row's level number."""
    levels, codes = replace(column, values=_plain(column.values)).distinct()
    if weights is not None:
        counted = np.bincount(codes + 1, weights, len(levels) + 1)[1:] > 0
        levels, codes = levels[counted], recode(codes, np.where(counted, np.cumsum(counted) - 1, -1))
    return levels, _level_numbers(np.arange(len(levels)), codes)


def declared_levels(column: Column) -> NDArray[Any]:
    """The levels of ordered categories in their order, whether they occur or not."""
    if column.declared == "conflicting":
        raise ValueError(f"{column.name} is ordered, but its chunks list different levels. Give them one dictionary.")
    values = _plain(column.values)
    distinct, codes = sorted_distinct(values)
    first = np.unique(codes, return_index=True)[1]
    return values[np.sort(first[len(first) - len(distinct) :])]


def index_levels(levels: NDArray[Any]) -> dict[Any, int]:
    """What `match_levels` looks values up in."""
    keys = _keys(levels)
    index = dict(zip(keys, range(len(keys)), strict=True))
    if levels.dtype == np.float64:  # 0.1 is the same level after a passage through float32
        index = {float(np.float32(key)): number for key, number in index.items() if _is_fraction(key)} | index
    return index


def match_levels(column: Column, levels: NDArray[Any], index: dict[Any, int]) -> NDArray[Any]:
    """Each row's level number, NaN where its value is missing or is no level."""
    values, codes = column.distinct() if column.codes is None else (column.values, column.codes)
    keys = _keys(_plain(values))
    if levels.dtype == np.float32:
        keys = [float(np.float32(key)) if _is_fraction(key) else key for key in keys]
    return _level_numbers(np.array([index.get(key, np.nan) for key in keys]), codes, len(levels))


def match_text(column: Column, index: dict[Any, int], spellings: Spellings) -> NDArray[Any]:
    """`match_levels` for text, which warns of cells that are nearly a level."""
    assert column.codes is not None
    texts, levels = column.values.tolist(), spellings.levels
    numbers = np.array([index.get(text, np.nan) for text in texts])
    matched, unmatched = {}, {}
    for at in np.flatnonzero(np.isnan(numbers)).tolist():
        text = texts[at]
        if not (found := spellings.resembling(text)):
            continue
        if len(found) == 1 and _fold(text) == _fold(levels[found[0]]):
            numbers[at], matched[text] = found[0], found
        elif len(found) == 1 and _INTERVAL.fullmatch(text.strip()):  # pandas gives the ends now as 18, now as 18.0
            numbers[at] = found[0]
        else:
            unmatched[text] = found
    for cells, outcome in (
        (matched, "which is not a level. It is read as {}, which differs only in spaces, letter case or encoding"),
        (unmatched, "which resembles {} but is not a level. It counts as missing"),
    ):
        if cells:
            text = min(cells)
            others = f", and there are {len(cells) - 1:,} more such values" * (len(cells) > 1)
            warn_about_data(f"{column.name} has {quote(text)}, {outcome.format(_either(levels, cells[text]))}{others}.")
    return _level_numbers(numbers, column.codes, len(levels))


def match_parsed(column: Column, kind: Kind, spellings: Spellings) -> NDArray[Any] | None:
    """The text levels that a column of numbers or times was parsed from. None if no level is of that sort."""
    values, codes = column.distinct()
    sort: str = "boolean" if values.dtype == bool else "datetime" if kind in ("date", "instant") else kind
    numbers = []
    for cell in _python_values(values, kind):
        if (found := spellings.meaning((sort, cell))) is None:
            return None
        if len(found) > 1 or (isinstance(cell, float) and abs(cell) >= LARGEST_EXACT_INTEGER):
            doubt = f"could be {_either(spellings.levels, found)}" if len(found) > 1 else "may have lost digits"
            raise ValueError(
                f"{column.name} held text at fit, but now holds {quote(cell)}, which {doubt}. Read the column as text."
            )
        numbers.append(found[0] if found else np.nan)
    return _level_numbers(np.array(numbers), codes, len(spellings.levels))


def _python_values(values: NDArray[Any], kind: Kind) -> list[Any]:
    """In the form that `_meaning_of` gives to text."""
    if values.dtype.kind == "M":
        times = values.astype("M8[us]").tolist()
        return [time.replace(tzinfo=dt.UTC) if kind == "instant" and type(time) is not int else time for time in times]
    if kind == "time":
        return [(dt.datetime.min + since).time() for since in values.astype("m8[us]").tolist()]
    return list(_plain(values).tolist())


def _meaning_of(text: str) -> Meaning | None:
    text = _fold(text)
    if text in BOOLEANS:
        return "boolean", BOOLEANS[text]
    if text[:1].isalpha():
        return None
    if interval := _INTERVAL.fullmatch(text):
        ends = parse_number(interval[2]), parse_number(interval[3])
        return None if None in ends else ("interval", (interval[1], *ends, interval[4]))
    if (number := parse_number(text)) is not None:
        return "number", number
    time = parse_time(text)
    return None if time is None else ("time" if isinstance(time, dt.time) else "datetime", time)


def _fold(text: str) -> str:
    """A space may be doubled or non-breaking, and an accent may be a character of its own."""
    return unicodedata.normalize("NFC", " ".join(text.casefold().split()))


def _either(levels: list[str], numbers: list[int]) -> str:
    return " or ".join(quote(levels[number]) for number in numbers[:3])


def _level_numbers(numbers: NDArray[Any], codes: Codes, n_levels: int = 0) -> NDArray[Any]:
    dtype = np.float32 if max(n_levels, len(numbers)) <= 2**24 else np.float64
    return np.append(numbers, np.nan).astype(dtype).take(codes)


def _plain(values: NDArray[Any]) -> NDArray[Any]:
    """Decimals and fractions as the integers or floats that a later table may hold in their place."""
    if values.dtype != object or not len(values) or isinstance(values[0], str | bytes):
        return values
    return exact_numbers(
        [int(value) if abs(value) < np.inf and value == int(value) else float(value) for value in values]
    )


def _keys(values: NDArray[Any]) -> list[Any]:
    """Python's numbers are equal across types exactly when their values are, so 3.0 finds the level 3."""
    return to_nanoseconds(values) if values.dtype.kind in "mM" else list(values.tolist())


def _is_fraction(key: Any) -> bool:
    return isinstance(key, float) and abs(key) < 2**23 and not key.is_integer()
