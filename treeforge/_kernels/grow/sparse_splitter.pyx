from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.grow.constant_features cimport Stretch, holds
from treeforge._kernels.grow.nodes cimport Node
from treeforge._kernels.grow.sparse_bounds cimport SparseBounds
from treeforge._kernels.grow.sparse_search cimport SparseSearch
from treeforge._kernels.grow.splitter cimport Splitter, make_draws, undo_draws
from treeforge._kernels.grow.survey cimport Survey
from treeforge._kernels.simd.compiler cimport prefetch
from treeforge._kernels.table.sparse_entries cimport Found, SparseEntries

cdef enum:
    DRAWS_AT_ONCE = 512
    EXTRA_DRAWS = 32  # at once, of those beyond `max_features`, which end with the first feature that varies


cdef class SparseSplitter(Splitter):
    """Draws the same features as `Splitter`, but many at once, since most have too few entries in a node to win."""

    cdef Survey survey
    cdef SparseEntries entries
    cdef SparseBounds bounds  # None where the criterion or the strategy has none
    cdef SparseSearch sparse
    cdef int last_draw  # that can still matter in the node

    # The features last drawn that may vary.
    cdef int32_t candidates[DRAWS_AT_ONCE]
    cdef int32_t candidate_draws[DRAWS_AT_ONCE]

    # Those of them whose entries were last found.
    cdef Found columns[DRAWS_AT_ONCE]
    cdef double upper_bounds[DRAWS_AT_ONCE]

    def __init__(self, features, constants, settings, index):
        Splitter.__init__(self, features, constants, settings)
        self.may_screen = False
        self.survey = Survey(index, self.n_features, self.max_features)
        self.entries = SparseEntries(self.features.columns.table, index)
        self.sparse = SparseSearch(self.entries, self.search, settings)
        if settings.strategy.sparse_bound and self.criterion.has_stakes:
            self.bounds = SparseBounds(self.entries, self.criterion)

    cdef void start_tree(self, uint64_t seed) noexcept nogil:
        Splitter.start_tree(self, seed)
        self.survey.start_tree()

    cdef int find_cut(self, const Node* node) except -1 nogil:
        cdef int size, n_drawn = 0
        cdef bint is_extra
        self.random, self.last_draw = node.seed, self.n_drawable
        self.constants.visit(node.start, node.n)
        self.survey.visit(self.criterion.rows, self.constants.node)
        self.sparse.start_node(node.seed)
        while n_drawn < self.last_draw:
            is_extra = n_drawn >= self.max_features
            size = <int>EXTRA_DRAWS if is_extra else min(self.max_features - n_drawn, <int>DRAWS_AT_ONCE)
            size = min(size, self.last_draw - n_drawn)
            try_candidates(self, draw_candidates(self, n_drawn, n_drawn + size), is_extra or self.bounds is None)
            n_drawn += size
            count_work(&self.criterion.work, size)
        undo_draws(self, n_drawn)
        return self.sparse.finish_node()


cdef inline int try_candidates(SparseSplitter self, int count, bint one_by_one) except -1 nogil:
    cdef int size, first = 0
    while first < count and self.candidate_draws[first] <= self.last_draw:
        size = self.entries.find(self.candidates + first, 1 if one_by_one else count - first, self.columns)
        if size > 1 or (self.search.known_gain > 0 and not one_by_one):
            try_bounded(self, self.candidate_draws + first, size)
        else:
            try_column(self, self.columns, self.candidate_draws[first])
        first += size
        count_work(&self.criterion.work, <int64_t>size * self.criterion.n)
    return 0


cdef inline int try_bounded(SparseSplitter self, const int32_t* draws, int count) except -1 nogil:
    """Try the most promising column first, so that its gain rules out most of the others."""
    cdef int i, favourite = self.bounds.bound(self.columns, count, self.upper_bounds)
    cdef Stretch* constant_in = self.constants.constant_in
    if self.upper_bounds[favourite] >= self.search.known_gain:
        try_column(self, &self.columns[favourite], draws[favourite])
    for i in range(count):  # with no branch for the empty ones, which are hard to foresee
        constant_in[-1 if self.columns[i].count else self.columns[i].feature] = self.constants.node
        if self.upper_bounds[i] >= self.search.known_gain and i != favourite:
            try_column(self, &self.columns[i], draws[i])
    return 0


cdef inline int try_column(SparseSplitter self, const Found* column, int draw) except -1 nogil:
    if draw > self.last_draw:
        return 0
    if self.sparse.try_column(column, draw):
        self.last_draw = min(self.last_draw, self.max_features)
    else:
        self.constants.constant_in[column.feature] = self.constants.node
    if self.stops_early and self.sparse.leader.cut.gain >= self.criterion.unbeatable_gain:
        self.last_draw = min(self.last_draw, self.sparse.leader.draw)
    return 0


cdef inline int draw_candidates(SparseSplitter self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Return the number of candidates. Nothing here branches, so the reads of many features overlap."""
    cdef const int32_t* drawn = self.drawn
    cdef int32_t* draws = self.candidate_draws
    cdef const uint8_t* stamps = self.survey.stamps
    cdef uint8_t lowest_stamp = self.survey.lowest_stamp
    cdef const int32_t* indices = self.entries.indices
    cdef Stretch node = self.constants.node
    cdef Py_ssize_t i, place, n_occupied = 0, count = 0
    cdef int32_t feature
    make_draws(self, start, stop)
    for place in range(start, stop):
        draws[n_occupied] = place + 1
        n_occupied += stamps[drawn[place]] >= lowest_stamp
    for i in range(n_occupied):
        feature = drawn[draws[i] - 1]
        self.candidates[count], draws[count] = feature, draws[i]
        count += not holds(self.constants.constant_in[feature], node)
        prefetch(indices + self.entries.indptr[feature])
    return count
