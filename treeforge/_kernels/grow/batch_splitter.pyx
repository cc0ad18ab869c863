from libc.stdint cimport int32_t

from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.grow.batch_features cimport can_read
from treeforge._kernels.grow.feature_codes cimport FEW_ROWS
from treeforge._kernels.grow.ordering cimport MISSING_LEFT, NO_MISSING
from treeforge._kernels.grow.tree_rows cimport COUNT_LIST
from treeforge._kernels.simd.vectors cimport BATCH_DRAWS, BATCH_PITCH, BATCH_ROWS, simd

cdef enum:
    FEW_WORDS = 8  # of a sketch; a batch takes as many as its most varied node


cdef class BatchSplitter(Workspace):
    """Splits small nodes several at a time, one in each vector lane, just as `Splitter` would split them one by one."""

    def __init__(self, Splitter splitter, settings):
        self.splitter, self.criterion, self.tree_rows = splitter, splitter.criterion, splitter.criterion.tree_rows
        self.features, self.waiting = BatchFeatures(splitter.features), WaitingNodes(simd.lanes)
        cdef int n_words = self.criterion.max_sketch_words, n_cells = BATCH_PITCH * simd.lanes
        self.most_rows = min(settings.strategy.batch_rows // (2 if n_words > FEW_WORDS else 1), BATCH_ROWS)
        self.most_rows = min(self.most_rows, self.criterion.screen_rows)
        if settings.n_levels is not None and not settings.random_thresholds:
            self.most_rows = min(self.most_rows, <int>FEW_ROWS)

        cdef Batch* batch = &self.batch
        batch.table, batch.max_features, batch.rows = self.features.table, settings.max_features, self.tree_rows.lists
        batch.min_rows, batch.n_outputs = settings.min_samples_leaf, self.criterion.n_outputs
        batch.drawable = splitter.drawable if settings.max_features_per_tree else NULL
        batch.codes = <int32_t*>self.reserve(n_cells, sizeof(int32_t))
        batch.values = <double*>self.reserve(n_cells * batch.n_outputs, sizeof(double))
        batch.room = self.reserve(simd.batch_bytes + n_words * simd.batch_word_bytes, 1)

    cdef int start_tree(self) noexcept nogil:
        """Return the most rows of a node that should wait for a batch. A small tree would leave lanes empty."""
        self.waiting.clear()
        self.batch.n_drawable, self.batch.real_weights = self.splitter.n_drawable, self.tree_rows.weights.real
        cdef int32_t* counts = self.tree_rows.lists + COUNT_LIST * self.tree_rows.pitch
        self.batch.counts = NULL if self.batch.real_weights else counts
        self.batch.counts_are_ones = self.tree_rows.largest_count == 1
        return min(self.most_rows, self.tree_rows.n // simd.lanes)

    cdef int find_cuts(self) except -1 nogil:
        """Search the next batch, if any nodes wait. Those that end neither decided nor undecided are leaves."""
        cdef Batch* batch = &self.batch
        cdef const Node* node
        cdef int lane, round, n_rounds
        batch.count, batch.n = self.waiting.take(self.nodes), 0
        if not batch.count:
            return False
        for lane in range(simd.lanes):
            node = &self.nodes[lane if lane < batch.count else 0]
            batch.starts[lane], batch.sizes[lane], batch.seeds[lane] = node.start, node.n, node.seed
            batch.n = max(batch.n, node.n)
        if not self.criterion.sketch_batch(batch):
            batch.decided, self.undecided = 0, (1 << batch.count) - 1
            return True
        n_rounds = simd.draw_batch_features(batch)
        for round in range(n_rounds):
            self.features.try_round(batch, round)
        simd.close_batch(batch)
        self.undecided = (batch.with_cuts & ~batch.decided) | batch.unfinished
        count_work(&self.criterion.work, batch.count * batch.n * (n_rounds + batch.n_outputs))
        return True

    cdef int divide(self, int lane, Split* split) except -1 nogil:
        """As `Splitter.divide`, for a node that is decided."""
        cdef Batch* batch = &self.batch
        cdef int32_t* codes = batch.codes + lane * BATCH_ROWS
        cdef int round = batch.rounds[lane], start = batch.starts[lane], n = batch.sizes[lane]
        self.criterion.effort.batched_nodes += 1
        split.feature, split.direction = batch.features[round][lane], 0
        if batch.missing[lane] == NO_MISSING:
            split.missing_left = batch.left_heavier >> lane & 1
        else:
            split.missing_left = batch.missing[lane] == MISSING_LEFT

        if self.splitter.features.features[split.feature].n_levels:
            self.splitter.list_levels(split, batch.rows + start, n, codes, batch.cuts[lane])
        elif self.splitter.features.random_thresholds:
            split.point.threshold = batch.thresholds[round][lane]
        else:
            split.point.neighbours[:] = [batch.neighbours[0][lane], batch.neighbours[1][lane]]
        split.n_left = self.tree_rows.partition(start, n, codes, batch.cuts[lane])
        return 0


cdef bint can_batch(Splitter splitter, settings) except -1:
    """A batch only screens, so it knows neither a cut's exact gain nor the limits that only the scan can apply."""
    if splitter.search.needs_gain or not splitter.may_screen or settings.monotonic is not None:
        return False
    repays = settings.max_depth != 1 and settings.max_features <= BATCH_DRAWS
    return repays and splitter.criterion.sketches_batches and can_read(splitter.features)
