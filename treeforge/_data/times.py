"""Datetimes and durations as numbers that do not depend on the unit they came in."""

import datetime as dt
from typing import Any

import numpy as np
from numpy.typing import NDArray

PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9, "ps": 10**12, "fs": 10**15, "as": 10**18}
_EPOCH = dt.datetime(1970, 1, 1)
_MICROSECOND = dt.timedelta(microseconds=1)


def to_seconds(times: NDArray[Any]) -> NDArray[np.float64]:
    """Seconds (since 1970, for datetimes), with NaN for NaT."""
    ticks, per_second = _ticks(times)
    # In two parts, each the same in every unit; a single division would round the ticks first.
    fraction = np.fmod(ticks, per_second)
    seconds: NDArray[np.float64] = (ticks - fraction) // per_second + fraction / per_second
    seconds[np.isnat(times)] = np.nan
    return seconds


def to_nanoseconds(times: NDArray[Any]) -> list[int]:
    """Python's integers, which no date overflows."""
    ticks, per_second = _ticks(times)
    return [tick * 10**9 // per_second for tick in ticks.tolist()]


def from_nanoseconds(ticks: list[int], dtype: str) -> NDArray[Any]:
    """An "M8" or "m8" array, in nanoseconds if the ticks need them and fit, or else in microseconds."""
    if any(tick % 1000 for tick in ticks) and max(map(abs, ticks)) < 2**63:
        return np.array(ticks, f"{dtype}[ns]")
    return np.array([tick // 1000 for tick in ticks], f"{dtype}[us]")


def _ticks(times: NDArray[Any]) -> tuple[NDArray[np.int64], int]:
    unit = np.datetime_data(times.dtype)[0]
    if unit not in PER_SECOND:
        unit = "s"
    return times.astype(f"{times.dtype.kind}8[{unit}]", copy=False).view(np.int64), PER_SECOND[unit]


def nanoseconds_of(item: Any) -> int:
    """Since 1970 or since midnight, for any library's date, time or duration."""
    if hasattr(item, "start_time"):  # pandas' Period
        item = item.start_time
    item = getattr(item, "asm8", item)  # pandas' Timestamp and Timedelta
    if isinstance(item, np.datetime64 | np.timedelta64):
        unit = np.datetime_data(item.dtype)[0]
        if unit in PER_SECOND:
            return int(item.view(np.int64)) * 10**9 // PER_SECOND[unit]
        return to_nanoseconds(np.array([item]))[0]
    if isinstance(item, dt.time):
        item = dt.datetime.combine(_EPOCH, item)
    elif isinstance(item, dt.date) and not isinstance(item, dt.datetime):
        item = dt.datetime.combine(item, dt.time())
    if isinstance(item, dt.datetime):
        item -= _EPOCH if item.tzinfo is None else _EPOCH.replace(tzinfo=dt.UTC)
    return int(item // _MICROSECOND) * 1000
