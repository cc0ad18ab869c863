/* What each cut of a small node takes, with no sort. Each lane takes one cut, and adds up the words of the rows below it.
 * The cuts of all orderings go into one list, so that few rows do not leave lanes idle when the gains are worked out. */

enum { WORDS_AT_ONCE = 4 };

/* With `n_words` and `n_vectors` constants, the sums stay in registers. Words are zero up to a multiple of four rows. */
INLINE void add_up_below(const int n_words, const int n_vectors, const int32_t *codes, const int32_t *words, size_t n,
                         const ints *cuts, int32_t *sums) {
    ints sum[2][WORDS_AT_ONCE];
    for (int v = 0; v < n_vectors; v++)
        for (int w = 0; w < n_words; w++) sum[v][w] = splat(0);
    size_t j = 0;
    do {
        for (size_t row = 0; row < 4; row++)
            for (int v = 0; v < n_vectors; v++) {
                mask is_left = below(splat(codes[j + row]), cuts[v]);
                for (int w = 0; w < n_words; w++) sum[v][w] = add_where(is_left, sum[v][w], splat(words[w * TF_ROW_PITCH + j + row]));
            }
    } while ((j += 4) < n);
    for (int v = 0; v < n_vectors; v++)
        for (int w = 0; w < n_words; w++) store(sums + w * TF_CUT_PITCH + v * LANES, sum[v][w]);
}

/* For a single cut, the lanes take rows instead. */
INLINE void add_up_left(const int n_words, const int32_t *codes, const int32_t *words, int n, int32_t cut, int32_t *sums) {
    ints sum[WORDS_AT_ONCE];
    for (int w = 0; w < n_words; w++) sum[w] = splat(0);
    ptrdiff_t i = 0;
    do {
        mask is_left = below(load(codes + i), splat(cut));
        for (int w = 0; w < n_words; w++) sum[w] = add_where(is_left, sum[w], load(words + w * TF_ROW_PITCH + i));
    } while ((i += LANES) < n);
    for (int w = 0; w < n_words; w++) sums[w * TF_CUT_PITCH] = total(sum[w]);
}

/* The gain is strictly convex along a run of rows of one class, so only a cut beside a row of another can be the best. */
INLINE const int32_t *list_cuts(const int32_t *codes, const tf_sketch *node, int32_t *room) {
    int count = 0;
    for (int i = 0; i < node->n; i += LANES)
        count += keep(~equal(load(node->slots + i), splat(node->commonest)), load(codes + i), room + count);
    for (int i = 0, half = node->n_cuts / 2; i < half; i += LANES) store(room + half + i, (ints)((wrapping)load(room + i) + 1));
    return room;
}

/* Lists cuts from the place `at` on. One outside the span becomes zero, and takes nothing. */
INLINE ints note_cuts(tf_cuts *cuts, ptrdiff_t at, int ordering, tf_span span, ints cut) {
    cut = pick(below(splat(span.low), cut) & ~below(splat(span.high), cut), cut, splat(0));
    store(cuts->codes + at, cut), store(cuts->orderings + at, splat(ordering));
    return cut;
}

/* Lists the cuts of each ordering in the shortest way that holds the best: every code of its span, or those of its rows. */
INLINE int add_up_words(const int n_words, int first_word, const tf_screen *s, const tf_sketch *node) {
    const int n = node->n, count = s->count;
    const int32_t *words = node->words + first_word * TF_ROW_PITCH, *codes = s->codes[0];
    tf_cuts *const cuts = s->cuts;
    int32_t room[TF_ROW_PITCH + LANES], *sums = cuts->sums + first_word * TF_CUT_PITCH;
    ptrdiff_t at = 0;
    if (s->has_single_cuts) {
        for (; at < count; at++, codes += TF_ROW_PITCH) {
            cuts->codes[at] = s->queue[at].span.high, cuts->orderings[at] = at;
            add_up_left(n_words, codes, words, n, s->queue[at].span.high, sums + at);
        }
        return count;
    }
    if (n <= LANES) {
        for (int k = 0; k < count; k++, codes += TF_ROW_PITCH, at += n) {
            const ints cut = note_cuts(cuts, at, k, s->queue[k].span, load(codes));
            add_up_below(n_words, 1, codes, words, n, &cut, sums + at);
        }
        return at;
    }
    for (int k = 0; k < count; k++, codes += TF_ROW_PITCH) {
        const tf_span span = s->queue[k].span;
        const int by_span = span.high - span.low < node->n_cuts, n_cuts = by_span ? span.high - span.low : node->n_cuts;
        if (n > 16 && n_cuts == 1) {
            cuts->codes[at] = span.high, cuts->orderings[at] = k;
            add_up_left(n_words, codes, words, n, span.high, sums + at++);
            continue;
        }
        const int32_t *listed = node->n_cuts < n && !by_span ? list_cuts(codes, node, room) : codes;
        const mask counts_up = below(splat(0), splat(by_span));
        for (ptrdiff_t i = 0; i < n_cuts; i += 2 * LANES) {
#define CUTS(i) note_cuts(cuts, at + (i), k, span, pick(counts_up, counting_from(span.low + 1 + (i)), load(listed + (i))))
            ints cut[2] = {CUTS(i)};
            if (n_cuts - i <= LANES) add_up_below(n_words, 1, codes, words, n, cut, sums + at + i);
            else cut[1] = CUTS(i + LANES), add_up_below(n_words, 2, codes, words, n, cut, sums + at + i);
#undef CUTS
        }
        at += n_cuts;
    }
    return at;
}

/* Returns the number of cuts. */
INLINE int add_up_pairs(const tf_screen *s, const tf_sketch *node) {
    int n_cuts = 0;
    for (int w = 0; w < node->n_words; w += WORDS_AT_ONCE) {
        const int left = node->n_words - w;
        n_cuts = left == 1   ? add_up_words(1, w, s, node)
                 : left == 2 ? add_up_words(2, w, s, node)
                 : left == 3 ? add_up_words(3, w, s, node)
                             : add_up_words(4, w, s, node);
    }
    return n_cuts;
}
