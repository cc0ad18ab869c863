"""Path-dependent Shapley values and interaction values, by quadrature. docs/explaining.md derives the method.

At the point t, a feature gives a leaf the factor `cover * (1 - t) + on * t`: `cover` is the share of the weight that
passes the path's splits on that feature, and `on` is whether the row passes them all. Its credit is `on - cover` over
that factor. Going down multiplies the factors. Coming up sums the leaves, and gives each step's feature that sum times
the change that the step made to its credit. A pair of features gets the same, times the other one's credit.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.explain.unpacked_forest cimport UnpackedForest, UnpackedTree
from treeforge._kernels.tree.unpacked_nodes cimport UnpackedNode, goes_right

cdef extern from "simd/compiler.h":
    """
    typedef double Points TF_VECTOR(16) TF_ALIGNED(8);
    static inline Points constant(double x) { return (Points){x, x}; }
    static inline double add_both(Points p) { return p[0] + p[1]; }
    """
    ctypedef double Points  # a function's values at two points
    Points constant(double) noexcept nogil
    double add_both(Points) noexcept nogil

cdef enum:
    BLOCK = 32  # rows that share the work on a node
    MAX_SLOTS = 32  # in one pass
    MAX_PAIRS = 8  # of points in one pass

cdef enum:  # a row's state at a step, as to the step's feature
    WAS_OFF, TURNS_OFF, STAYS_ON

SLOTS_AT_ONCE = MAX_SLOTS


cdef struct OneRow:
    char unused

cdef struct SomeRows:
    char unused

ctypedef fused Block:  # A null pointer to one selects a copy of the code. That for one row has no loops over rows.
    OneRow
    SomeRows


cdef struct Step:  # from a node to its child. "A function" is its values at the points, in `n_pairs` of Points.
    int32_t node, end  # the subtree that it leads to
    int32_t feature
    Step* earlier  # the last step on the same feature, or the root
    double cover
    uint8_t state[BLOCK]
    Points inverse[MAX_PAIRS]  # a function: one over the factor of a row that is on
    Points credit[MAX_PAIRS]  # a function: that of a row that is on
    Points gain[3][MAX_PAIRS]  # a function for each state: the change in credit, which is zero for WAS_OFF
    Points* product  # a function for each row
    Points* sums  # a function for each slot and row, but only `slots` are set
    Py_ssize_t n_slots
    uint8_t slots[MAX_SLOTS]
    uint8_t has_slot[MAX_SLOTS]


def add_path_values(UnpackedForest forest, trees, slots, rules, columns, double[:, :, :, ::1] out):
    """Add the values of a range of trees and of at most SLOTS_AT_ONCE slots, times the forest's scale, to `out`.

    `columns` has the shape (features, rows), and `out` (slots, 1, features, rows). If `out` has the shape (slots,
    1 + features, features, rows), the rest of it gets interactions: a pair's, both ways together, is the sum of its
    two cells. `rules(n)` gives the rows t, 1 - t and weights of a quadrature of n points.
    """
    cdef PathExplainer explainer = PathExplainer(forest, slots, columns, out)
    cdef const double[:, ::1] rule
    cdef Py_ssize_t tree, n_points, n_in_rule = 0
    for tree in range(trees.start, trees.stop):
        n_points = 2 * count_pairs(forest.trees[tree].most_on_path)
        if n_points:
            if n_points != n_in_rule:
                rule, n_in_rule = rules(n_points), n_points
            with nogil:
                explainer.explain(forest.trees + tree, rule)


cdef inline Py_ssize_t count_pairs(Py_ssize_t n_features) noexcept nogil:
    """Half as many points as a path has features give the exact integral."""
    return (n_features + 3) // 4


@cython.final
cdef class PathExplainer(Workspace):
    cdef const double[:, ::1] columns
    cdef double[:, :, :, ::1] out
    cdef double scale
    cdef Py_ssize_t first_slot, n_slots, first_row, n_rows
    cdef const UnpackedTree* tree
    cdef const Points* t
    cdef const Points* rest  # 1 - t
    cdef Points off_credit[MAX_PAIRS]  # a function: that of a row that is off, at any step
    cdef Points gained[BLOCK * MAX_PAIRS]  # a function for each row
    cdef Step* path
    cdef Step** latest  # by feature: the path's last step on it, or the root
    cdef int32_t* on_path  # the distinct features
    cdef Py_ssize_t n_on_path
    cdef int64_t work

    def __cinit__(self, UnpackedForest forest, slots, columns, out):
        self.columns, self.out, self.scale = columns, out, forest.scale
        self.first_slot, self.n_slots = slots.start, len(slots)
        self.on_path = <int32_t*>self.reserve(forest.most_on_path, sizeof(int32_t))
        self.path = <Step*>self.reserve(forest.depth + 1, sizeof(Step))
        cdef Py_ssize_t i, size = min(columns.shape[1], BLOCK) * min(count_pairs(forest.most_on_path), MAX_PAIRS)
        cdef Points* functions = <Points*>self.reserve((forest.depth + 1) * (1 + self.n_slots) * size, sizeof(Points))
        for i in range(forest.depth + 1):
            self.path[i].product = functions + i * (1 + self.n_slots) * size
            self.path[i].sums = self.path[i].product + size
        self.path.cover = 1
        memset(self.path.state, STAYS_ON, BLOCK)
        for i in range(MAX_PAIRS):
            self.path.inverse[i] = constant(1)
        self.latest = <Step**>self.reserve(forest.n_features, sizeof(Step*))
        for i in range(forest.n_features):
            self.latest[i] = self.path

    cdef int explain(self, const UnpackedTree* tree, const double[:, ::1] rule) except -1 nogil:
        cdef Py_ssize_t block, row, i, point, n_pairs
        self.tree, self.path.end = tree, tree.n_nodes
        for block in range((self.columns.shape[1] + BLOCK - 1) // BLOCK):
            self.first_row = block * BLOCK
            self.n_rows = min(self.columns.shape[1] - self.first_row, <Py_ssize_t>BLOCK)
            point = 0
            while point < rule.shape[1]:
                n_pairs = min((rule.shape[1] - point) // 2, <Py_ssize_t>MAX_PAIRS)
                self.t, self.rest = <const Points*>&rule[0, point], <const Points*>&rule[1, point]
                for i in range(n_pairs):
                    self.off_credit[i] = -1 / self.rest[i]
                    for row in range(self.n_rows):
                        self.path.product[row * n_pairs + i] = (<const Points*>&rule[2, point])[i]
                if self.n_rows == 1:
                    self.visit(<OneRow*>NULL, n_pairs)
                else:
                    self.visit(<SomeRows*>NULL, n_pairs)
                point += 2 * n_pairs
        return 0

    cdef inline int visit(self, Block* block, Py_ssize_t n_pairs) except -1 nogil:
        """Go to each leaf that has a value in one of the slots."""
        cdef const UnpackedTree* tree = self.tree
        cdef Step* step = self.path
        cdef Py_ssize_t node, leaf, entry, slot
        cdef double value
        for node in range(tree.n_nodes):
            if tree.nodes[node].feature >= 0:
                continue
            leaf = tree.nodes[node].right
            for entry in range(tree.starts[leaf], tree.starts[leaf + 1]):
                slot = tree.slot[entry] - self.first_slot
                if not 0 <= slot < self.n_slots:
                    continue
                while step.end <= node:
                    self.go_up(block, step, n_pairs)
                    step -= 1
                while step.node != node:
                    self.go_down(block, step, node >= tree.nodes[step.node].right, n_pairs)
                    step += 1
                value = (tree.value[entry] - tree.shared[tree.slot[entry]]) * self.scale
                self.hand_up(block, step, slot, step.product, value, n_pairs)
        while step != self.path:
            self.go_up(block, step, n_pairs)
            step -= 1
        return 0

    cdef inline void go_down(self, Block* block, Step* parent, bint right, Py_ssize_t n_pairs) noexcept nogil:
        cdef UnpackedNode split = self.tree.nodes[parent.node]
        cdef Step* earlier = self.latest[split.feature]
        cdef Step* step = parent + 1
        step.node = split.right if right else parent.node + 1
        step.end = parent.end if right else split.right
        step.feature, step.earlier, self.latest[split.feature] = split.feature, earlier, step
        if earlier == self.path:
            self.on_path[self.n_on_path] = split.feature
            self.n_on_path += 1

        cdef const double* column = &self.columns[split.feature, self.first_row]
        cdef Py_ssize_t i, row, n_rows = 1 if Block is OneRow else self.n_rows
        for row in range(n_rows):
            step.state[row] = (earlier.state[row] >> 1) << (goes_right(&split, column[row]) == right)

        # One row needs only the functions of its own state.
        cdef double share = self.tree.weight[step.node] / self.tree.weight[parent.node], cover = earlier.cover * share
        cdef Points[3][MAX_PAIRS] change  # in the product
        cdef Points factor
        step.cover = cover
        if Block is SomeRows or step.state[0] == WAS_OFF:
            for i in range(n_pairs):
                change[WAS_OFF][i] = constant(share)
        if Block is SomeRows or step.state[0] == TURNS_OFF:
            for i in range(n_pairs):
                change[TURNS_OFF][i] = cover * self.rest[i] * earlier.inverse[i]
                step.gain[TURNS_OFF][i] = self.off_credit[i] - earlier.credit[i]
        if Block is SomeRows or step.state[0] == STAYS_ON:
            for i in range(n_pairs):
                factor = cover * self.rest[i] + self.t[i]
                step.inverse[i] = 1 / factor
                step.credit[i] = (1 - cover) * step.inverse[i]
                change[STAYS_ON][i] = factor * earlier.inverse[i]
                step.gain[STAYS_ON][i] = step.credit[i] - earlier.credit[i]

        cdef const Points* source = parent.product
        cdef const Points* factors
        cdef Points* product = step.product
        for row in range(n_rows):
            factors = change[step.state[row]]
            for i in range(n_pairs):
                product[row * n_pairs + i] = source[row * n_pairs + i] * factors[i]

    cdef inline int go_up(self, Block* block, Step* step, Py_ssize_t n_pairs) except -1 nogil:
        cdef Py_ssize_t i, slot
        for i in range(step.n_slots):
            slot = step.slots[i]
            self.hand_up(block, step, slot, step.sums + slot * self.n_rows * n_pairs, 1, n_pairs)
            step.has_slot[slot] = False
        step.n_slots = 0
        self.latest[step.feature] = step.earlier
        self.n_on_path -= step.earlier == self.path
        return 0

    cdef inline int hand_up(
        self, Block* block, Step* step, Py_ssize_t slot, const Points* sums, double value, Py_ssize_t n_pairs
    ) except -1 nogil:
        """Credit the step's feature for `value * sums`, and add that to the sums of the step before it."""
        cdef Step* parent = step - 1
        cdef Py_ssize_t i, row, n_rows = 1 if Block is OneRow else self.n_rows
        cdef Points* parent_sums = parent.sums + slot * n_rows * n_pairs
        cdef double* out = &self.out[slot, 0, step.feature, self.first_row]
        cdef const Points* gain
        cdef Points total, term
        cdef bint adds = parent.has_slot[slot]
        if not adds:
            parent.has_slot[slot], parent.slots[parent.n_slots] = True, slot
            parent.n_slots += 1
        for row in range(n_rows):
            gain, total = step.gain[step.state[row]], constant(0)
            for i in range(n_pairs):
                term = value * sums[row * n_pairs + i]
                total += term * gain[i]
                parent_sums[row * n_pairs + i] = parent_sums[row * n_pairs + i] + term if adds else term
            out[row] += add_both(total)
        if self.out.shape[1] > 1:
            self.credit_pairs(step, slot, sums, value, n_pairs)
        return count_work(&self.work, n_rows * n_pairs)

    cdef inline int credit_pairs(
        self, Step* step, Py_ssize_t slot, const Points* sums, double value, Py_ssize_t n_pairs
    ) except -1 nogil:
        """Only the rows that were still on have a change in credit, and deep in a tree they are few."""
        cdef Py_ssize_t i, j, k, row, n_changed = 0
        cdef uint8_t[BLOCK] changed
        cdef Step* other
        cdef const Points* credit
        cdef Points* gained = self.gained
        cdef Points total
        cdef double* out
        for row in range(self.n_rows):
            changed[n_changed] = row
            n_changed += step.state[row] != WAS_OFF
        for k in range(n_changed):
            row = changed[k]
            for i in range(n_pairs):
                gained[k * n_pairs + i] = value * sums[row * n_pairs + i] * step.gain[step.state[row]][i]
        for j in range(self.n_on_path if n_changed else 0):
            other = self.latest[self.on_path[j]]
            if other == step:
                continue
            out = &self.out[slot, 1 + step.feature, other.feature, self.first_row]
            for k in range(n_changed):
                row = changed[k]
                credit, total = &other.credit[0] if other.state[row] == STAYS_ON else &self.off_credit[0], constant(0)
                for i in range(n_pairs):
                    total += gained[k * n_pairs + i] * credit[i]
                out[row] += add_both(total)
        return count_work(&self.work, self.n_on_path * n_changed * n_pairs)
