"""The last axis of a result: the classes or outputs along it, and those that a picture shows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from treeforge._data import words
from treeforge._model.task import Floats, Task


@dataclass(frozen=True)
class Outputs:
    quantity: str  # such as "probability"
    keys: list[Any]  # the class labels, or else 0, 1...
    are_classes: bool

    def name(self, index: int) -> str:
        return words.printable(self.keys[index]) if self.are_classes else f"output {index}"

    def describe(self, shown: Sequence[int]) -> str:
        """What the numbers of these outputs are."""
        if len(shown) > 1 or (len(self.keys) == 1 and not self.are_classes):
            return self.quantity
        return f"{self.quantity} of {self.name(shown[0])}"

    def choose(self, output: Any, sizes: Floats, most: int) -> list[int]:
        """The one asked for, or the second of two classes, or those of the largest `sizes`."""
        if output is not None:
            if output not in self.keys:
                listed = words.listing(list(map(repr, self.keys[:20])), len(self.keys))
                raise ValueError(f"output must be one of {listed}, not {output!r}.")
            return [self.keys.index(output)]
        if self.are_classes and len(self.keys) == 2:
            return [1]
        return sorted(np.argsort(-sizes, kind="stable")[:most].tolist())


def split_results(
    task: Task, quantity: str, arrays: list[Floats], make: Callable[[Sequence[Floats], Outputs], Any]
) -> Any:
    """What `make` builds from arrays whose last axis is the task's, or a list if the task has that in parts."""
    arranged = [task.arrange(array) for array in arrays]
    outputs = [Outputs(quantity, labels.tolist(), True) for labels in task.shown_classes]
    if isinstance(arranged[0], list):
        return list(map(make, zip(*arranged, strict=True), outputs))
    return make(arranged, outputs[0] if outputs else Outputs(quantity, list(range(arrays[0].shape[-1])), False))
