"""Fitted models to and from other libraries. What the other side cannot express is refused, never approximated."""

from treeforge.convert._from_sklearn import from_sklearn
from treeforge.convert._to_onnx import to_onnx
from treeforge.convert._to_sklearn import to_sklearn

__all__ = ["from_sklearn", "to_onnx", "to_sklearn"]
