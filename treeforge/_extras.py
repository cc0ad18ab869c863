"""Packages that only some features need."""

from importlib import import_module
from typing import Any


def require(module: str, feature: str, install: str) -> Any:
    """Import the module, or say what `feature` needs pip to install."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(f"{feature} needs {module.partition('.')[0]}. Run: pip install '{install}'") from error
