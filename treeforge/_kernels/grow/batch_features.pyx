from libc.stdint cimport UINT32_MAX, uint8_t

from treeforge._kernels.grow.feature_codes cimport Feature
from treeforge._kernels.grow.ordering cimport NO_MISSING
from treeforge._kernels.simd.vectors cimport BATCH_ROWS, CodePlace, simd
from treeforge._kernels.table.cells cimport FLOAT32, FLOAT64

cdef enum:
    COARSE_BITS = 4  # a feature of so few is often constant in a small node
    CELLS_PER_VALUE = 8  # with so many, the codes and their values stay in the cache better than X does


cdef class BatchFeatures(Workspace):
    """What `FeatureCodes` is to one node: it turns the features of a round into codes, and has them tried."""

    def __init__(self, FeatureCodes features):
        self.features, self.level_codes = features, <int32_t*>self.reserve(BATCH_ROWS, sizeof(int32_t))
        if features.ranks is not None:
            locate_codes(self, features)
        if features.random_thresholds:
            locate_values(self, features)

    cdef int try_round(self, Batch* batch, int round) except -1 nogil:
        cdef int32_t feature
        cdef int lane
        if self.features.random_thresholds:
            simd.read_batch_sides(batch, round)
        else:
            simd.read_batch_codes(batch, round)
        for lane in range(0 if self.features.levels is None else batch.count):
            feature = batch.features[round][lane]
            if feature >= 0 and self.features.features[feature].n_levels:
                order_levels(self, batch, round, lane)
        if self.features.random_thresholds:
            simd.try_batch_sides(batch, round)
        else:
            simd.try_batch_codes(batch, round)
        return 0


cdef bint can_read(FeatureCodes features) except -1:
    """Lanes find a code by an offset of 32 bits, and read values of one type."""
    if features.ranks is None:
        return has_float_block(features) and features.random_thresholds
    return features.ranks.by_row.size <= UINT32_MAX and (features.levels is None or features.level_orders is not None)


cdef bint has_float_block(FeatureCodes features) except -1:
    if features.columns.is_sparse:
        return False
    return len(features.columns.table.blocks) == 1 and features.columns.cells.type in (FLOAT32, FLOAT64)


cdef locate_codes(BatchFeatures self, FeatureCodes features):
    cdef BatchTable* table = &self.table
    cdef const Feature* column
    cdef Py_ssize_t f, n_features = features.columns.n_features, n_coarse = 0
    table.by_row, table.row_pitch = features.features[0].by_row, features.row_pitch
    table.places = <CodePlace*>self.reserve(1 + n_features, sizeof(CodePlace)) + 1
    for f in range(n_features):
        column = &features.features[f]
        table.places[f] = CodePlace(column.by_row - table.by_row, column.shift, column.mask, column.has_missing)
        n_coarse += column.mask < 1 << COARSE_BITS
    if 4 * n_coarse >= n_features:  # fewer do not repay a pass over whole rows
        table.differences = <uint8_t*>self.reserve(simd.lanes * table.row_pitch, sizeof(uint8_t))


cdef locate_values(BatchFeatures self, FeatureCodes features):
    cdef BatchTable* table = &self.table
    cdef Py_ssize_t f, n_features = features.columns.n_features, n_cells = n_features * features.columns.n_rows
    if features.ranks is not None:
        n_values = sum(map(len, features.ranks.values))
        table.by_code = CELLS_PER_VALUE * n_values <= n_cells or not has_float_block(features)
    table.has_singles = features.has_singles if table.by_code else features.columns.cells.type == FLOAT32
    table.value_stride = features.ranks.values[0].itemsize if table.by_code else features.columns.cells.stride
    table.columns = <const void**>self.reserve(1 + n_features, sizeof(void*)) + 1
    for f in range(-1, n_features):
        if table.by_code:
            table.columns[f] = features.code_values[max(f, 0)]
        else:
            table.columns[f] = features.columns.cells[max(f, 0)].data


cdef inline int order_levels(BatchFeatures self, Batch* batch, int round, int lane) except -1 nogil:
    """Replace what the vectors have read, which took a categorical feature for an ordered one."""
    cdef int32_t* codes = self.level_codes
    cdef Py_ssize_t i, n = batch.sizes[lane], lanes = simd.lanes
    self.features.visit(batch.rows + batch.starts[lane], batch.starts[lane], n, batch.seeds[lane])
    cdef int32_t cut = self.features.order_few_rows(batch.features[round][lane], batch.draws[round][lane], codes)
    batch.may_be_missing[lane], batch.missing[lane], batch.varies[lane] = False, NO_MISSING, cut > 0
    for i in range(n if self.features.random_thresholds else 0):
        codes[i] = codes[i] >= cut
    for i in range(batch.n):
        batch.codes[i * lanes + lane] = codes[i if i < n else 0]
    return 0
