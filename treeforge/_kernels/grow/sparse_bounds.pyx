from libc.math cimport INFINITY, fabs

from treeforge._kernels.table.sparse_entries cimport ENTRIES_AT_ONCE

cdef double ROUNDING = 1e-3  # generous, for the criterion's gains
cdef double CANCELLING = 1e-7  # the most that a difference of two running sums is off, as a share of the last


cdef class SparseBounds(Workspace):
    """Upper bounds on the gains of sparse columns.

    Any cut of one parts some of its entries from all the other rows, so it gains no more than they have at stake.
    Most columns have too few entries in a node to repay a loop of their own, so one running sum serves them all.
    """

    def __init__(self, SparseEntries entries, Criterion criterion):
        self.entries, self.criterion = entries, criterion
        self.sums = <Stake*>self.reserve(ENTRIES_AT_ONCE + 1, sizeof(Stake))

    cdef int bound(self, const Found* columns, int count, double* upper_bounds) noexcept nogil:
        """Bound the columns last found, and return the place of the one whose entries lean most to one side."""
        cdef int i, favourite = 0, n = sum_stakes(self, columns[count - 1].first + columns[count - 1].count)
        cdef const Stake* start
        cdef const Stake* stop = self.sums
        cdef double above, below, rest, lean, most_lean = 0, weight = self.criterion.weight
        cdef double slack = CANCELLING * (stop[n].above + stop[n].below), negligible = self.criterion.negligible_gain
        cdef double room = weight - CANCELLING * stop[n].weight
        for i in range(count):
            start, stop = stop, self.sums + min(columns[i].first + columns[i].count, n)
            above, below = stop.above - start.above, stop.below - start.below
            rest = room - (stop.weight - start.weight)
            upper_bounds[i] = (max(above, below) + slack) * ((1 + ROUNDING) * weight) / rest + negligible
            upper_bounds[i] = upper_bounds[i] if rest > 0 else INFINITY
            lean = fabs(above - below)
            favourite, most_lean = i if lean > most_lean else favourite, max(most_lean, lean)
        return favourite


cdef inline int sum_stakes(SparseBounds self, int n_entries) noexcept nogil:
    """Return the place of the last sum. Only the last column can outrun the sums, and that one takes in its excess."""
    cdef Stake* sums = self.sums
    cdef Stake excess = Stake(0, 0, 0)
    cdef int n
    while n_entries > ENTRIES_AT_ONCE:
        n = min(n_entries - ENTRIES_AT_ONCE, <int>ENTRIES_AT_ONCE)
        n_entries -= n
        self.criterion.add_stakes(self.entries.positions + n_entries, n, sums)
        excess = add(excess, sums[n])
    self.criterion.add_stakes(self.entries.positions, n_entries, sums)
    sums[n_entries] = add(sums[n_entries], excess)
    return n_entries


cdef inline Stake add(Stake a, Stake b) noexcept nogil:
    return Stake(a.above + b.above, a.below + b.below, a.weight + b.weight)
