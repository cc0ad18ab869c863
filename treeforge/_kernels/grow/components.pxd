"""Principal components of a small symmetric matrix, from plain arithmetic that rounds alike on every platform."""

from libc.math cimport sqrt

cdef enum:
    MAX_AXES = 8
    POWER_STEPS = 4


cdef struct Matrix:
    Py_ssize_t size
    double cells[MAX_AXES][MAX_AXES]


cdef inline double dot(const double* first, const double* second, Py_ssize_t n) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(n):
        total += first[i] * second[i]
    return total


cdef inline double long_dot(const double* first, const double* second, Py_ssize_t stride, Py_ssize_t n) noexcept nogil:
    """In four sums, so that no addition waits for the last. `stride` is that of `second`."""
    cdef double sums[4]
    cdef Py_ssize_t i, k
    sums[:] = [0, 0, 0, 0]
    for i in range(n // 4):
        for k in range(4):
            sums[k] += first[4 * i + k] * second[(4 * i + k) * stride]
    for i in range(n // 4 * 4, n):
        sums[0] += first[i] * second[i * stride]
    return (sums[0] + sums[1]) + (sums[2] + sums[3])


cdef inline double trace(const Matrix* matrix) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t a
    for a in range(matrix.size):
        total += matrix.cells[a][a]
    return total


cdef inline void add_outer_square(Matrix* matrix, const double* vector, double scale) noexcept nogil:
    cdef Py_ssize_t a, b
    for a in range(matrix.size):
        for b in range(matrix.size):
            matrix.cells[a][b] += scale * vector[a] * vector[b]


cdef inline void multiply(const Matrix* matrix, const double* vector, double* image) noexcept nogil:
    cdef Py_ssize_t a
    for a in range(matrix.size):
        image[a] = dot(matrix.cells[a], vector, matrix.size)


cdef inline double variance_along(const Matrix* matrix, const double* direction) noexcept nogil:
    cdef double image[MAX_AXES]
    multiply(matrix, direction, image)
    return dot(image, direction, matrix.size)


cdef inline void turn_to_leading_component(const Matrix* matrix, double* direction) noexcept nogil:
    """Power iteration. It is cut short, so components of about equal strength stay mixed as they were at the start."""
    cdef double image[MAX_AXES]
    cdef double length
    cdef Py_ssize_t a, _
    for _ in range(POWER_STEPS):
        multiply(matrix, direction, image)
        length = sqrt(dot(image, image, matrix.size))
        for a in range(matrix.size):
            direction[a] = image[a] / length if length else 0


cdef inline void remove_component(Matrix* matrix, const double* direction) noexcept nogil:
    cdef double image[MAX_AXES]
    cdef double variance = variance_along(matrix, direction)
    if variance > 0:
        multiply(matrix, direction, image)
        add_outer_square(matrix, image, -1 / variance)
