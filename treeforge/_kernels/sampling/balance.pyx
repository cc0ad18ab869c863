"""Weighing a tree's rows by their classes."""

from libc.stdint cimport int32_t

ctypedef fused Weight:
    int32_t
    double


def add_by_class(const Weight[::1] weights, const int32_t[:] labels, double[::1] totals):
    """Add each row's weight to the total of its class, in the order of the rows."""
    cdef Py_ssize_t row
    with nogil:
        for row in range(weights.shape[0]):
            totals[labels[row]] += weights[row]


def scale_by_class(const Weight[::1] weights, const int32_t[:] labels, const double[::1] factors, double[::1] scaled):
    """Write each weight times the factor of its class. Tell whether any that was not zero has become so."""
    cdef Py_ssize_t row
    cdef bint has_lost = False
    cdef double product
    with nogil:
        for row in range(weights.shape[0]):
            product = weights[row] * factors[labels[row]]
            has_lost |= (weights[row] > 0) & (product <= 0)
            scaled[row] = product
    return has_lost
