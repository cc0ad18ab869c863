"""An ONNX graph, written one operator at a time."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from treeforge._extras import require

# The oldest versions that have TreeEnsemble.
_IR_VERSION, _OPSETS = 10, {"": 21, "ai.onnx.ml": 5}
_ML_OPERATORS = ("TreeEnsemble", "LabelEncoder")


class Graph:
    """A str stands for a value in the graph. Any other input becomes a constant, and an array attribute a tensor."""

    def __init__(self) -> None:
        self._onnx = require("onnx", "to_onnx", "treeforge[onnx]")
        self.model = self._onnx.ModelProto(ir_version=_IR_VERSION, producer_name="treeforge")
        self.model.opset_import.extend(self._onnx.helper.make_opsetid(*opset) for opset in _OPSETS.items())
        self._graph = self.model.graph
        self._graph.name = "trees"

    def input(self, name: str, dtype: DTypeLike, width: int) -> str:
        self._graph.input.append(self._describe(name, dtype, [width]))
        return name

    def output(self, name: str, value: str, dtype: DTypeLike, row_shape: list[int]) -> None:
        self._graph.node.append(self._onnx.helper.make_node("Identity", [value], [name]))
        self._graph.output.append(self._describe(name, dtype, row_shape))

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        name, domain = f"{operator}_{len(self._graph.node)}", "ai.onnx.ml" if operator in _ML_OPERATORS else ""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[key] = self._onnx.numpy_helper.from_array(value)
        self._graph.node.append(self._onnx.helper.make_node(operator, names, [name], domain=domain, **attributes))
        return name

    def cast(self, value: str, dtype: DTypeLike) -> str:
        return self.add("Cast", value, to=self._type(dtype))

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self._graph.initializer)}"
        self._graph.initializer.append(self._onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def _describe(self, name: str, dtype: DTypeLike, row_shape: list[int]) -> Any:
        return self._onnx.helper.make_tensor_value_info(name, self._type(dtype), ["rows", *row_shape])

    def _type(self, dtype: DTypeLike) -> Any:
        return self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
