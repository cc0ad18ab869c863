/* The screen for a batch. In each round every node tries one feature, and keeps its best cut so far. In the end that cut is
 * sure if it leads all its rivals by more than the sketch's slack. */

/* Four cuts at a time, since each shares the loads of a row with the others. */
INLINE void add_up_across(const ints *codes, ptrdiff_t n, batch_word *word) {
    for (ptrdiff_t first = 0; first < n; first += 4) {
        ints sums[4] = {{0}};
        for (ptrdiff_t i = 0; i < n; i++)
            for (int c = 0; c < 4; c++) sums[c] = add_where(below(codes[i], codes[first + c]), sums[c], word->of_row[i]);
        for (int c = 0; c < 4; c++) word->of_cut[first + c] = sums[c];
    }
}

/* As `class_gains` and `response_gains`, for the cuts whose sums stand at `c`. Those that are not allowed get -1. */
INLINE ints score_across(const int kind, int n_sums, int is_packed, const tf_batch *batch, ptrdiff_t c) {
    const batch_room *room = batch->room;
    const batch_word *words = room->words;
    const ints first = words[0].of_cut[c], rows = first & 255;
    mask allowed = below(splat(batch->min_rows - 1), smaller(rows, (words[0].total & 255) - rows));
    floats gain = {0};
    if (has_bytes(kind)) {
        class_sides sides = {{0}};
        for (int k = 1; k <= n_sums; k++)
            add_class(kind, &sides, words[k / 4].of_cut[c] >> k % 4 * 8 & 255, words[k / 4].total >> k % 4 * 8 & 255);
        gain = score_classes(kind, sides, room->weight * batch->n_outputs) - room->unsplit;
    } else {
        const ints taken = is_packed ? rows : first >> 8;
        const floats t = to_floats(taken), r = to_floats(room->weight - taken);
        const floats per_weight = kind == TF_DEVIANCE ? 1 / to_floats(room->weight) : gain;
        for (int k = !is_packed; k < n_sums + !is_packed; k++) {
            const ints left = words[k].of_cut[c] >> 8 * is_packed, whole = words[k].total >> 8 * is_packed;
            gain += score_response(kind, left, whole, t, r, words[k].origin, per_weight);
            if (kind == TF_DEVIANCE && room->needs_positive_sums) allowed &= below(splat(0), left) & below(left, whole);
        }
        if (kind == TF_SQUARES) gain /= t * r;
    }
    return pick(allowed, larger((ints)gain, splat(0)), splat(-1));
}

INLINE void score_all_across(const int kind, int n_sums, int is_packed, const tf_batch *batch, ptrdiff_t n_cuts, ints *restrict gains) {
    for (ptrdiff_t c = 0; c < n_cuts; c++) gains[c] = score_across(kind, n_sums, is_packed, batch, c);
}

/* The commonest sketches get loops of their own, with nothing left to choose in them. */
TARGET static void score_any_across(const tf_batch *batch, ptrdiff_t n_cuts, ints *restrict gains) {
    const batch_room *room = batch->room;
    const int kind = room->kind, n_sums = room->n_sums;
    if (kind == TF_GINI && n_sums == 2) score_all_across(TF_GINI, 2, 0, batch, n_cuts, gains);
    else if (kind == TF_SQUARES && room->is_packed) score_all_across(TF_SQUARES, 1, 1, batch, n_cuts, gains);
    else if (kind == TF_GINI) score_all_across(TF_GINI, n_sums, 0, batch, n_cuts, gains);
    else if (kind == TF_SQUARES) score_all_across(TF_SQUARES, n_sums, 0, batch, n_cuts, gains);
    else if (kind == TF_ENTROPY) score_all_across(TF_ENTROPY, n_sums, 0, batch, n_cuts, gains);
    else score_all_across(TF_DEVIANCE, n_sums, room->is_packed, batch, n_cuts, gains);
}

/* Where the cuts at `c` take the class weights of those at `other`, or leave them. */
INLINE mask weigh_alike(const batch_room *room, ptrdiff_t c, ptrdiff_t other) {
    wrapping from_same = {0}, from_opposite = {0};
    for (int w = 0; w < room->n_words; w++) {
        const wrapping own = (wrapping)room->words[w].of_cut[c], others = (wrapping)room->words[w].of_cut[other];
        const uint32_t classes = w ? ~0u : ~255u;
        from_same |= (own ^ others) & classes, from_opposite |= (own ^ ((wrapping)room->words[w].total - others)) & classes;
    }
    return equal((ints)from_same, splat(0)) | equal((ints)from_opposite, splat(0));
}

/* Where a cut takes the same rows as the best so far, or the opposite ones. */
INLINE mask part_like_best(const batch_leader *best, const ints *codes, ptrdiff_t n, ints cut) {
    ints ever = {0}, always = splat(-1);
    for (ptrdiff_t i = 0; i < n; i++) {
        const ints differs = (codes[i] - cut) ^ (best->codes[i] - best->cut); /* in the sign */
        ever |= differs, always &= differs;
    }
    return ~below(ever ^ always, splat(0));
}

/* The cut of an ordering with its gain, and any rival in the same ordering. Its sums stand at `place`. */
typedef struct { ints cut, gain, rival, missing; ptrdiff_t place; } challenger;

/* Of cuts that must gain the same, the earlier round wins, and within a round the lower cut. */
INLINE void challenge(tf_batch *batch, const ints *codes, int round, challenger c) {
    batch_room *room = batch->room;
    batch_leader *best = &room->best;
    const ptrdiff_t n = batch->n;
    const int weighs = has_bytes(room->kind);
    const mask is_exact = equal((ints)room->slack, splat(0));
    mask is_alike = weighs ? weigh_alike(room, c.place, BEST_PLACE) | (is_exact & equal(c.gain, best->gain))
                           : part_like_best(best, codes, n, c.cut);
    is_alike &= below(splat(-1), smaller(c.gain, best->gain));
    const mask wins = (is_alike & equal(best->round, splat(round)) & below(c.cut, best->cut)) | (~is_alike & below(best->gain, c.gain));
    best->rival = larger(larger(best->rival, c.rival), pick(is_alike, splat(0), smaller(c.gain, best->gain)));
    best->gain = pick(wins, c.gain, best->gain), best->cut = pick(wins, c.cut, best->cut);
    best->round = pick(wins, splat(round), best->round), best->missing = pick(wins, c.missing, best->missing);
    for (ptrdiff_t i = 0; i < n; i++) best->codes[i] = pick(wins, codes[i], best->codes[i]);
    for (int w = 0; weighs && w < room->n_words; w++) {
        ints *sums = room->words[w].of_cut;
        sums[BEST_PLACE] = pick(wins, sums[c.place], sums[BEST_PLACE]);
    }
}

/* Tries the cut below each row's code, of those above `floor`. */
TARGET static void try_ordering(tf_batch *batch, const ints *codes, int round, ints floor, ints missing) {
    batch_room *room = batch->room;
    const ptrdiff_t n = batch->n;
    ints gains[TF_BATCH_PITCH], top = splat(-1), highest = splat(-1);
    for (int w = 0; w < room->n_words; w++) add_up_across(codes, n, room->words + w);
    score_any_across(batch, n, gains);
    for (ptrdiff_t i = 0; i < n; i++) top = larger(top, gains[i] = pick(below(floor, codes[i]), gains[i], splat(-1)));

    const ints bar = larger((ints)((floats)larger(top, splat(0)) - 2 * room->slack), splat(0)) - 1;
    challenger c = {splat(INT32_MAX), splat(-1), splat(0), missing, n};
    for (ptrdiff_t i = 0; i < n; i++) {
        const mask is_open = below(bar, gains[i]), is_lower = is_open & below(codes[i], c.cut);
        c.cut = pick(is_lower, codes[i], c.cut), c.gain = pick(is_lower, gains[i], c.gain);
        highest = larger(highest, pick(is_open, codes[i], highest));
    }
    const mask has_rivals = below(c.cut, highest) & below(splat(0), (ints)room->slack);
    if (has_bytes(room->kind)) {
        for (int w = 0; w < room->n_words; w++) {
            ints *sums = room->words[w].of_cut, sum = {0};
            for (ptrdiff_t i = 0; i < n; i++) sum = pick(equal(codes[i], c.cut), sums[i], sum);
            sums[n] = sum;
        }
        for (ptrdiff_t i = 0; lane_bits(has_rivals) && i < n; i++)
            c.rival = pick(has_rivals & below(bar, gains[i]) & ~weigh_alike(room, i, n), top, c.rival);
    } else {
        c.rival = pick(has_rivals, top, c.rival);
    }
    challenge(batch, codes, round, c);
}

/* Returns the lanes that have a feature in this round, and one that varies. They need draw no more. */
INLINE mask note_varying(tf_batch *batch, int round, mask varies) {
    varies &= below(splat(-1), load(batch->features[round]));
    batch->unfinished &= ~lane_bits(varies);
    return varies;
}

/* Tries all the cuts of `codes`, with missing values on either side. */
ROUTINE void try_batch_codes(tf_batch *batch, int round) {
    const mask may_be_missing = below(splat(0), load(batch->may_be_missing));
    const ints *codes = (const ints *)batch->codes;
    const ptrdiff_t n = batch->n;
    ints low = codes[0], high = low;
    for (ptrdiff_t i = 1; i < n; i++) low = smaller(low, codes[i]), high = larger(high, codes[i]);
    const mask varies = note_varying(batch, round, below(low, high)), has_missing = varies & may_be_missing & equal(low, splat(0));
    if (!lane_bits(has_missing)) {
        if (lane_bits(varies)) try_ordering(batch, codes, round, pick(varies, low, high), splat(TF_NO_MISSING));
        return;
    }
    ints moved[TF_BATCH_PITCH]; /* with the missing values last */
    low = high + 1;
    for (ptrdiff_t i = 0; i < n + 3; i++) moved[i] = pick(has_missing & equal(codes[i], splat(0)), high + 1, codes[i]);
    for (ptrdiff_t i = 0; i < n; i++) low = smaller(low, moved[i]);
    try_ordering(batch, moved, round, pick(varies, low, high), pick(has_missing, splat(TF_MISSING_RIGHT), splat(TF_NO_MISSING)));
    try_ordering(batch, codes, round, pick(has_missing, low, high), splat(TF_MISSING_LEFT));
}

/* Tries the one cut between the codes zero and one. */
ROUTINE void try_batch_sides(tf_batch *batch, int round) {
    const mask varies = note_varying(batch, round, below(splat(0), load(batch->varies)));
    const ints *codes = (const ints *)batch->codes;
    batch_room *room = batch->room;
    const ptrdiff_t n = batch->n;
    for (int w = 0; w < room->n_words; w++) {
        ints sum = {0};
        for (ptrdiff_t i = 0; i < n; i++) sum = add_where(equal(codes[i], splat(0)), sum, room->words[w].of_row[i]);
        room->words[w].of_cut[0] = sum;
    }
    ints gain;
    score_any_across(batch, 1, &gain);
    challenge(batch, codes, round, (challenger){splat(1), pick(varies, gain, splat(-1)), splat(0), load(batch->missing), 0});
}

/* Describes each node's best cut, and leaves the codes that it cuts in `codes`, node by node. */
ROUTINE void close_batch(tf_batch *batch) {
    const batch_room *room = batch->room;
    const batch_leader *best = &room->best;
    ints taken = {0}, under = splat(-1), row_under = {0}, row_over = {0}, left_classes = {0}, right_classes = {0};
    for (ptrdiff_t i = 0; i < batch->n; i++) {
        const ints code = best->codes[i];
        const mask is_left = below(code, best->cut), rises = is_left & below(under, code);
        taken = add_where(is_left, taken, room->weights[i]);
        under = pick(rises, code, under), row_under = pick(rises, room->rows[i], row_under);
        row_over = pick(equal(code, best->cut), room->rows[i], row_over);
        left_classes |= pick(is_left, room->classes[i], splat(0)), right_classes |= pick(is_left, splat(0), room->classes[i]);
    }
    const ints lead = 2 * taken - room->weight;
    const mask leads = below((ints)((floats)best->rival + 2 * room->slack), best->gain);
    batch->with_cuts = lane_bits(below(splat(-1), best->gain));
    batch->decided = lane_bits(leads & ~below(larger(lead, -lead), room->weight_error));
    batch->left_heavier = lane_bits(below(splat(0), lead));
    batch->pure_sides[0] = lane_bits(~equal(left_classes, splat(0)) & are_pure(left_classes, batch->n_outputs));
    batch->pure_sides[1] = lane_bits(~equal(right_classes, splat(0)) & are_pure(right_classes, batch->n_outputs));
    store(batch->rounds, best->round), store(batch->cuts, best->cut), store(batch->missing, best->missing);
    store(batch->neighbours[0], row_under), store(batch->neighbours[1], row_over);
    write_across(best->codes, batch->n, batch->codes);
}
