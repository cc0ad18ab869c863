"""Path-dependent Shapley values of one tree, by quadrature. docs/explaining.md derives the method.

At the point t, a feature gives a leaf the factor `cover * (1 - t) + on * t`: `cover` is the share of the weight that
passes the path's splits on that feature, and `on` is whether the row passes them all. Going down multiplies the
factors. Coming up sums the leaves, and credits each step's feature with the change that the step made.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from treeforge._kernels.tree.unpacked_nodes cimport UnpackedNode, goes_right, unpack_nodes
from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.common.workspace cimport Workspace

cdef extern from "simd/compiler.h":
    """
    typedef double Points TF_VECTOR(16) TF_ALIGNED(8);
    static inline Points constant(double x) { return (Points){x, x}; }
    """
    ctypedef double Points  # a function's values at two points
    Points constant(double) noexcept nogil

cdef enum:
    BLOCK = 64  # rows that share the work on a node

cdef enum:  # a row's state at a step, as to the step's feature
    WAS_OFF, TURNS_OFF, STAYS_ON


cdef struct Step:
    int32_t node, end  # the subtree that it leads to
    int32_t feature
    double earlier_cover
    Points credit[3]  # by state
    uint8_t state[BLOCK]
    Points product[BLOCK]
    Points leaf_sum[BLOCK]


cdef struct PathFeature:
    double cover
    uint8_t on[BLOCK]
    Points credit[BLOCK]


@cython.final
cdef class Explainer(Workspace):
    """`weight` is each node's, and `columns` are the rows to explain, of shape (features, rows)."""

    cdef const UnpackedNode* nodes
    cdef const double[::1] weight
    cdef const double[:, ::1] columns
    cdef Step* path
    cdef PathFeature* features
    cdef Py_ssize_t first_row, n_rows
    cdef Points t, rest  # rest is 1 - t
    cdef int64_t work

    def __cinit__(self, routing, weight, Py_ssize_t depth, columns):
        cdef Py_ssize_t i
        self.buffers.append(routing)
        self.nodes, self.weight, self.columns = unpack_nodes(routing, self), weight, columns
        self.path = <Step*>self.reserve(depth + 1, sizeof(Step))
        self.path.end = len(weight)
        self.features = <PathFeature*>self.reserve(len(columns), sizeof(PathFeature))
        for i in range(len(columns)):
            self.features[i].cover = 1
            memset(self.features[i].on, True, BLOCK)

    def explain(
        self, const Py_ssize_t[::1] leaves, const double[::1] values, const double[:, ::1] rule, double[:, ::1] out
    ):
        """Fill `out`, which is shaped like the columns, for a tree that is zero but at these ascending leaves.

        The rows of `rule` are t, 1 - t and the weights of a quadrature with an even number of points.
        """
        cdef Py_ssize_t block, pair, feature, row
        cdef double* credit
        with nogil:
            for block in range((out.shape[1] + BLOCK - 1) // BLOCK):
                self.first_row = block * BLOCK
                self.n_rows = min(out.shape[1] - self.first_row, <Py_ssize_t>BLOCK)
                for pair in range(rule.shape[1] // 2):
                    self.t, self.rest = (<Points*>&rule[0, 0])[pair], (<Points*>&rule[1, 0])[pair]
                    for row in range(self.n_rows):
                        self.path.product[row] = (<Points*>&rule[2, 0])[pair]
                    self.visit(&leaves[0], &values[0], leaves.shape[0])
                for feature in range(out.shape[0]):
                    for row in range(self.n_rows):
                        credit = <double*>&self.features[feature].credit[row]
                        out[feature, self.first_row + row] = credit[0] + credit[1]
                        credit[0] = credit[1] = 0

    cdef int visit(self, const Py_ssize_t* leaves, const double* values, Py_ssize_t n_leaves) except -1 nogil:
        cdef Step* step = self.path
        cdef Py_ssize_t i
        for i in range(n_leaves):
            while step.node != leaves[i]:
                count_work(&self.work, BLOCK)
                self.go_down(step, leaves[i] >= self.nodes[step.node].right)
                step += 1
            self.go_up(step, step.product, values[i])
            step -= 1
            while step != self.path and (i + 1 == n_leaves or leaves[i + 1] >= step.end):
                self.go_up(step, step.leaf_sum, 1)
                step -= 1
        return 0

    cdef inline void go_down(self, Step* parent, bint right) noexcept nogil:
        cdef UnpackedNode split = self.nodes[parent.node]
        cdef PathFeature* feature = self.features + split.feature
        cdef Step* step = parent + 1
        step.node = split.right if right else parent.node + 1
        step.end = parent.end if right else split.right
        step.feature, step.earlier_cover = split.feature, feature.cover

        cdef double share = self.weight[step.node] / self.weight[parent.node], cover = feature.cover * share
        cdef Points earlier = feature.cover * self.rest + self.t, factor = cover * self.rest + self.t
        cdef Points earlier_credit = constant(1 - feature.cover) / earlier
        cdef Points[3] change
        change[WAS_OFF], step.credit[WAS_OFF] = constant(share), constant(0)
        change[TURNS_OFF], step.credit[TURNS_OFF] = cover * self.rest / earlier, -1 / self.rest - earlier_credit
        change[STAYS_ON], step.credit[STAYS_ON] = factor / earlier, constant(1 - cover) / factor - earlier_credit
        feature.cover = cover

        cdef const double* column = &self.columns[split.feature, self.first_row]
        cdef Py_ssize_t row, n_rows = self.n_rows
        cdef uint8_t was_on
        for row in range(n_rows):
            was_on = feature.on[row]
            feature.on[row] = was_on & (goes_right(&split, column[row]) == right)
            step.state[row] = was_on + feature.on[row]
        for row in range(n_rows):
            step.product[row] = parent.product[row] * change[step.state[row]]

    cdef inline void go_up(self, Step* step, const Points* sums, double scale) noexcept nogil:
        cdef PathFeature* feature = self.features + step.feature
        cdef Step* parent = step - 1
        cdef Py_ssize_t row, n_rows = self.n_rows
        cdef Points total
        for row in range(n_rows):
            total = scale * sums[row]
            feature.credit[row] += total * step.credit[step.state[row]]
            parent.leaf_sum[row] += total
            step.leaf_sum[row] = constant(0)
        for row in range(n_rows):
            feature.on[row] = step.state[row] != WAS_OFF
        feature.cover = step.earlier_cover
