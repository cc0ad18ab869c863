"""Numbers, times and the user's names as they are shown."""

import math
import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from treeforge._data.kinds import Kind
from treeforge._data.times import to_nanoseconds

_DAY = 86_400
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_BLURS_IN_A_LIST = re.compile(r'^$|^\s|\s$|[,{}"]')


def printable(name: object) -> str:
    """A name on one line: characters that cannot be drawn appear as Python writes them."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(name))


def number(value: float, decimals: int, *, padded: bool = False) -> str:
    """Rounded to `decimals`, or to as many significant digits where that would leave none, or far too many."""
    if value and not 10.0**-decimals <= abs(value) < 1e16:
        return f"{value:.{decimals}g}"
    text = f"{value + 0.0:.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals and not padded else text


def threshold(value: float, decimals: int, *, padded: bool) -> str:
    """A small one keeps three significant digits, or it might seem to lie on the other side of the values beside it."""
    text, precise = number(value, decimals, padded=padded), f"{value:.3g}"
    return precise if abs(value) < 1 and abs(float(precise) - value) < abs(float(text) - value) else text


def time(seconds: float | Fraction, kind: Kind, decimals: int) -> str:
    """What a count of seconds stands for in a column of this kind."""
    if kind == "date":
        return str(np.datetime64(math.floor(seconds / _DAY), "D"))
    if kind == "duration" and 0 < math.fabs(seconds) < 1:
        return f"{number(float(seconds), decimals)} s"
    sign = "-" if kind == "duration" and seconds < 0 else ""
    whole, fraction = divmod(round(Fraction(-seconds if sign else seconds) * 10**decimals), 10**decimals)
    days, rest = divmod(whole, _DAY)
    clock = f"{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}"
    clock += f".{fraction:0{decimals}}".rstrip("0") if fraction else ""
    if kind in ("datetime", "instant"):
        return f"{np.datetime64(days, 'D')} {clock}{' UTC' if kind == 'instant' else ''}"
    return f"{sign}{count(days, 'day', 'days')} {clock}" if days else sign + clock


def level(value: Any, kind: Kind) -> str:
    """In full, since two levels must not look the same."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        return time(Fraction(to_nanoseconds(np.array([value]))[0], 10**9), kind, 9)
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    text = printable(value)
    return f'"{text}"' if _BLURS_IN_A_LIST.search(text) else text


def listing(shown: Sequence[str], total: int) -> str:
    return "{" + ", ".join([*shown, f"... {total - len(shown)} more"] if total > len(shown) else shown) + "}"


def count(n: int, one: str, many: str) -> str:
    return f"{n} {one if n == 1 else many}"
