from treeforge._kernels.simd.dispatch import LEVEL

cdef extern from "simd/fit/routines.h":
    const Routines* tf_routines_for(int level)

simd = tf_routines_for(LEVEL)
