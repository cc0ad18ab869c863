from libc.stdint cimport int32_t, int64_t

from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.tree.unpacked_nodes cimport UnpackedNode


cdef struct UnpackedTree:
    const UnpackedNode* nodes
    const double* weight  # by node
    const int64_t* starts  # by leaf, and one more: its run in `slot` and `value`
    const int32_t* slot  # ascending within a leaf
    const double* value
    const double* shared  # by slot: the part that all leaves have. SHAP values keep more digits without it.
    double largest  # absolute value
    Py_ssize_t n_nodes, depth
    Py_ssize_t most_on_path  # distinct features


cdef class UnpackedForest(Workspace):
    cdef UnpackedTree* trees
    cdef readonly Py_ssize_t n_trees, n_nodes, n_features, n_slots, depth, most_on_path
    cdef readonly double scale  # a power of two, by which kernels multiply the values so that no sum overflows
