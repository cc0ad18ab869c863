"""Text that stands for numbers, dates or times: parsing it, and deciding at fit whether a column is such text."""

import datetime as dt
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.column import Column
from treeforge._data.distinct import object_array
from treeforge._exceptions import quote, warn_about_data

BOOLEANS = {"true": True, "false": False}

# numpy would also take "today", and any whole number for a year.
_CLOCK = r"\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?"
_ISO_TIME = re.compile(_CLOCK, re.ASCII)
_ZONE = r"Z|[-+]\d\d(?::?\d\d)?"
_ISO_DATE = re.compile(rf"\d{{4}}-\d\d(?:-\d\d(?:[T ]{_CLOCK}(?P<zone>{_ZONE})?)?)?", re.ASCII)
_DURATIONS = (  # as ISO 8601 and pandas' JSON write them, and as Python and pandas print them
    re.compile(r"P(?=.)(?:(-?\d{1,18})D)?(?:T(?=.)(?:(\d{1,18})H)?(?:(\d{1,18})M)?(?:(\d{1,18})(?:\.(\d{1,9}))?S)?)?"),
    re.compile(r"(?:(-?\d{1,18}) days?,? \+?)?(\d{1,18}):(\d\d):(\d\d)(?:\.(\d{1,9}))?"),
)
_DAY_LENGTH, _MICROSECOND_LENGTH = len("2025-06-01"), len("2025-06-01T12:00:00.000000")

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_LOOKS_LIKE_NUMBER = re.compile(r"[-+\u2212]?[$€£¥]?\s?-?[.,]?\d[\d.,'\s]*+(e[-+]?\d+)?[%$€£]?", re.IGNORECASE)
_LOOKS_LIKE_DATE = re.compile(
    rf"(\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d{{4}}[-/]\d\d?|\d\d?[-/]\d{{4}}|(\d\d?[-\s])?{_MONTH}[-\s](\d\d?,?\s)?\d{{2,4}})"
    r"([t,\s]+\d\d?:\d\d.*)?|\d\d?:\d\d[\d:.]*(\s?[ap]m)?",
    re.IGNORECASE,
)
_MANY_LOOK_ALIKES, _MANY_IDENTIFIERS, _NEARLY_ALL = 20, 100, 0.9


def infer_text(column: Column, categorical: bool) -> Column:
    """A training column with its text parsed, if all of it is numbers or times. Blank cells become missing."""
    if column.declared == "values":
        column = without_blanks(column)
    if column.values.dtype != object:
        return column
    items = column.values.tolist()
    texts = [item for item in items if isinstance(item, str)]
    if not texts:
        return column
    if categorical or column.declared != "values":
        return replace(column, values=object_array(list(map(_spell, items)))) if len(texts) < len(items) else column
    if len(texts) == len(items):
        return parse_column(column) or column
    if parse_numbers(texts) is None:
        return column
    return replace(column, values=object_array([float(item) if isinstance(item, str) else item for item in items]))


def is_text(column: Column) -> bool:
    return column.values.dtype.kind in "OU" and all(isinstance(item, str) for item in column.values)


def parse_column(column: Column) -> Column | None:
    """The numbers or times that a column of nothing but text stands for. Whole numbers alone may be codes."""
    texts = column.values.tolist()
    if any("." in text for text in texts) and (numbers := parse_numbers(texts)) is not None:
        return replace(column, values=numbers)
    times = parse_times(texts)
    return times and replace(column, values=times[0], zoned=times[1])


def without_blanks(column: Column) -> Column:
    if column.values.dtype.kind == "U":
        values, codes = column.distinct()
        column = replace(column, values=values.astype(object), codes=codes)
    if column.values.dtype != object:
        return column
    return column.keep(np.array([not isinstance(item, str) or bool(item.strip()) for item in column.values], bool))


def parse_numbers(texts: list[str]) -> NDArray[np.float64] | None:
    """None unless all are numbers."""
    with suppress(ValueError):
        numbers = object_array(texts).astype(np.float64)
        return None if "_" in "".join(texts) else numbers  # only Python reads 1_2 as twelve
    return None


def parse_number(text: str) -> int | float | None:
    """One number or boolean. A whole number keeps all its digits."""
    text = text.strip()
    if "_" not in text:
        with suppress(ValueError):
            return int(text) if text.lstrip("+-").isdecimal() else float(text)
    return BOOLEANS.get(text.lower())


def parse_times(texts: list[str]) -> tuple[NDArray[Any], bool] | None:
    """ISO 8601 dates, datetimes or times of day, and whether they have a time zone. None unless all are of one sort."""
    with suppress(ValueError):
        if all(_ISO_TIME.fullmatch(text.strip()) for text in texts):
            return object_array([dt.time.fromisoformat(text.strip()) for text in texts]), False
        local, zones = [], []
        for text in texts:
            if not (found := _ISO_DATE.fullmatch(text.strip().upper())):
                return None
            local.append(_without_zone(found))
            zones.append(found["zone"])
        longest = max(map(len, local))
        times = np.array(local, "M8[D]" if longest <= _DAY_LENGTH else "M8[us]")
        if longest > _MICROSECOND_LENGTH and abs(times.view(np.int64)).max() < 9 * 10**15:  # nanoseconds can hold them
            times = np.array(local, "M8[ns]")
        if not any(zones):
            return times, False
        if all(zones):
            minutes = {zone: _minutes_ahead(zone) for zone in set(zones)}
            return times - np.array([minutes[zone] for zone in zones], "m8[m]"), True
    return None


def parse_time(text: str) -> dt.datetime | dt.time | None:
    """What `parse_times` makes of one text, without numpy's overhead. None also where Python cannot hold it."""
    text = text.strip().upper()
    with suppress(ValueError):
        if (found := _ISO_DATE.fullmatch(text)) and len(_without_zone(found)) <= _MICROSECOND_LENGTH:
            return dt.datetime.fromisoformat(text if len(text) >= _DAY_LENGTH else f"{text}-01")
        if _ISO_TIME.fullmatch(text):
            return dt.time.fromisoformat(text)
    return None


def parse_duration(text: str) -> int | None:
    """In nanoseconds. Only a column that held durations at fit is read this way."""
    found = _DURATIONS[0].fullmatch(text.strip()) or _DURATIONS[1].fullmatch(text.strip())
    if not found:
        return None
    *whole, fraction = found.groups("0")
    days, hours, minutes, seconds = map(int, whole)
    nanoseconds = (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 10**9 + int(fraction.ljust(9, "0"))
    return nanoseconds if abs(nanoseconds) < 2**63 * 1000 else None


def warn_if_not_categories(name: str, levels: NDArray[Any], n_cells: int) -> None:
    """Warn if the sorted levels of a column that nobody declared categorical suggest that it is something else."""
    if len(levels) <= _MANY_LOOK_ALIKES:
        return
    texts = levels.tolist()
    sample = texts[:: len(texts) // 1000 + 1]
    for what, pattern, parse, remedy in (
        ("dates", _LOOKS_LIKE_DATE, parse_time, "parse it first, as pandas.to_datetime does with a format"),
        ("numbers", _LOOKS_LIKE_NUMBER, parse_number, "convert it first, as pandas.to_numeric does"),
    ):
        if sum(bool(pattern.fullmatch(text.strip())) for text in sample) >= _NEARLY_ALL * len(sample):
            stray = next((text for text in texts if not pattern.fullmatch(text.strip())), None)
            cell = stray or next((text for text in texts if parse(text) is None), texts[0])
            return warn_about_data(
                f"{name} looks like {what}, but is text with cells such as {quote(cell)}, so its {len(texts):,} values "
                f"are read as categories without an order. To have {what}, {remedy}. To keep the categories, list "
                "the column in categorical_features."
            )
    if len(texts) > _MANY_IDENTIFIERS and len(texts) >= _NEARLY_ALL * n_cells:
        warn_about_data(
            f"{name} looks like an identifier: it has {len(texts):,} distinct values, such as {quote(texts[0])}, in "
            f"{n_cells:,} cells. Drop the column, or list it in categorical_features to keep it without this warning."
        )


def _without_zone(found: re.Match[str]) -> str:
    return found[0].removesuffix(found["zone"] or "")


def _minutes_ahead(zone: str) -> int:
    return (dt.time.fromisoformat(f"00:00{zone}").utcoffset() or dt.timedelta()) // dt.timedelta(minutes=1)


def _spell(item: Any) -> Any:
    """A number among codes such as "B7" is a code too."""
    if isinstance(item, float | np.floating):
        return str(item).removesuffix(".0")
    return str(item) if isinstance(item, int | np.integer | np.bool_) else item
