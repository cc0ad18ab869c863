"""Rank codes against numpy's `unique`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from problems import COLUMNS, make_features
from treeforge._kernels.grow.settings import Settings
from treeforge._kernels.table.layout import Dense
from treeforge._sampling.bootstrap import Bootstrap
from treeforge._training.builder import index_table
from treeforge._training.ranks import rank_columns

INTEGERS = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8"]


def expected_codes(column):
    """Gaps come first."""
    is_gap = np.isnan(column)
    codes = np.zeros(len(column), int)
    codes[~is_gap] = np.unique(column[~is_gap], return_inverse=True)[1] + is_gap.any()
    return codes


def decode(digits, base):
    return digits @ base ** np.arange(digits.shape[1])


def check_ranks(*blocks, n_threads=1):
    """Return the bits of each column's codes."""
    X = np.hstack(blocks, dtype=float)
    ranks = rank_columns(Dense(blocks, X.shape), n_threads)
    bits, by_row = ranks.bits.tolist(), np.unpackbits(ranks.by_row, axis=1, bitorder="little")
    for feature in range(X.shape[1]):
        codes, width, offset = expected_codes(X[:, feature]), (bits[feature] + 7) // 8, sum(bits[:feature])
        assert np.array_equal(decode(ranks.by_column[feature, : len(X) * width].reshape(-1, width), 256), codes)
        assert np.array_equal(decode(by_row[:, offset : offset + bits[feature]], 2), codes)
        assert ranks.has_missing[feature] == np.isnan(X[:, feature]).any()
    return bits


@given(arrays.arrays(st.sampled_from(["f4", "f8", "?", *INTEGERS]), arrays.array_shapes(min_dims=2, max_dims=2)))
def test_any_small_array_is_ranked(X):
    with np.errstate(invalid="ignore"):  # a signalling NaN
        check_ranks(X)


@pytest.mark.parametrize("n_rows", [1, 16, 17, 127, 128, 129, 1023, 1024, 5000, 8193, 20_001])
@pytest.mark.parametrize("gaps", [0, 0.3, 1])
def test_every_kind_of_column_is_ranked(n_rows, gaps):
    X = make_features(np.random.default_rng(0), n_rows, COLUMNS, gaps)
    singles = X.clip(-1e38, 1e38).astype(np.float32)
    check_ranks(X, singles)
    check_ranks(singles)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_are_ranked_over_their_whole_range_and_at_its_ends(dtype):
    rng, limits = np.random.default_rng(0), np.iinfo(dtype)
    spans = [(limits.min, limits.max), (limits.min, limits.min + 100), (limits.max - 100, limits.max)]
    check_ranks(*(rng.integers(*span, (3000, 1), dtype, endpoint=True) for span in spans))


@pytest.mark.parametrize("base", [1.0, -1.0, 0.0, 1e15 - 500, 2.0**53, -1.7e308])
def test_neighbouring_doubles_get_codes_of_their_own(base):
    steps = np.random.default_rng(0).integers(-1000, 1000, (3000, 1))
    check_ranks(base + steps * np.spacing(base))


def test_one_fraction_among_whole_numbers_is_not_rounded():
    column = np.arange(1000.0) % 50
    check_ranks(np.column_stack([np.append(column, last) for last in (7.5, 7 + 2**-50, 5e-324, -5e-324)]))


@pytest.mark.parametrize("base", [0, -(2**22), 2**22, -3 * 2**22, -(2**24), 2**24, 2**31, -3e38])
@pytest.mark.parametrize("step", [0.5, 1, 2, 256])
def test_nearly_whole_singles_are_ranked_at_any_size(base, step):
    column = base + step * np.random.default_rng(0).integers(-5, 6, 3000)
    endings = column[0], base + 0.25, base + 2000, 1e-45, np.nan, np.inf, -np.inf
    check_ranks(np.column_stack([np.append(column, last) for last in endings]).astype(np.float32))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_rows_before_the_first_value_may_all_be_missing(dtype):
    check_ranks(np.append(np.full(3000, np.nan), [-1, 4, 2]).astype(dtype)[:, None])


def test_doubles_that_share_their_leading_bits_are_ranked_in_runs_of_any_length():
    rng = np.random.default_rng(0)
    leading = np.repeat(rng.normal(size=80), rng.geometric(0.02, 80))
    check_ranks(rng.permutation(leading * (1 + rng.integers(20, size=len(leading)) * 2.0**-40))[:, None])


@pytest.mark.parametrize("n_rows", [30_000, 140_000], ids=["too few for all exponents", "enough"])
def test_singles_of_any_bits_and_all_their_neighbours_are_ranked(n_rows):
    rng = np.random.default_rng(0)
    anything = rng.integers(2**32, size=n_rows, dtype=np.uint32)
    runs = [rng.permutation(n_rows).astype(np.uint32) + np.uint32(start) for start in (0, 0x3F7FF000, 0xFF7FF000)]
    X = np.column_stack([anything, anything[rng.integers(300, size=n_rows)], *runs]).view(np.float32)
    with np.errstate(invalid="ignore"):  # a signalling NaN
        check_ranks(X)


@pytest.mark.parametrize(("n_codes", "bits"), [(1, 1), (256, 8), (257, 9), (65_536, 16), (65_537, 17)])
@pytest.mark.parametrize("with_gap", [False, True])
def test_a_code_is_as_narrow_as_its_column_allows(n_codes, bits, with_gap):
    column = np.random.default_rng(0).permutation(n_codes).astype(float)
    column[0] = np.nan if with_gap else column[0]
    assert check_ranks(np.column_stack([column, column / 3, column > 0])) == [bits, bits, 1]


@pytest.mark.parametrize("n_threads", [1, 2, 7])
def test_blocks_of_any_layout_are_ranked_on_any_number_of_threads(n_threads):
    X = make_features(np.random.default_rng(0), 8001, COLUMNS, gaps=0.1)
    check_ranks(X, np.asfortranarray(X), X[::-1, ::-2], np.broadcast_to(X[0], X.shape), n_threads=n_threads)


@pytest.mark.parametrize(("n_trees", "n_draws", "is_ranked"), [(20, 5000, True), (1, 5000, False), (20, 50, False)])
def test_columns_are_ranked_for_random_thresholds_only_if_the_trees_read_them_often(n_trees, n_draws, is_ranked):
    X = np.random.default_rng(0).normal(size=(5000, 4))
    settings, sampler = Settings(max_features=2, random_thresholds=True), Bootstrap(5000, None, n_draws)
    _, ranks = index_table(Dense((X,), X.shape), settings, sampler, n_trees, 1)
    assert (ranks is not None) == is_ranked
    if is_ranked:
        assert np.array_equal(ranks.values, np.sort(X.T))
