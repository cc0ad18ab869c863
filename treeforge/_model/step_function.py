"""One row's curve, as a function of time."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True, slots=True, eq=False)
class StepFunction:
    """It is `y[i]` from time `x[i]` until the next, and `initial` before the first. Call it with a time or several."""

    x: NDArray[np.float64]
    y: NDArray[np.float64]
    initial: float

    # scikit-survival's functions are `a * y + b`, and programs that draw them spell that out.
    a: ClassVar[float] = 1.0
    b: ClassVar[float] = 0.0

    @property
    def domain(self) -> tuple[float, float]:
        """From zero to the last time in the training data."""
        return 0.0, float(self.x[-1])

    def __call__(self, x: ArrayLike) -> Any:
        n_passed = self.x.searchsorted(read_times(x, self.domain[1]), side="right")
        return np.where(n_passed > 0, self.y[n_passed - 1], self.initial)[()]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, StepFunction):
            return NotImplemented
        return self.initial == other.initial and np.array_equal(self.x, other.x) and np.array_equal(self.y, other.y)


def read_times(times: ArrayLike, last: float) -> NDArray[np.float64]:
    """Times at which to read a curve. The data says nothing of those after its last."""
    numbers = np.asarray(times)
    if numbers.dtype.kind not in "iuf":
        raise ValueError(f"Times must be numbers, in the unit of the training data, not {times!r}.")
    if not (known := (numbers >= 0) & (numbers <= last)).all():
        raise ValueError(
            f"The curves are known from time 0 to {last}, the last in the training data, and not at "
            f"{numbers[~known].flat[0]}."
        )
    return numbers.astype(np.float64)
