"""Plain data as JSON, with its bytes kept beside it. A value that JSON lacks becomes {"$": its kind, ...}."""

import json
import math
import re
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._checks import require
from treeforge._data.distinct import object_array
from treeforge._data.stored import describe_values, restore_values

_DTYPES = re.compile(r"\|[biu]1|<[iuf][248]|(\|S|<U)[1-9]\d*|<[mM]8\[([1-9]\d{0,3})?([YMWDhm]|[munpfa]?s)\]")


def to_json(document: Any) -> tuple[bytes, list[bytes]]:
    """Return the text, and the blobs that it refers to by number. What it cannot hold is a TypeError."""
    blobs: list[bytes] = []

    def encode(value: Any) -> Any:
        if isinstance(value, np.datetime64 | np.timedelta64):
            return {"$": "item", "of": encode(np.array([value]))}
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value)):
            return value
        if isinstance(value, bytes):
            blobs.extend([value] if value else [])
            return {"$": "bytes", "blob": len(blobs) - 1 if value else None}
        if isinstance(value, list | range):
            return list(map(encode, value))
        if isinstance(value, tuple):
            return {"$": "tuple", "items": list(map(encode, value))}
        if isinstance(value, Mapping):
            if all(type(key) is str and key != "$" for key in value):
                return {key: encode(item) for key, item in value.items()}
            return {"$": "dict", "items": [[encode(key), encode(item)] for key, item in value.items()]}
        if hasattr(value, "__array__"):
            return encode_array(np.asarray(value))
        return {"$": "object", "value": describe_values(object_array([value]))[0]}

    def encode_array(array: NDArray[Any]) -> Any:
        if array.dtype.kind in "OT" and array.ndim == 1:
            return {"$": "objects", "items": list(map(encode, array))}
        dtype = array.dtype.newbyteorder("<")
        if not _DTYPES.fullmatch(dtype.str):
            raise TypeError(f"An array of dtype {array.dtype} cannot be stored. Use text or numbers of up to 64 bits.")
        data = encode(array.astype(dtype, copy=False).tobytes())
        return {"$": "array", "dtype": dtype.str, "shape": array.shape, "data": data}

    return json.dumps(encode(document), separators=(",", ":")).encode(), blobs


def from_json(text: bytes, blobs: dict[int, bytes]) -> Any:
    """Each blob is taken out as it is used, so that a short text cannot multiply it."""

    def decode(node: dict[str, Any]) -> Any:
        match node.get("$"):
            case None:
                return node
            case "bytes":
                require(node["blob"] is None or node["blob"] in blobs, "a blob is missing or used twice")
                return blobs.pop(node["blob"], b"")
            case "array":
                return _decode_array(node["data"], node["dtype"], node["shape"])
            case "objects":
                return object_array(node["items"])
            case "item":
                return node["of"][0]
            case "tuple":
                return tuple(node["items"])
            case "dict":
                return dict(node["items"])
            case "object":
                return restore_values([node["value"]])[0]
        raise ValueError("it holds a value of an unknown kind.")

    return json.loads(text, object_hook=decode)


def _decode_array(data: bytes, dtype: str, shape: list[int]) -> NDArray[Any]:
    require(_DTYPES.fullmatch(dtype), "an array has an unknown dtype")
    require(type(data) is bytes, "an array has no data")
    array = np.frombuffer(data, dtype)
    require(all(0 <= length <= len(array) for length in shape), "an array's shape is more than its data can hold")
    if array.dtype.kind == "U":
        require(array.view("<u4").max(initial=0) <= sys.maxunicode, "an array's text is not Unicode")
    return array.reshape(shape).astype(array.dtype.newbyteorder("="))
