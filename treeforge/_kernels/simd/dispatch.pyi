NAMES: tuple[str, ...]
AVAILABLE: tuple[str, ...]
IN_USE: str
LEVEL: int
