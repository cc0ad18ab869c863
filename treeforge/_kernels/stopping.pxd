"""The flag of `run_stoppable`, which another thread may set at any time."""

ctypedef const volatile unsigned char* StopFlag


cdef inline StopFlag watch(bytearray stop) except NULL:
    return <StopFlag><char*>stop
