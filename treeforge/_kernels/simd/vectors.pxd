"""The vector routines of tree growing; simd/fit/routines.h describes them."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t

cdef extern from "simd/fit/routines.h" nogil:
    enum:
        PADDING "TF_PADDING"
        FEW_CLASSES "TF_FEW_CLASSES"
        MAX_PAIR_ROWS "TF_MAX_PAIR_ROWS"
        MAX_PAIR_WEIGHT "TF_MAX_PAIR_WEIGHT"
        CUT_PITCH "TF_CUT_PITCH"
        TARGET_BITS "TF_TARGET_BITS"
        CONSTANT "TF_CONSTANT"
        UNBOUNDED "TF_UNBOUNDED"

    ctypedef struct Span "tf_span":
        int32_t low, high

    ctypedef struct Taken "tf_taken":
        int32_t rows, weight

    ctypedef struct Extent "tf_extent":
        double low, high
        bint has_missing

    ctypedef struct Field "tf_field":
        int32_t word, mask
        uint8_t shift, runs_on, has_missing, is_categorical

    ctypedef struct Screen "tf_screen":
        const int32_t* words
        const int32_t* features
        size_t pitch
        const Field* fields
        int32_t count, min_rows
        int32_t* bounds

    ctypedef struct Cut "tf_cut":
        double gain
        int32_t code
        int64_t left_weight

    ctypedef struct Bins "tf_bins":
        Span span
        int32_t shift, count, stride, n, min_rows
        int32_t* rows
        float* upper_bounds

    ctypedef struct Bounds "tf_bounds":
        float reached, upper_bound

    ctypedef struct ClassNode "tf_class_node":
        int32_t n, n_classes, n_first_classes, n_outputs, weight, n_cuts, commonest
        size_t pitch
        const int32_t* slots
        const int32_t* counts
        const int32_t* classes
        const int64_t* totals
        int32_t* words
        double unsplit

    ctypedef struct SumNode "tf_sum_node":
        int32_t weight
        int64_t sum
        int32_t* words

    ctypedef struct Cuts "tf_cuts":
        int32_t n, n_outputs, weight
        size_t pitch
        const int32_t* counts
        const int64_t* terms
        const int64_t* totals
        const double* origins
        int32_t* codes
        int64_t* weights
        int64_t* sums
        double* gains

    ctypedef struct PackedNode "tf_packed_node":
        int32_t n_quads
        uint16_t* fields
        int32_t* cells

    ctypedef struct Response "tf_response":
        float mean

    ctypedef struct CoarseNode "tf_coarse_node":
        int32_t n, n_responses, weight
        bint is_deviance
        float least_sum
        const int32_t* weights
        int32_t* residuals
        int32_t* quads
        size_t pitch
        Response* responses

    ctypedef struct Routines "tf_routines":
        int lanes
        Span gather(const uint8_t*, size_t, int, int32_t, const int32_t*, int, int32_t*) noexcept nogil
        Span unpack(const int32_t*, size_t, const Field*, int, int32_t*) noexcept nogil
        int select(const int32_t*, int, int32_t, int32_t, int32_t*) noexcept nogil
        void find_neighbours(const int32_t*, int, int32_t, const int32_t*, int32_t*) noexcept nogil
        int partition(const int32_t*, int, int32_t, int32_t*, int, size_t, int32_t*) noexcept nogil
        void count_smaller(const int32_t*, int, int32_t*) noexcept nogil
        int list_classes(const int32_t*, int, int32_t*) noexcept nogil
        Taken weigh_classes(const int32_t*, int32_t, int32_t, const ClassNode*, int64_t*) noexcept nogil
        void pack_classes(const ClassNode*) noexcept nogil
        Extent extent(const double*, int) noexcept nogil
        bint offset_integers(const double*, int, double, int32_t, int32_t*) noexcept nogil
        void compare(const double*, int, double, bint, int32_t*) noexcept nogil
        void count_lower_values(const double*, int, int32_t*) noexcept nogil
        int64_t fix_targets(const double*, const int32_t*, int, double, double, int64_t*) noexcept nogil
        Taken weigh_terms(
            const int32_t*, int, int32_t, int32_t, const int32_t*, const int64_t*, int64_t*
        ) noexcept nogil
        double sum_distances(const double*, const int32_t*, int, double, double) noexcept nogil
        void make_residuals(const double*, double, double, double, int, CoarseNode*) noexcept nogil
        void pack_quads(const CoarseNode*) noexcept nogil
        Bounds bound_coarse_bins(const int32_t*, const Bins*, const CoarseNode*, int32_t*) noexcept nogil
        Bounds bound_coarse_pairs(const int32_t*, int32_t, int, const CoarseNode*, float*) noexcept nogil
        double score_cuts(const int32_t*, int32_t, int, Cuts*) noexcept nogil
        int take_best_cut(const Cuts*, double*) noexcept nogil
        void pack_outputs(const ClassNode*, const PackedNode*) noexcept nogil
        void weigh_packed(const PackedNode*, const int32_t*, int, int64_t*) noexcept nogil
        void add_packed_to_bins(const int32_t*, const Bins*, const PackedNode*, int32_t*) noexcept nogil
        void pair_classes(const int32_t*, int, int32_t, int, const ClassNode*, Cut*) noexcept nogil
        void pair_sums(const int32_t*, int, int32_t, int, const SumNode*, Cut*) noexcept nogil
        int screen_gini(const Screen*, const ClassNode*) noexcept nogil
        int screen_entropy(const Screen*, const ClassNode*) noexcept nogil
        int screen_sums(const Screen*, int, const int32_t*, const int64_t*, const SumNode*, int) noexcept nogil
        void add_to_bins(const int32_t*, int, const Bins*, const int32_t*, const int32_t*, int32_t*) noexcept nogil
        Bounds bound_gini(const Bins*, const int32_t*, const ClassNode*, int32_t*) noexcept nogil
        Bounds bound_entropy(const Bins*, const int32_t*, const ClassNode*, int32_t*) noexcept nogil

cdef const Routines* simd
