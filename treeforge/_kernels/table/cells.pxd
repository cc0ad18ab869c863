"""Reading a user's numbers where they lie, whatever their type and stride."""

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

cdef enum CellType:
    FLOAT32, FLOAT64, UINT8, INT8, UINT16, INT16, UINT32, INT32, UINT64, INT64


cdef struct Cells:
    const char* data
    Py_ssize_t stride  # in bytes
    CellType type


cdef inline CellType cell_type(dtype) except *:
    names = "f4", "f8", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8"
    return <CellType><int>names.index(dtype.str[1:].replace("b", "u"))


cdef inline double read_cell(Cells cells, Py_ssize_t index) noexcept nogil:
    """Take `cells` by value in a loop, and the compiler lifts the choice of type out of it."""
    cdef const char* cell = cells.data + index * cells.stride
    if cells.type == FLOAT32:
        return (<const float*>cell)[0]
    if cells.type == FLOAT64:
        return (<const double*>cell)[0]
    if cells.type == UINT8:
        return (<const uint8_t*>cell)[0]
    if cells.type == INT8:
        return (<const int8_t*>cell)[0]
    if cells.type == UINT16:
        return (<const uint16_t*>cell)[0]
    if cells.type == INT16:
        return (<const int16_t*>cell)[0]
    if cells.type == UINT32:
        return (<const uint32_t*>cell)[0]
    if cells.type == INT32:
        return (<const int32_t*>cell)[0]
    if cells.type == UINT64:
        return <double>(<const uint64_t*>cell)[0]
    return <double>(<const int64_t*>cell)[0]
