"""How a long loop learns that it should stop. Only the main thread hears Ctrl-C; the others see that it has failed."""

from cpython.exc cimport PyErr_CheckSignals

from contextvars import ContextVar

shared_errors = ContextVar("shared_errors", default=())  # of all the threads that share this thread's work


class StoppedError(Exception):
    """Ends one thread's work because another has failed. It never reaches the user."""


cpdef int check_interrupt() except -1:
    """Raise an error after Ctrl-C, or if another thread has failed."""
    PyErr_CheckSignals()
    if shared_errors.get():
        raise StoppedError
    return 0
