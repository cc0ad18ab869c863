from typing import Any

from numpy.typing import NDArray

class Buffer: ...

def as_arrays(fields: tuple[Buffer | NDArray[Any], ...]) -> list[NDArray[Any]]: ...
