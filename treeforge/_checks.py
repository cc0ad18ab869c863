"""Checks of what a stored model holds. Each refusal is a ValueError that names the cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(f"{fault}.")


def whole_number(value: Any, lowest: int, highest: float, what: str) -> int:
    if type(value) is not int or not lowest <= value <= highest:
        raise ValueError(f"{what} is not a whole number from {lowest} to {highest}.")
    return value


def floats(array: Any, shape: tuple[int, ...], what: str) -> NDArray[np.float64]:
    """Return the array as the kernels read it."""
    require(isinstance(array, np.ndarray) and array.dtype.kind == "f", f"{what} are not an array of floats")
    require(array.shape == shape, f"{what} have the shape {array.shape} instead of {shape}")
    return np.require(array, np.float64, ["C", "ALIGNED", "ENSUREARRAY"])


def whole_numbers(array: Any, length: int, highest: int, what: str) -> NDArray[np.int32]:
    """Return numbers from zero to `highest` as the kernels read them."""
    require(isinstance(array, np.ndarray) and array.dtype.kind in "iu", f"{what} are not an array of integers")
    require(array.shape == (length,), f"{what} have the shape {array.shape} instead of {(length,)}")
    require(((array >= 0) & (array <= highest)).all(), f"{what} are out of range")
    return np.require(array, np.int32, ["C", "ALIGNED", "ENSUREARRAY"])


@contextmanager
def reading(source: str) -> Iterator[None]:
    """Name the source in each refusal. A part that is absent or of the wrong type needs no check of its own."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Cannot load {source}: {error}") from error
    except KeyError as error:
        raise ValueError(f"Cannot load {source}: {error} is missing or unknown.") from error
    except (TypeError, IndexError, AttributeError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"Cannot load {source}: it is malformed ({error}).") from error
