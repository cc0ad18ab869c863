from libc.stdint cimport uint16_t
from libc.string cimport memcpy, memset

from treeforge._kernels.grow.criteria.base cimport MAX_BINS, MAX_RESPONSES, fixed_weight, true_weight
from treeforge._kernels.grow.tree_rows cimport FIRST_LABEL_LIST
from treeforge._kernels.simd.vectors cimport (
    DEVIANCE, ENTROPY, FEW_CLASSES, GINI, NOT_SKETCHED, PADDING, PURE, SCREEN_ROWS, SKETCH_RESPONSES, SKETCHED, SQUARES,
    Batch, Rows, Sketch, Taken, simd,
)

cdef enum:
    MAX_LISTED_SLOTS = 32
    FEW_REAL_CLASSES = 4  # with real weights, each but one takes a pass
    MAX_SKETCHED_CLASSES = 4 * SKETCH_RESPONSES
    MAX_BINNED_SLOTS = 1024
    MAX_PACKED_WEIGHT = 0xFFFF


cdef class ClassCounts(Criterion):
    """The weight of each class. A slot is a class number plus the classes of all earlier outputs."""

    def __init__(self, const int32_t[:, ::1] labels, Py_ssize_t n_slots, strategy):
        Criterion.__init__(self, labels.shape[0], labels.shape[1], strategy, labels)
        self.n_slots, self.pitch = n_slots, self.tree_rows.pitch
        self.present = <int32_t*>self.reserve(n_slots, sizeof(int32_t))
        self.totals = <int64_t*>self.reserve(n_slots, sizeof(int64_t))
        self.left = <int64_t*>self.reserve(n_slots, sizeof(int64_t))
        self.class_stakes = <Stake*>self.reserve(n_slots, sizeof(Stake))
        cdef Py_ssize_t n_quads = (min(n_slots, MAX_BINNED_SLOTS) + 7) // 8
        self.histogram = <int32_t*>self.reserve(8 * n_quads * (MAX_BINS + PADDING), sizeof(int32_t))
        if strategy.packed_outputs and n_slots <= MAX_BINNED_SLOTS and n_quads < self.n_outputs:
            self.packed.n_quads = n_quads
            self.packed.fields = <uint16_t*>self.reserve(min(self.capacity, MAX_PACKED_WEIGHT), 16 * n_quads)
            self.packed.cells = <int32_t*>self.reserve(MAX_BINS, 16 * n_quads)
        self.carries = <int32_t*>self.reserve(n_slots, sizeof(int32_t))
        self.node.classes, self.node.n_outputs, self.node.pitch = self.present, self.n_outputs, self.pitch
        self.reserve_sketch(GINI, min(n_slots, SKETCH_RESPONSES) + 1)
        self.sketch.pitch, self.sketches_batches = self.pitch, n_slots <= MAX_LISTED_SLOTS
        self.sketched = <int32_t*>self.reserve(min(n_slots, MAX_SKETCHED_CLASSES), sizeof(int32_t))
        self.sketched[0] = -1  # the byte before the classes counts the rows
        self.skips_runs = strategy.skip_runs and self.n_outputs == 1
        self.coarsener = Coarsener(self.capacity, 0, False)
        self.coarse_totals = <int64_t*>self.reserve(n_slots, sizeof(int64_t))

    cdef void visit(self, int start, int n) noexcept nogil:
        Criterion.visit(self, start, n)
        self.slots = self.rows + FIRST_LABEL_LIST * self.pitch
        self.node.n, self.node.slots, self.node.counts, self.node.totals = n, self.slots, self.counts, self.totals

    cdef int load(self) except -1 nogil:
        cdef int k
        for k in range(self.n_present):
            self.totals[self.present[k]] = 0
        if self.n_outputs == 1 and self.n_slots <= FEW_CLASSES and self.counts:
            weigh_all_slots(self)
            return self.n_present > 1
        self.node.largest_count = 0
        if self.n_outputs == 1 and self.n_slots <= MAX_LISTED_SLOTS:
            self.n_present = simd.list_classes(&self.node, self.present)
            self.node.n_classes = self.node.n_first_classes = self.n_present
            if self.n_present == 1:
                return False
            if self.n_present <= FEW_REAL_CLASSES and not self.counts:
                self.fix_weights()
                weigh_real_classes(self, self.slots, 0, MAX_LISTED_SLOTS, self.totals)
                return True
            if self.n_present <= FEW_CLASSES and self.counts:
                self.weight = simd.weigh_classes(self.slots, 0, MAX_LISTED_SLOTS, &self.node, self.totals).weight
                return True
        self.fix_weights()
        count_classes(self)
        return self.n_present > self.n_outputs

    cdef void clear(self) noexcept nogil:
        cdef int k
        Criterion.clear(self)
        for k in range(self.n_present):
            self.left[self.present[k]] = 0

    cdef void swap_sides(self) noexcept nogil:
        cdef int k
        Criterion.swap_sides(self)
        for k in range(self.n_present):
            self.left[self.present[k]] = self.totals[self.present[k]] - self.left[self.present[k]]

    cdef void move_rows(self, const int32_t* positions, int n) noexcept nogil:
        cdef Py_ssize_t i, output, n_outputs = self.n_outputs
        cdef int64_t taken = 0
        if self.is_packed:
            simd.weigh_packed(&self.packed, positions, n, self.left)
            for i in range(n):
                taken += self.counts[positions[i]]
        for output in range(0 if self.is_packed else n_outputs):
            taken = 0
            for i in range(n):
                taken += fixed_weight(self, positions[i])
                self.left[self.slots[output * self.pitch + positions[i]]] += fixed_weight(self, positions[i])
        self.left_rows += n
        self.left_weight += taken

    cdef void move_between(self, const int32_t* codes, int32_t start, int32_t stop, int32_t* scratch) noexcept nogil:
        if self.n_outputs > 1 or self.n_present > (<int>FEW_CLASSES if self.counts else <int>FEW_REAL_CLASSES):
            Criterion.move_between(self, codes, start, stop, scratch)
            return
        cdef Taken taken
        if self.counts:
            taken = simd.weigh_classes(codes, start, stop, &self.node, self.left)
        else:
            taken = weigh_real_classes(self, codes, start, stop, self.left)
        self.left_rows += taken.rows
        self.left_weight += taken.weight

    cdef double side_value(self, bint left) noexcept nogil:
        if left:
            return <double>self.left[1] / self.left_weight
        return <double>(self.totals[1] - self.left[1]) / (self.weight - self.left_weight)

    cdef int make_sketch(self) noexcept nogil:
        cdef Sketch* sketch = &self.sketch
        cdef int n = self.n
        if n > (min(2 * self.screen_rows, <int>SCREEN_ROWS) if self.skips_runs else self.screen_rows):
            return NOT_SKETCHED
        if not list_sketched_classes(self):
            return NOT_SKETCHED
        if sketch.n_sums == self.n_outputs or n == 2:
            return PURE if sketch.n_sums == self.n_outputs else SKETCHED

        sketch.n, sketch.n_cuts, sketch.slots, sketch.kind = n, n, self.slots, ENTROPY if self.is_entropy else GINI
        if not (self.counts and simd.sketch_classes(self.counts, self.sketched + 1, sketch)):
            return sketch_indicators(self)
        if self.skips_runs and n > simd.lanes and sketch.min_rows == 1:
            sketch.n_cuts = min(n, 2 * simd.count_others(self.slots, n, sketch.commonest))
            self.effort.skipped_cuts += n - sketch.n_cuts
        return SKETCHED if n * sketch.n_cuts <= self.screen_rows * self.screen_rows else NOT_SKETCHED

    cdef bint sketch_batch(self, Batch* batch) noexcept nogil:
        cdef const int32_t* slots = self.tree_rows.lists + FIRST_LABEL_LIST * self.pitch
        return simd.sketch_batch_classes(batch, slots, self.pitch, ENTROPY if self.is_entropy else GINI)

    cdef bint can_bin(self) noexcept nogil:
        return self.n >= self.bin_rows and self.n_slots <= MAX_BINNED_SLOTS

    cdef void weigh_for_bins(self) noexcept nogil:
        """Give `node` weights that fit the histogram."""
        cdef Py_ssize_t i, k, output
        self.shortcuts.copies_bins = not self.is_packed
        self.coarsener.weigh(self)
        self.node.counts, self.node.weight = self.coarsener.node.weights, self.coarsener.node.weight
        if not self.coarsener.is_rounded:
            return
        self.node.totals = self.coarse_totals
        for k in range(self.n_present):
            self.coarse_totals[self.present[k]] = 0
        if self.n_outputs == 1 and self.n_present <= FEW_CLASSES:
            simd.weigh_classes(self.slots, 0, self.n_slots, &self.node, self.coarse_totals)
            return
        for output in range(self.n_outputs):
            for i in range(self.n):
                self.coarse_totals[self.slots[output * self.pitch + i]] += self.node.counts[i]

    cdef void fill_histogram(self, const int32_t* codes, const Bins* bins) noexcept nogil:
        cdef int k
        if self.is_packed:
            simd.add_packed_to_bins(codes, bins, &self.packed, self.histogram)
        else:
            for k in range(self.n_present):
                memset(self.histogram + self.present[k] * bins.stride, 0, bins.stride * sizeof(int32_t))
            for k in range(self.n_outputs):
                simd.add_to_bins(codes, self.n, bins, self.slots + k * self.pitch, self.node.counts, self.histogram)
            for k in range(self.n_present if bins.n_copies > 1 else 0):
                simd.join_copies(bins, self.histogram + self.present[k] * bins.stride)
        if bins.min_rows > 1:
            memset(bins.rows, 0, bins.stride * sizeof(int32_t))
            simd.add_to_bins(codes, self.n, bins, NULL, NULL, bins.rows)

    cdef double class_stake(self, double share) noexcept nogil:
        """The stake of a unit of weight, in a class that has this share of the node."""

    cdef void add_stakes(self, const int32_t* positions, int n, Stake* sums) noexcept nogil:
        """Only of two classes does one pull against the other."""
        cdef double stake
        cdef int k
        for k in range(self.n_present):
            stake = self.class_stake(<double>self.totals[self.present[k]] / self.weight)
            self.class_stakes[self.present[k]] = Stake(stake, 0, 0) if k or self.n_present > 2 else Stake(0, stake, 0)
        if self.n_outputs == 1:  # spelt out, it leaves no inner loop
            add_class_stakes(self, positions, n, 1, sums)
        else:
            add_class_stakes(self, positions, n, self.n_outputs, sums)

    cdef int count_responses(self) noexcept nogil:
        return 1 if self.n_present == 2 else min(self.n_present, <int>MAX_RESPONSES)

    cdef void sum_response(self, int response, const int32_t* groups, int64_t* sums) noexcept nogil:
        cdef Py_ssize_t i, output, slot = self.heaviest(response)
        for output in range(self.n_outputs):
            for i in range(self.n):
                sums[groups[i]] += fixed_weight(self, i) * (self.slots[output * self.pitch + i] == slot)

    cdef int32_t heaviest(self, int place) noexcept nogil:
        """The class that is `place` steps from the heaviest; of equals the lower comes first."""
        cdef int32_t slot, found, previous = -1
        cdef int k, _
        for _ in range(place + 1):
            found = -1
            for k in range(self.n_present):
                slot = self.present[k]
                if (previous < 0 or outweighs(self, previous, slot)) and (found < 0 or outweighs(self, slot, found)):
                    found = slot
            previous = found
        return previous

    cdef double describe(self, double* value) except? -1 nogil:
        cdef double total = 0, second = 0, weight
        cdef int i
        for i in range(self.n):
            weight = true_weight(self, i)
            total += weight
            second += weight * (self.slots[i] == 1)
        value[0] = second / total
        return 0


cdef inline void add_class_stakes(
    ClassCounts self, const int32_t* positions, Py_ssize_t n, Py_ssize_t n_outputs, Stake* sums
) noexcept nogil:
    cdef Stake total = Stake(0, 0, 0)
    cdef const Stake* stake
    cdef double weight
    cdef Py_ssize_t i, output
    for i in range(n):
        weight = fixed_weight(self, positions[i])
        for output in range(n_outputs):
            stake = &self.class_stakes[self.slots[output * self.pitch + positions[i]]]
            total.above += weight * stake.above
            total.below += weight * stake.below
        total.weight += weight
        sums[i + 1] = total


cdef inline bint list_sketched_classes(ClassCounts self) noexcept nogil:
    """Tell whether a sketch has room for them. Their last word is filled up with bytes of no class."""
    cdef int32_t* classes = self.sketched + 1
    cdef int count
    if self.n_slots <= MAX_LISTED_SLOTS:
        count = simd.list_classes(&self.node, classes)
    else:
        ClassCounts.load(self)
        count = self.n_present
        if count > MAX_SKETCHED_CLASSES:
            return False
        memcpy(classes, self.present, count * sizeof(int32_t))
    classes[count] = classes[count + 1] = classes[count + 2] = -1
    self.sketch.n_sums = count
    return True


cdef inline int sketch_indicators(ClassCounts self) noexcept nogil:
    """For weights that do not fit bytes. Gini is the classes' squared error, and entropy their deviance."""
    cdef Rows rows = Rows(self.rows, self.counts, self.tree_rows.weights.real)
    if self.n > self.screen_rows or self.sketch.n_sums > SKETCH_RESPONSES:
        return NOT_SKETCHED
    self.sketch.kind = DEVIANCE if self.is_entropy else SQUARES
    self.sketch.n_sums -= self.sketch.n_sums == 2 and not self.is_entropy  # for gini, one of two classes tells all
    return simd.sketch_indicators(&rows, self.sketched + 1, &self.sketch)


cdef inline bint outweighs(ClassCounts self, int32_t a, int32_t b) noexcept nogil:
    return self.totals[a] > self.totals[b] or (self.totals[a] == self.totals[b] and a < b)


cdef inline Taken weigh_real_classes(
    ClassCounts self, const int32_t* codes, int32_t start, int32_t stop, int64_t* weights
) noexcept nogil:
    """As `simd.weigh_classes` does for whole weights. The last class has what the others leave."""
    cdef Taken taken = Taken(0, 0)
    cdef int32_t slot, last = self.present[self.n_present - 1]
    cdef int k
    for k in range(self.n_present - 1):
        slot = self.present[k]
        weights[last] += weights[slot]
        taken = simd.weigh_class(codes, self.n, start, stop, self.real_weights, self.slots, slot, weights + slot)
        weights[last] -= weights[slot]
    weights[last] += taken.weight
    return taken


cdef inline void weigh_all_slots(ClassCounts self) noexcept nogil:
    """Of so few, that is quicker than first listing those that are present."""
    cdef int slot, n_present = 0
    for slot in range(self.n_slots):
        self.present[slot] = slot
    self.node.n_classes, self.node.largest_count = self.n_slots, self.tree_rows.largest_count
    self.weight = simd.weigh_classes(self.slots, 0, FEW_CLASSES, &self.node, self.totals).weight
    for slot in range(self.n_slots):
        self.present[n_present] = slot
        n_present += self.totals[slot] > 0
    self.node.n_classes = self.node.n_first_classes = self.n_present = n_present


cdef inline void count_classes(ClassCounts self) noexcept nogil:
    """The classes are listed in ascending order if there are few, and else as they appear."""
    cdef Py_ssize_t i, output, n_present = 0
    cdef bint lists_after = self.n_slots <= max(self.n, <int>MAX_LISTED_SLOTS)
    cdef const int32_t* slots
    cdef bint fits_fields = self.counts != NULL and self.weight <= MAX_PACKED_WEIGHT
    self.is_packed = self.packed.n_quads > 0 and fits_fields and lists_after and self.can_bin()
    if self.is_packed:
        self.effort.packed_nodes += 1
        simd.pack_outputs(&self.node, &self.packed)
        simd.weigh_packed(&self.packed, NULL, self.n, self.totals)
    for output in range(0 if self.is_packed else self.n_outputs):
        slots = self.slots + output * self.pitch
        for i in range(self.n):
            if not lists_after:
                self.present[n_present] = slots[i]
                n_present += self.totals[slots[i]] == 0
            self.totals[slots[i]] += fixed_weight(self, i)
    for i in range(self.n_slots if lists_after else 0):
        self.present[n_present] = i
        n_present += self.totals[i] > 0
    self.node.n_classes = self.n_present = n_present

    cdef int64_t rest = self.weight
    self.node.n_first_classes = 0
    while rest:  # either way, the first output's classes come first
        rest -= self.totals[self.present[self.node.n_first_classes]]
        self.node.n_first_classes += 1
