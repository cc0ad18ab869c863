"""What becomes of the leaves that a walk finds: they are noted, or their votes are added up."""

import numpy as np

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, int64_t

from treeforge._kernels.common.addresses cimport address
from treeforge._kernels.predict.packing cimport PackedTree, Payloads, allocate
from treeforge._kernels.predict.walk cimport SKIPPED, Batch, Sink


cdef class Votes(Payloads):
    """The leaves' predictions. `add` adds those of one tree, times `scale`, to rows of `n_slots` totals."""

    cdef readonly Py_ssize_t n_slots
    cdef readonly Py_ssize_t n_additions  # about, for one row and all trees
    cdef readonly double scale
    cdef list owned

    cdef void add(self, Py_ssize_t tree, const int32_t* payloads, Py_ssize_t n_rows, double* totals) noexcept nogil:
        pass


@cython.final
cdef class ValueVotes(Votes):
    """A payload is a row of the tree's array of (leaves, slots)."""

    cdef const double** values

    def __cinit__(self, list values):
        self.n_slots, self.owned = values[0].shape[1], [values]
        self.n_additions = len(values) * self.n_slots
        self.scale = 0.5 ** (len(values) - 1).bit_length()  # costs no digit, and no sum overflows
        self.values = <const double**>allocate(self.owned, len(values) * sizeof(double*))
        for tree, array in enumerate(values):
            self.values[tree] = <const double*>address(array)

    cdef void write(self, Py_ssize_t index, const PackedTree* tree, int32_t* out) noexcept nogil:
        cdef int32_t leaf
        for leaf in range(tree.n_splits + 1):
            out[leaf] = leaf

    def list_votes(self, Py_ssize_t tree):
        """The leaf, slot and value of each of a tree's votes, leaf after leaf."""
        values = self.owned[0][tree]
        leaves, slots = np.indices(values.shape, np.int32)
        return leaves.ravel(), slots.ravel(), values.ravel()

    cdef void add(self, Py_ssize_t tree, const int32_t* payloads, Py_ssize_t n_rows, double* totals) noexcept nogil:
        if self.n_slots == 1:  # the constant removes the inner loop
            add_values(payloads, n_rows, self.values[tree], 1, self.scale, totals)
        else:
            add_values(payloads, n_rows, self.values[tree], self.n_slots, self.scale, totals)


cdef inline void add_values(
    const int32_t* payloads, Py_ssize_t n_rows, const double* values, Py_ssize_t n_slots, double scale, double* totals
) noexcept nogil:
    cdef Py_ssize_t row, k
    for row in range(n_rows):
        if payloads[row] != SKIPPED:
            for k in range(n_slots):
                totals[row * n_slots + k] += scale * values[payloads[row] * n_slots + k]


cdef struct ClassShare:
    double share
    int32_t slot
    bint is_last


cdef struct ClassTree:
    const int32_t* n_entries
    const int32_t* slot
    const double* weight
    ClassShare* shares


@cython.final
cdef class ClassVotes(Votes):
    """A leaf that votes for one slot has that as its payload. Any other has `n_slots` plus where its shares start.

    With two slots, a payload is instead a row of both shares, which are added without a branch. Rows 0 and 1 are those
    of the single votes.
    """

    cdef ClassTree* trees
    cdef const int64_t* output_ends
    cdef bint hard

    def __cinit__(self, list leaves, output_ends, bint hard):
        self.n_slots, self.scale, self.hard, self.owned = output_ends.max(), 1, hard, [leaves, output_ends]
        self.output_ends = <const int64_t*>address(output_ends)
        self.trees = <ClassTree*>allocate(self.owned, len(leaves) * sizeof(ClassTree))
        for tree, arrays in enumerate(leaves):
            n_weights, n_leaves = len(arrays.slot), len(arrays.n_entries)
            self.n_additions += n_weights // n_leaves
            most_shares = min(n_weights, 2 * (n_weights - n_leaves))
            if self.n_slots + most_shares > INT32_MAX:
                raise MemoryError("The leaves of one tree may hold 2**31 class weights at most.")
            self.trees[tree] = ClassTree(
                <const int32_t*>address(arrays.n_entries),
                <const int32_t*>address(arrays.slot),
                <const double*>address(arrays.weight),
                <ClassShare*>allocate(self.owned, (most_shares + 2) * sizeof(ClassShare)),
            )

    cdef void write(self, Py_ssize_t index, const PackedTree* tree, int32_t* out) noexcept nogil:
        cdef ClassTree rest = self.trees[index]
        cdef Py_ssize_t leaf, n_new, n_shares = 0
        if self.n_slots == 2:
            self.write_pairs(rest, tree.n_splits + 1, out)
            return
        for leaf in range(tree.n_splits + 1):
            out[leaf] = rest.slot[0]
            if rest.n_entries[leaf] > 1:
                n_new = self.write_shares(rest.slot, rest.weight, rest.n_entries[leaf], rest.shares + n_shares)
                out[leaf] = self.n_slots + n_shares if n_new > 1 else rest.shares[n_shares].slot
                n_shares += n_new
            rest.slot += rest.n_entries[leaf]
            rest.weight += rest.n_entries[leaf]

    def list_votes(self, Py_ssize_t tree):
        """The leaf, slot and value of each of a tree's votes, leaf after leaf. A class without one has zero."""
        cdef ClassTree rest = self.trees[tree]
        cdef Py_ssize_t leaf, i, n_leaves = len(self.owned[0][tree].n_entries), room = len(self.owned[0][tree].slot)
        cdef Py_ssize_t n_new, n_votes = 0
        cdef list scratch = []
        cdef ClassShare* shares = <ClassShare*>allocate(scratch, self.n_slots * sizeof(ClassShare))
        arrays = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room)
        cdef int32_t[::1] leaves = arrays[0], slots = arrays[1]
        cdef double[::1] values = arrays[2]
        with nogil:
            for leaf in range(n_leaves):
                n_new = self.write_shares(rest.slot, rest.weight, rest.n_entries[leaf], shares)
                for i in range(n_new):
                    leaves[n_votes], slots[n_votes], values[n_votes] = leaf, shares[i].slot, shares[i].share
                    n_votes += 1
                rest.slot += rest.n_entries[leaf]
                rest.weight += rest.n_entries[leaf]
        return tuple([array[:n_votes] for array in arrays])

    cdef void write_pairs(self, ClassTree rest, Py_ssize_t n_leaves, int32_t* out) noexcept nogil:
        cdef double* pairs = <double*>rest.shares
        cdef Py_ssize_t leaf, i, n_pairs = 2
        cdef ClassShare[2] shares
        pairs[:4] = [1, 0, 0, 1]
        for leaf in range(n_leaves):
            out[leaf] = rest.slot[0]
            if rest.n_entries[leaf] > 1:
                pairs[2 * n_pairs] = pairs[2 * n_pairs + 1] = 0
                for i in range(self.write_shares(rest.slot, rest.weight, 2, shares)):
                    pairs[2 * n_pairs + shares[i].slot] = shares[i].share
                out[leaf] = n_pairs
                n_pairs += 1
            rest.slot += rest.n_entries[leaf]
            rest.weight += rest.n_entries[leaf]

    cdef Py_ssize_t write_shares(
        self, const int32_t* slot, const double* weight, Py_ssize_t n_entries, ClassShare* out
    ) noexcept nogil:
        """One leaf's share of each class or, for a hard vote, its first heaviest class, in each output."""
        cdef Py_ssize_t i, heaviest, start = 0, stop = 0, n_shares = 0
        cdef const int64_t* output_end = self.output_ends
        cdef double total
        while start < n_entries:
            total, heaviest = 0, start
            while stop < n_entries and slot[stop] < output_end[0]:
                total += weight[stop]
                heaviest = stop if weight[stop] > weight[heaviest] else heaviest
                stop += 1
            for i in range(start, stop):
                if not self.hard or i == heaviest:
                    out[n_shares] = ClassShare(1 if self.hard else weight[i] / total, slot[i], False)
                    n_shares += 1
            start = stop
            output_end += 1
        out[n_shares - 1].is_last = True
        return n_shares

    cdef void add(self, Py_ssize_t tree, const int32_t* payloads, Py_ssize_t n_rows, double* totals) noexcept nogil:
        cdef Py_ssize_t row, n_slots = self.n_slots
        cdef const ClassShare* entry
        if n_slots == 2:
            add_values(payloads, n_rows, <const double*>self.trees[tree].shares, 2, 1, totals)
            return
        for row in range(n_rows):
            if payloads[row] >= n_slots:
                entry = self.trees[tree].shares + (payloads[row] - n_slots)
                while True:
                    totals[row * n_slots + entry.slot] += entry.share
                    if entry.is_last:
                        break
                    entry += 1
            elif payloads[row] != SKIPPED:
                totals[row * n_slots + payloads[row]] += 1


@cython.final
cdef class Tally(Sink):
    """Adds the votes to an array of shape (rows, slots)."""

    cdef Votes votes
    cdef double[:, ::1] totals

    def __cinit__(self, Votes votes, double[:, ::1] totals):
        self.votes, self.totals = votes, totals

    cdef void take(self, Batch batch, const int32_t* payloads) noexcept nogil:
        cdef double* totals = &self.totals[batch.first_row, 0]
        cdef Py_ssize_t tree
        for tree in range(batch.n_trees):
            self.votes.add(batch.first_tree + tree, payloads + tree * batch.n_rows, batch.n_rows, totals)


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
