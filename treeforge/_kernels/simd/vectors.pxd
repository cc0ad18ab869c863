"""The vector routines of tree growing; simd/fit/routines.h describes them."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

cdef extern from "simd/fit/routines.h" nogil:
    enum:
        PADDING "TF_PADDING"
        COPIES "TF_COPIES"
        COARSE_RESPONSES "TF_COARSE_RESPONSES"
        FEW_CLASSES "TF_FEW_CLASSES"
        BYTE_WEIGHT "TF_BYTE_WEIGHT"
        TARGET_BITS "TF_TARGET_BITS"
        SCREEN_ROWS "TF_SCREEN_ROWS"
        SCREEN_ORDERINGS "TF_SCREEN_ORDERINGS"
        ROW_PITCH "TF_ROW_PITCH"
        CUT_PITCH "TF_CUT_PITCH"
        SKETCH_RESPONSES "TF_SKETCH_RESPONSES"
        MOST_LANES "TF_MOST_LANES"
        BATCH_ROWS "TF_BATCH_ROWS"
        BATCH_PITCH "TF_BATCH_PITCH"
        BATCH_DRAWS "TF_BATCH_DRAWS"
        WHERE_MISSING "TF_WHERE_MISSING"
        ALWAYS "TF_ALWAYS"
        PURE "TF_PURE"
        SKETCHED "TF_SKETCHED"
        NOT_SKETCHED "TF_NOT_SKETCHED"
        GINI "TF_GINI"
        ENTROPY "TF_ENTROPY"
        SQUARES "TF_SQUARES"
        DEVIANCE "TF_DEVIANCE"

    ctypedef struct Span "tf_span":
        int32_t low, high

    ctypedef struct Stretch "tf_stretch":
        int32_t start, stop

    ctypedef struct Taken "tf_taken":
        int32_t rows
        int64_t weight

    ctypedef struct Extent "tf_extent":
        double low, high
        bint has_missing

    ctypedef struct Field "tf_field":
        Py_ssize_t word, next_word
        int32_t shift, next_shift, mask, is_unusual

    ctypedef struct Features "tf_features":
        const int32_t* words
        const Field* fields
        Stretch* constant_in
        Stretch node

    ctypedef struct Rows "tf_rows":
        const int32_t* rows
        const int32_t* counts
        const double* weights

    ctypedef struct Sketch "tf_sketch":
        int32_t kind, n, min_rows, n_outputs, n_sums
        bint needs_positive_sums
        int32_t* words
        const int32_t* slots
        size_t pitch
        int32_t n_cuts, commonest

    ctypedef struct Draw "tf_draw":
        int32_t feature, number

    ctypedef struct Queued "tf_queued":
        Draw draw
        Span span
        int64_t missing
        double threshold

    ctypedef struct Cuts "tf_cuts":
        int32_t codes[CUT_PITCH]
        int32_t orderings[CUT_PITCH]
        int32_t open[CUT_PITCH]

    ctypedef struct Screen "tf_screen":
        int32_t count, n_open
        float lowest_open
        bint has_single_cuts, is_left_heavier
        bint is_pure[2]
        int32_t (*codes)[ROW_PITCH]
        Cuts* cuts
        Queued queue[SCREEN_ORDERINGS]

    ctypedef struct CodePlace "tf_code_place":
        int32_t byte, shift, mask, has_missing

    ctypedef struct BatchTable "tf_batch_table":
        const uint8_t* by_row
        uint32_t row_pitch
        CodePlace* places
        uint8_t* differences
        const void** columns
        bint by_code, has_singles
        Py_ssize_t value_stride

    ctypedef struct Batch "tf_batch":
        BatchTable table
        int32_t min_rows, n_outputs, max_features, n_drawable, counts_are_ones, count, n
        const int32_t* rows
        const int32_t* counts
        const int32_t* drawable
        const double* real_weights
        int32_t[MOST_LANES] starts, sizes, varies, may_be_missing, missing, rounds, cuts
        uint64_t seeds[MOST_LANES]
        int32_t[BATCH_DRAWS][MOST_LANES] features, draws
        int32_t* codes
        double thresholds[BATCH_DRAWS][MOST_LANES]
        double* values
        int32_t neighbours[2][MOST_LANES]
        unsigned unfinished, with_cuts, decided, left_heavier
        unsigned pure_sides[2]
        void* room

    ctypedef struct Swaps "tf_swaps":
        int32_t* places
        int32_t count

    ctypedef struct Cut "tf_cut":
        double gain
        int32_t code
        int64_t left_weight

    ctypedef struct Bins "tf_bins":
        Span span
        int32_t shift, count, n_copies, stride, n, min_rows
        int32_t* rows
        float* upper_bounds

    ctypedef struct Bounds "tf_bounds":
        float reached, upper_bound

    ctypedef struct ClassNode "tf_class_node":
        int32_t n, n_classes, n_first_classes, n_outputs, weight, largest_count
        size_t pitch
        const int32_t* slots
        const int32_t* counts
        const int32_t* classes
        const int64_t* totals

    ctypedef struct PackedNode "tf_packed_node":
        int32_t n_quads
        uint16_t* fields
        int32_t* cells

    ctypedef struct Response "tf_response":
        float mean, largest_rise, largest_fall

    ctypedef struct CoarseNode "tf_coarse_node":
        int32_t n, n_responses, weight
        bint is_deviance
        float least_sum
        const int32_t* weights
        int32_t* quads
        size_t pitch
        Response* responses

    ctypedef struct Routines "tf_routines":
        int lanes, batch_bytes, batch_word_bytes
        Span gather(const uint8_t*, size_t, int, int32_t, const int32_t*, int, int32_t*) noexcept nogil
        Span unpack(const int32_t*, const Field*, int, int32_t*) noexcept nogil
        int select(const int32_t*, int, int32_t, int32_t, int32_t*) noexcept nogil
        void find_neighbours(const int32_t*, int, int32_t, const int32_t*, int32_t*) noexcept nogil
        int find_swaps(const int32_t*, int, int32_t, Swaps*) noexcept nogil
        void swap_items(const Swaps*, int32_t*, int, size_t) noexcept nogil
        int partition(const int32_t*, int, int32_t, int32_t*, int, size_t, int32_t*) noexcept nogil
        void count_smaller(const int32_t*, int, int32_t*) noexcept nogil
        int list_classes(const ClassNode*, int32_t*) noexcept nogil
        Taken weigh_classes(const int32_t*, int32_t, int32_t, const ClassNode*, int64_t*) noexcept nogil
        Extent read_doubles(const double*, size_t, const int32_t*, int, double*) noexcept nogil
        Extent extent(const double*, int) noexcept nogil
        bint offset_integers(const double*, int, double, int32_t, int32_t*) noexcept nogil
        void compare(const double*, int, double, bint, int32_t*) noexcept nogil
        double read_weights(const double*, const int32_t*, int, void*) noexcept nogil
        int64_t fix_weights(int64_t*, int, double, double) noexcept nogil
        double sum_distances(const double*, const int32_t*, const int64_t*, int, double, double) noexcept nogil
        Extent find_nearest(const double*, int, double, double) noexcept nogil
        int64_t fix_targets(const double*, const int32_t*, int, double, double, bint, int64_t*) noexcept nogil
        Taken weigh_terms(
            const int32_t*, int, int32_t, int32_t, const int32_t*, const int64_t*, int64_t*
        ) noexcept nogil
        Taken weigh_class(
            const int32_t*, int, int32_t, int32_t, const int64_t*, const int32_t*, int32_t, int64_t*
        ) noexcept nogil
        int32_t coarsen_weights(const int64_t*, int, int32_t*, int32_t*) noexcept nogil
        void make_quads(const double*, size_t, double, const double*, double, CoarseNode*) noexcept nogil
        Bounds bound_coarse_bins(const int32_t*, const Bins*, const CoarseNode*, int32_t*) noexcept nogil
        void pack_outputs(const ClassNode*, const PackedNode*) noexcept nogil
        void weigh_packed(const PackedNode*, const int32_t*, int, int64_t*) noexcept nogil
        void add_packed_to_bins(const int32_t*, const Bins*, const PackedNode*, int32_t*) noexcept nogil
        bint sketch_classes(const int32_t*, const int32_t*, Sketch*) noexcept nogil
        int count_others(const int32_t*, int, int32_t) noexcept nogil
        int sketch_targets(const Rows*, const double*, double*, Sketch*) noexcept nogil
        int sketch_indicators(const Rows*, const int32_t*, Sketch*) noexcept nogil
        int queue_features(Screen*, const Features*, const Draw*, int) noexcept nogil
        int screen(Screen*, const Sketch*) noexcept nogil
        bint sketch_batch_classes(Batch*, const int32_t*, size_t, int) noexcept nogil
        bint sketch_batch_targets(Batch*, const double*, int) noexcept nogil
        int draw_batch_features(Batch*) noexcept nogil
        void try_batch_codes(Batch*, int) noexcept nogil
        void read_batch_codes(Batch*, int) noexcept nogil
        void read_batch_sides(Batch*, int) noexcept nogil
        void try_batch_sides(Batch*, int) noexcept nogil
        void close_batch(Batch*) noexcept nogil
        void add_to_bins(const int32_t*, int, const Bins*, const int32_t*, const int32_t*, int32_t*) noexcept nogil
        void join_copies(const Bins*, int32_t*) noexcept nogil
        Bounds bound_gini(const Bins*, const int32_t*, const ClassNode*, int32_t*) noexcept nogil
        Bounds bound_entropy(const Bins*, const int32_t*, const ClassNode*, int32_t*) noexcept nogil

cdef const Routines* simd
