"""The lanes of a walk, and the vector routines that move them; simd/walk.h describes both."""

from libc.stdint cimport int32_t, uint32_t

cdef extern from "simd/walk.h" nogil:
    enum:
        SPLIT_WORDS "TF_SPLIT_WORDS"
        KEY_PAST_BITMAPS "TF_KEY_PAST_BITMAPS"
        LANE_BITS "TF_LANE_BITS"
        BATCH_LANES "TF_BATCH_LANES"
        MAX_WALKING "TF_MAX_WALKING"
        TOP_LEVELS "TF_TOP_LEVELS"

    ctypedef struct Lanes "tf_lanes":
        uint32_t* place
        uint32_t* tag
        Py_ssize_t n

    ctypedef struct Top "tf_top":
        uint32_t* key
        uint32_t* test
        uint32_t* place
        int n_levels

    ctypedef struct Walk "tf_walk":
        const uint32_t* splits
        const int32_t* tile
        const char* ahead
        const char* ahead_end
        bint has_levels
        Lanes walking, unsure
        int32_t* payloads

    ctypedef struct Steps "tf_steps":
        void (*prepare)() noexcept nogil
        void (*descend)(Walk*, const Top*, Py_ssize_t first) noexcept nogil
        void (*advance)(Walk*, int n_steps) noexcept nogil

    const Steps* tf_steps_for(int level)
