from collections.abc import Sequence
from contextvars import ContextVar

shared_errors: ContextVar[Sequence[BaseException]]

class StoppedError(Exception): ...

def check_interrupt() -> int: ...
