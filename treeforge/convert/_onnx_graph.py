"""An ONNX graph, written one operator at a time."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from treeforge._extras import require

# The oldest versions that have TreeEnsemble.
_IR_VERSION, _OPSETS = 10, {"": 21, "ai.onnx.ml": 5}
_ML_OPERATORS = ("TreeEnsemble", "LabelEncoder")

MAX_BYTES = 2**31 - 1  # of a protobuf message
_OVERHEAD = 100  # bytes, at most, for the name, type and shape of one value


class Graph:
    """A str stands for a value in the graph. Any other input becomes a constant, and an array attribute a tensor."""

    def __init__(self) -> None:
        self._onnx = require("onnx", "to_onnx", "treeforge[onnx]")
        self.model = self._onnx.ModelProto(ir_version=_IR_VERSION, producer_name="treeforge")
        self.model.opset_import.extend(self._onnx.helper.make_opsetid(*opset) for opset in _OPSETS.items())
        self._graph = self.model.graph
        self._graph.name = "trees"
        self._n_bytes = _OVERHEAD  # an upper bound, kept here because protobuf cannot measure what is too large

    def require_room(self, n_bytes: int) -> None:
        if self._n_bytes + n_bytes > MAX_BYTES:
            raise ValueError("to_onnx cannot convert this model: ONNX holds 2 GB. Grow fewer or smaller trees.")

    def annotate(self, key: str, value: str) -> None:
        self._count(value)
        self.model.metadata_props.add(key=key, value=value)

    def input(self, name: str, dtype: DTypeLike, width: int) -> str:
        self._count(name)
        self._graph.input.append(self._describe(name, dtype, [width]))
        return name

    def output(self, name: str, value: str, dtype: DTypeLike, row_shape: list[int]) -> None:
        self._count(name, value)
        self._graph.node.append(self._onnx.helper.make_node("Identity", [value], [name]))
        self._graph.output.append(self._describe(name, dtype, row_shape))

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        name, domain = f"{operator}_{len(self._graph.node)}", "ai.onnx.ml" if operator in _ML_OPERATORS else ""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self._count("  ".join(names), *attributes.values())  # a name has two bytes before it
        node = self._graph.node.add(op_type=operator, input=names, output=[name], domain=domain)
        for key, value in attributes.items():
            if isinstance(value, list):  # onnx's helper would test each number, at length and deaf to Ctrl-C
                node.attribute.add(name=key, type=self._onnx.AttributeProto.INTS, ints=value)
            elif isinstance(value, np.ndarray):
                tensor = node.attribute.add(name=key, type=self._onnx.AttributeProto.TENSOR).t
                tensor.CopyFrom(self._onnx.numpy_helper.from_array(value))
            else:
                node.attribute.append(self._onnx.helper.make_attribute(key, value))
        return name

    def cast(self, value: str, dtype: DTypeLike) -> str:
        return self.add("Cast", value, to=self._type(dtype))

    def _constant(self, value: Any) -> str:
        name, value = f"constant_{len(self._graph.initializer)}", np.asarray(value)
        self._count(value)
        self._graph.initializer.append(self._onnx.numpy_helper.from_array(value, name))
        return name

    def _count(self, *values: Any) -> None:
        self._n_bytes += sum(_OVERHEAD + _count_bytes(value) for value in values)
        self.require_room(0)

    def _describe(self, name: str, dtype: DTypeLike, row_shape: list[int]) -> Any:
        return self._onnx.helper.make_tensor_value_info(name, self._type(dtype), ["rows", *row_shape])

    def _type(self, dtype: DTypeLike) -> Any:
        return self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _count_bytes(value: Any) -> int:
    """In protobuf, a list's whole numbers and the lengths of strings take a tag, and a byte for each seven bits."""
    if isinstance(value, str):
        return len(value.encode())
    if isinstance(value, list):
        numbers = np.array(value)
        return 2 * len(numbers) + sum(int(np.count_nonzero(numbers >> bits)) for bits in range(7, 35, 7))
    if isinstance(value, np.ndarray) and value.dtype == object:
        lengths = list(map(_count_bytes, value))
        return sum(lengths) + _count_bytes(lengths)
    return np.asarray(value).nbytes
