"""What becomes of the leaves that a walk finds: they are noted, or their votes are added up."""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from treeforge._kernels.walk cimport SKIPPED, Batch, Sink


cdef struct Share:
    double share
    int32_t slot
    bint is_last


@cython.final
cdef class Votes:
    """Each tree's table of what its payloads stand for. `add_values` and `add_classes` return the payloads.

    A regression leaf's payload is its row of values. A leaf of a single class has that class as its payload; any other
    has `n_slots` plus the start of its shares.
    """

    cdef readonly Py_ssize_t n_slots
    cdef bint classifies
    cdef double scale  # a power of two, so that no sum overflows
    cdef size_t[::1] tables
    cdef list owned

    def __cinit__(self, Py_ssize_t n_trees, Py_ssize_t n_slots, bint classifies):
        self.n_slots, self.classifies = n_slots, classifies
        self.scale = 1 if classifies else 0.5 ** int(n_trees - 1).bit_length()
        self.tables = np.zeros(n_trees, np.uintp)
        self.owned = []

    def add_values(self, Py_ssize_t tree, const double[:, ::1] values):
        self.owned.append(values)
        self.tables[tree] = <size_t>&values[0, 0]
        return np.arange(values.shape[0], dtype=np.int32)

    def add_classes(self, Py_ssize_t tree, leaves, const int64_t[::1] output_ends, bint hard):
        cdef const int32_t[::1] n_entries = leaves.n_entries, slot = leaves.slot
        cdef const double[::1] weight = leaves.weight
        cdef Py_ssize_t leaf, n_new, entry = 0, n_shares = 0, n_leaves = n_entries.shape[0]
        result = np.empty(n_leaves, np.int32)
        cdef int32_t[::1] payloads = result
        cdef Py_ssize_t room = min(slot.shape[0], 2 * (slot.shape[0] - n_leaves)) + 1
        if self.n_slots + room >= 1LL << 31:
            raise MemoryError("The leaves of one tree may hold 2**31 class weights at most.")
        cdef uint8_t[::1] memory = np.empty(room * sizeof(Share), np.uint8)
        cdef Share* shares = <Share*>&memory[0]
        with nogil:
            for leaf in range(n_leaves):
                payloads[leaf] = slot[entry]
                if n_entries[leaf] > 1:
                    n_new = write_shares(
                        &slot[entry], &weight[entry], n_entries[leaf], &output_ends[0], hard, shares + n_shares
                    )
                    if n_new == 1:
                        payloads[leaf] = shares[n_shares].slot
                    else:
                        payloads[leaf] = self.n_slots + n_shares
                        n_shares += n_new
                entry += n_entries[leaf]
        self.owned.append(memory)
        self.tables[tree] = <size_t>shares
        return result


cdef Py_ssize_t write_shares(
    const int32_t* slot, const double* weight, Py_ssize_t n_entries, const int64_t* output_end, bint hard, Share* out
) noexcept nogil:
    """One leaf's share of each class or, for a hard vote, its first heaviest class, in each output."""
    cdef Py_ssize_t i, heaviest, start = 0, stop = 0, n_shares = 0
    cdef double total
    while start < n_entries:
        total, heaviest = 0, start
        while stop < n_entries and slot[stop] < output_end[0]:
            total += weight[stop]
            heaviest = stop if weight[stop] > weight[heaviest] else heaviest
            stop += 1
        for i in range(start, stop):
            if not hard or i == heaviest:
                out[n_shares] = Share(1 if hard else weight[i] / total, slot[i], False)
                n_shares += 1
        start = stop
        output_end += 1
    out[n_shares - 1].is_last = True
    return n_shares


@cython.final
cdef class Tally(Sink):
    """Adds the votes to `totals`, which start at zero. `average` then divides them by the number of voters."""

    cdef Votes votes
    cdef double[:, ::1] totals

    def __cinit__(self, Votes votes, double[:, ::1] totals):
        self.votes, self.totals = votes, totals

    @property
    def scale(self):
        return self.votes.scale

    cdef void take(self, Batch batch, const int32_t* payloads) noexcept nogil:
        cdef Py_ssize_t tree, n_slots = self.votes.n_slots
        cdef double* totals = &self.totals[batch.first_row, 0]
        cdef size_t table
        for tree in range(batch.n_trees):
            table = self.votes.tables[batch.first_tree + tree]
            if self.votes.classifies:
                add_shares(payloads, batch.n_rows, <const Share*>table, n_slots, totals)
            elif n_slots == 1:  # the constant removes the inner loop
                add_values(payloads, batch.n_rows, <const double*>table, 1, self.votes.scale, totals)
            else:
                add_values(payloads, batch.n_rows, <const double*>table, n_slots, self.votes.scale, totals)
            payloads += batch.n_rows


cdef inline void add_values(
    const int32_t* payloads, Py_ssize_t n_rows, const double* values, Py_ssize_t n_slots, double scale, double* totals
) noexcept nogil:
    cdef Py_ssize_t row, k
    for row in range(n_rows):
        if payloads[row] != SKIPPED:
            for k in range(n_slots):
                totals[row * n_slots + k] += scale * values[payloads[row] * n_slots + k]


cdef inline void add_shares(
    const int32_t* payloads, Py_ssize_t n_rows, const Share* shares, Py_ssize_t n_slots, double* totals
) noexcept nogil:
    cdef Py_ssize_t row
    cdef const Share* entry
    for row in range(n_rows):
        if payloads[row] >= n_slots:
            entry = shares + (payloads[row] - n_slots)
            while True:
                totals[row * n_slots + entry.slot] += entry.share
                if entry.is_last:
                    break
                entry += 1
        elif payloads[row] != SKIPPED:
            totals[row * n_slots + payloads[row]] += 1


@cython.final
cdef class Record(Sink):
    """Writes the payloads to an array of shape (rows, trees)."""

    cdef Py_ssize_t[:, ::1] out

    def __cinit__(self, Py_ssize_t[:, ::1] out):
        self.out = out

    cdef void take(self, Batch batch, const int32_t* payloads) noexcept nogil:
        cdef Py_ssize_t tree, row
        for tree in range(batch.n_trees):
            for row in range(batch.n_rows):
                self.out[batch.first_row + row, batch.first_tree + tree] = payloads[tree * batch.n_rows + row]
