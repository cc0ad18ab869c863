/* Filling the screen's queue from a subtree's words, in one loop over the drawn features. */

INLINE ptrdiff_t queue_up_to(const int needs_span, tf_screen *s, const tf_features f, const tf_draw *draws, ptrdiff_t n_draws) {
    const int n = f.node.stop - f.node.start;
    const mask is_row = first_lanes(n);
    ptrdiff_t count = s->count, d = 0;
    int32_t *codes = s->codes[count];
    for (; d < n_draws; d++) {
        const tf_field *field = f.fields + draws[d].feature;
        tf_span span = {0, INT32_MAX};
        size_t varies;
        if (needs_span || tf_rarely(field->is_unusual)) {
            span = unpack_all(f.words, field, n, codes);
            if (tf_rarely(field->is_unusual) && (field->is_unusual == TF_ALWAYS || span.low == 0)) break;
            varies = span.low < span.high;
        } else {
            const ints code = unpack_lanes(f.words, field);
            store(codes, code);
            varies = lane_bits(~equal(code, splat(code[0])) & is_row) != 0;
        }
        s->queue[count].draw = draws[d], s->queue[count].span = span, s->queue[count].missing = 0;
        f.constant_in[draws[d].feature | -(ptrdiff_t)varies] = f.node; /* with no branch: -1 is a spare place */
        count += varies, codes += varies * TF_ROW_PITCH;
    }
    s->count = count;
    return d;
}

/* Queues drawn features up to the first unusual one, leaving out those that are constant, and returns how many it has dealt
 * with. The last place in the queue is kept free. */
ROUTINE int queue_features(tf_screen *s, const tf_features *f, const tf_draw *draws, int n_draws) {
    const int room = TF_SCREEN_ORDERINGS - 1 - s->count, count = n_draws < room ? n_draws : room;
    const int needs_span = s->has_single_cuts || f->node.stop - f->node.start > LANES;
    return needs_span ? queue_up_to(1, s, *f, draws, count) : queue_up_to(0, s, *f, draws, count);
}
