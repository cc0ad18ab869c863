"""Shapley values against a background table. docs/explaining.md derives the method.

A row is off on a feature if it fails one of the path's splits on it. Some mixture of an explained row and a background
row reaches a node unless both are off on the same feature. So the explained rows go down a tree as a list, each with
a bit for every background row that is still its partner, and every row has a pattern: a bit for each feature that it is
off on. At a leaf, two partners' patterns are all that their Shapley values depend on.
"""

cimport cython
from libc.math cimport isnan
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.common.numbers cimport bit_length
from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.explain.unpacked_forest cimport UnpackedForest, UnpackedTree
from treeforge._kernels.tree.unpacked_nodes cimport UnpackedNode, goes_right

cdef enum:
    WORD = 64  # background rows in one pass
    BLOCK = 256  # explained rows in one pass

cdef double[256][8] BITS_OF_BYTE = [[byte >> bit & 1 for bit in range(8)] for byte in range(256)]
cdef uint8_t[256] ONES_IN_BYTE = [byte.bit_count() for byte in range(256)]


cdef struct Explained:
    Py_ssize_t row
    uint64_t partners


cdef struct Visit:
    Py_ssize_t node
    Py_ssize_t n_on_path  # distinct features
    Py_ssize_t n_rows
    Explained* rows
    uint64_t* patterns  # of `rows`, each in `n_words`
    uint64_t partners  # of any of them
    uint64_t* partner_patterns  # by bit


def add_background_values(UnpackedForest forest, trees, slots, columns, background, weights, out):
    """Add the values of a range of trees and of slots, summed over the background and times the scale, to `out`.

    `columns` and `background` have the shape (features, rows), and `out` (slots, rows, features).
    `weights[a + 1, b + 1]` is a! b! / (a + b + 1)!, up to the most features on a path. The rest is zero.
    """
    cdef BackgroundExplainer explainer = BackgroundExplainer(forest, slots, columns, background, weights, out)
    cdef Py_ssize_t tree, block, word, first = trees.start, stop = trees.stop
    cdef Py_ssize_t n_blocks = (columns.shape[1] + BLOCK - 1) // BLOCK
    cdef Py_ssize_t n_words = (background.shape[1] + WORD - 1) // WORD
    with nogil:
        for tree in range(first, stop):
            for block in range(n_blocks):
                for word in range(n_words):
                    explainer.walk(forest.trees + tree, block * BLOCK, word * WORD)


@cython.final
cdef class BackgroundExplainer(Workspace):
    cdef const double[:, ::1] columns, background, weights
    cdef double[:, :, ::1] out
    cdef double scale
    cdef Py_ssize_t first_slot, n_words, first_partner
    cdef Visit* waiting
    cdef int32_t* on_path  # the distinct features, in the order of the patterns' bits
    cdef int32_t* position  # by feature: where in `on_path` it was last put
    cdef double* credit  # by position
    cdef int64_t work

    def __cinit__(self, UnpackedForest forest, slots, columns, background, weights, out):
        self.columns, self.background, self.weights, self.out = columns, background, weights, out
        self.scale, self.first_slot, self.n_words = forest.scale, slots.start, forest.most_on_path // WORD + 1
        self.on_path = <int32_t*>self.reserve(forest.most_on_path, sizeof(int32_t))
        self.position = <int32_t*>self.reserve(forest.n_features, sizeof(int32_t))
        self.credit = <double*>self.reserve(self.n_words * WORD, sizeof(double))
        cdef Py_ssize_t i, height = forest.depth + 1, block = min(columns.shape[1], BLOCK)
        cdef Explained* rows = <Explained*>self.reserve(height * block, sizeof(Explained))
        cdef uint64_t* patterns = <uint64_t*>self.reserve(height * (block + WORD) * self.n_words, sizeof(uint64_t))
        self.waiting = <Visit*>self.reserve(height, sizeof(Visit))
        for i in range(height):
            self.waiting[i].rows = rows + i * block
            self.waiting[i].patterns = patterns + i * (block + WORD) * self.n_words
            self.waiting[i].partner_patterns = self.waiting[i].patterns + block * self.n_words

    cdef int walk(self, const UnpackedTree* tree, Py_ssize_t first_row, Py_ssize_t first_partner) except -1 nogil:
        cdef Visit* visit = self.waiting
        cdef const UnpackedNode* node
        cdef Py_ssize_t i
        self.first_partner = first_partner
        visit.node = visit.n_on_path = 0
        visit.n_rows = min(self.columns.shape[1] - first_row, <Py_ssize_t>BLOCK)
        visit.partners = ~(<uint64_t>0) >> max(0, first_partner + WORD - self.background.shape[1])
        for i in range(visit.n_rows):
            visit.rows[i] = Explained(first_row + i, visit.partners)
        memset(visit.patterns, 0, visit.n_rows * self.n_words * sizeof(uint64_t))
        memset(visit.partner_patterns, 0, WORD * self.n_words * sizeof(uint64_t))
        while visit >= self.waiting:
            node = tree.nodes + visit.node
            if node.feature < 0:
                self.credit_leaf(tree, node.right, visit)
                visit -= 1
            else:
                count_work(&self.work, (visit.n_rows + WORD) * self.n_words)
                # With the usual case spelt out, its loops have no choice left in them.
                if self.n_words == 1 and not isnan(node.threshold):
                    self.divide(node[0], visit, 1)
                else:
                    self.divide(node[0], visit, self.n_words)
                visit += visit[1].n_rows > 0
            while visit >= self.waiting and not visit.n_rows:
                visit -= 1
        return 0

    cdef inline void divide(self, UnpackedNode split, Visit* right, Py_ssize_t n_words) noexcept nogil:
        """The visit to a split becomes that to its right child, and the next on the stack that to its left."""
        cdef Visit* left = right + 1
        cdef Py_ssize_t position = self.position[split.feature]
        if position >= right.n_on_path or self.on_path[position] != split.feature:
            position = self.position[split.feature] = right.n_on_path
            self.on_path[position] = split.feature
            right.n_on_path += 1
        left.node, left.n_on_path, right.node = right.node + 1, right.n_on_path, split.right

        cdef const double* values = &self.background[split.feature, self.first_partner]
        cdef uint64_t partners = right.partners, off_left = 0, off_right = 0
        cdef uint64_t* to_left = left.partner_patterns
        cdef uint64_t* to_right = right.partner_patterns
        cdef Py_ssize_t i
        cdef Off off
        while partners:
            i = lowest_bit(partners)
            partners &= partners - 1
            off = extend(
                to_right + i * n_words, to_left + i * n_words, to_right + i * n_words, n_words, position,
                goes_right(&split, values[i]),
            )
            off_left |= off.left << i
            off_right |= off.right << i

        cdef Py_ssize_t n_left = 0, n_right = 0
        cdef uint64_t any_left = 0, any_right = 0
        cdef Explained row
        cdef Explained* left_rows = left.rows
        cdef Explained* right_rows = right.rows
        values, to_left, to_right = &self.columns[split.feature, 0], left.patterns, right.patterns
        for i in range(right.n_rows):
            row = right_rows[i]
            off = extend(
                to_right + i * n_words, to_left + n_left * n_words, to_right + n_right * n_words, n_words, position,
                goes_right(&split, values[row.row]),
            )
            partners = row.partners & ~(off_left & -off.left)
            left_rows[n_left] = Explained(row.row, partners)
            n_left, any_left = n_left + (partners != 0), any_left | partners
            partners = row.partners & ~(off_right & -off.right)
            right_rows[n_right] = Explained(row.row, partners)
            n_right, any_right = n_right + (partners != 0), any_right | partners
        left.n_rows, left.partners, right.n_rows, right.partners = n_left, any_left, n_right, any_right

    cdef inline int credit_leaf(self, const UnpackedTree* tree, Py_ssize_t leaf, const Visit* visit) except -1 nogil:
        """The features that the partner is off on gain, and those that the explained row is off on lose."""
        cdef Py_ssize_t first = tree.starts[leaf], stop = tree.starts[leaf + 1]
        while first < stop and tree.slot[first] < self.first_slot:
            first += 1
        while first < stop and tree.slot[stop - 1] >= self.first_slot + self.out.shape[0]:
            stop -= 1
        if first == stop:
            return 0
        cdef Py_ssize_t i, j, entry, n_losing, n_gaining, n_on_path = visit.n_on_path, n_bytes = (n_on_path + 7) // 8
        cdef double* credit = self.credit
        cdef double* out
        cdef const uint64_t* pattern
        cdef const uint64_t* partner_pattern
        cdef uint64_t partners
        cdef double loss, value
        for i in range(visit.n_rows):
            pattern, partners, loss = visit.patterns + i * self.n_words, visit.rows[i].partners, 0
            n_losing = count_ones(pattern, n_bytes)
            for j in range(8 * n_bytes):
                credit[j] = 0
            while partners:
                partner_pattern = visit.partner_patterns + lowest_bit(partners) * self.n_words
                partners &= partners - 1
                n_gaining = count_ones(partner_pattern, n_bytes)
                add_at_ones(credit, partner_pattern, n_bytes, self.weights[n_losing + 1, n_gaining])
                loss += self.weights[n_losing, n_gaining + 1]
            add_at_ones(credit, pattern, n_bytes, -loss)
            for entry in range(first, stop):
                value = (tree.value[entry] - tree.shared[tree.slot[entry]]) * self.scale
                out = &self.out[tree.slot[entry] - self.first_slot, visit.rows[i].row, 0]
                for j in range(n_on_path):
                    out[self.on_path[j]] += value * credit[j]
        return count_work(&self.work, visit.n_rows * n_on_path * (stop - first + 8))


cdef struct Off:  # 1 or 0, in each child, on the split's feature
    uint64_t left, right


cdef inline Off extend(
    const uint64_t* pattern, uint64_t* left, uint64_t* right, Py_ssize_t n_words, size_t position, uint64_t to_right
) noexcept nogil:
    """Write a row's pattern for both children of a split."""
    cdef size_t word = position // WORD if n_words > 1 else 0, bit = position % WORD
    cdef uint64_t old = pattern[word], was_off = old >> bit & 1
    cdef Py_ssize_t i
    for i in range(n_words):
        left[i] = right[i] = pattern[i]
    left[word], right[word] = old | to_right << bit, old | (to_right ^ 1) << bit
    return Off(was_off | to_right, was_off | to_right ^ 1)


cdef inline Py_ssize_t lowest_bit(uint64_t bits) noexcept nogil:
    return bit_length(bits & -bits) - 1


cdef inline uint8_t byte_of(const uint64_t* pattern, size_t i) noexcept nogil:
    return <uint8_t>(pattern[i // 8] >> 8 * (i % 8))


cdef inline Py_ssize_t count_ones(const uint64_t* pattern, Py_ssize_t n_bytes) noexcept nogil:
    cdef Py_ssize_t i, count = 0
    for i in range(n_bytes):
        count += ONES_IN_BYTE[byte_of(pattern, i)]
    return count


cdef inline void add_at_ones(double* totals, const uint64_t* pattern, Py_ssize_t n_bytes, double value) noexcept nogil:
    cdef Py_ssize_t i, bit
    cdef const double* bits
    for i in range(n_bytes):
        bits = BITS_OF_BYTE[byte_of(pattern, i)]
        for bit in range(8):
            totals[8 * i + bit] += value * bits[bit]
