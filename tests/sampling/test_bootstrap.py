"""The distribution of the draws. The seeds are fixed, and a right bootstrap fails a check once in 100,000 seeds."""

import numpy as np
import pytest
from scipy import stats

from treeforge._sampling.bootstrap import Bootstrap
from treeforge._tasks.class_weights import balance_bag

LEVEL = 1e-5
N_ROWS = 200
WEIGHTS = {
    "none": None,
    "equal": np.full(N_ROWS, 0.1),
    "rising": np.arange(N_ROWS, dtype=float),
    "one heavy": np.append(np.ones(N_ROWS - 1), 1000),
    "one light": np.append(0.05, np.ones(N_ROWS - 1)),
    "mostly zero": (np.arange(N_ROWS) % 20 == 7) * np.linspace(1, 3, N_ROWS),
    "subnormal": np.arange(N_ROWS) * 5e-324,
    "huge": np.arange(N_ROWS) * 1e303,
}
each_weighting = pytest.mark.parametrize("weights", WEIGHTS.values(), ids=WEIGHTS)


def count_draws(sampler, seed):
    return sampler.draw(seed).splitting


def fits(counts, shares):
    """Counts that are too even fail too."""
    return LEVEL < stats.chisquare(counts, counts.sum() * shares / shares.sum()).pvalue < 1 - LEVEL


@each_weighting
def test_rows_are_drawn_in_proportion_to_their_weights(weights):
    counts = count_draws(Bootstrap(N_ROWS, weights, 1_000_000), seed=0)
    shares = np.ones(N_ROWS) if weights is None else weights / weights.max()
    assert counts.sum() == 1_000_000
    assert not counts[shares == 0].any()
    assert fits(counts[shares > 0], shares[shares > 0])


@each_weighting
def test_the_listed_rows_are_the_counted_ones(weights):
    sampler = Bootstrap(N_ROWS, weights, 150)
    assert np.array_equal(np.bincount(sampler.list_rows(5), minlength=N_ROWS), count_draws(sampler, 5))


def test_a_draw_tells_nothing_of_the_next_or_of_the_next_seed():
    draws = np.array([Bootstrap(10, None, 50).list_rows(seed) for seed in range(1000)])
    for first, second in [(draws[:, ::2], draws[:, 1::2]), (draws[::2], draws[1::2])]:
        assert fits(np.bincount((10 * first + second).ravel()), np.ones(100))


def test_a_bag_leaves_out_one_row_in_e():
    counts = count_draws(Bootstrap(1_000_000, None, 1_000_000), seed=0)
    assert np.mean(counts == 0) == pytest.approx(1 / np.e, abs=0.0015)


def test_rows_of_weight_zero_do_not_shift_the_draws():
    weights = WEIGHTS["mostly zero"]
    kept = np.flatnonzero(weights)
    without = Bootstrap(len(kept), weights[kept], 100).list_rows(0)
    assert np.array_equal(Bootstrap(N_ROWS, weights, 100).list_rows(0), kept[without])


def test_balancing_gives_the_classes_in_a_bag_equal_weight():
    codes = np.repeat([0, 1, 2, 3], [150, 30, 19, 1]).astype(np.int32)
    sampler = Bootstrap(N_ROWS, (codes < 3).astype(float), 120)
    weights = balance_bag(count_draws(sampler, 0), codes[:, None])
    assert np.bincount(codes, weights) == pytest.approx([40, 40, 40, 0])


@pytest.mark.parametrize("dtype", [np.int32, np.float64])
def test_balancing_several_outputs_multiplies_their_factors(dtype):
    rng = np.random.default_rng(0)
    weights, labels = (3 * rng.random(N_ROWS)).astype(dtype), rng.integers([2, 5], size=(N_ROWS, 2), dtype=np.int32)
    first, second = (weights.sum() / (codes.max() + 1) / np.bincount(codes, weights)[codes] for codes in labels.T)
    assert balance_bag(weights, labels) == pytest.approx(weights * first * second)


def test_balancing_refuses_to_lose_a_row():
    with pytest.raises(ValueError, match="too small for float64"):
        balance_bag(np.array([5e-324, 1, 1, 1e-9, 1e-9]), np.array([[0], [0], [0], [1], [2]], np.int32))
