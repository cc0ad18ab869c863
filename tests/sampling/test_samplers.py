"""Subsamples, strata and groups. The seeds are fixed, and a right sampler fails a check once in 100,000 seeds."""

import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

from treeforge._sampling import SAMPLERS
from treeforge._sampling.planning import plan_draws

STRATA = np.repeat([0, 2, 3], [150, 40, 10]).astype(np.int32)
GROUPS = (np.arange(200) // 5).astype(np.int32)
WEIGHTS = np.arange(200) % 4 * 0.5
SAMPLINGS = ["bootstrap", "subsample", "stratified", "balanced"]


def plan(sampling, weights=None, groups=None, max_samples=None, strata=STRATA):
    return plan_draws(sampling, max_samples, 200, weights, strata if sampling in SAMPLINGS[2:] else None, groups)


def is_even(counts, shares=None):
    expected = None if shares is None else counts.sum() * shares / shares.sum()
    return 1e-5 < stats.chisquare(counts, expected).pvalue < 1 - 1e-5


@pytest.mark.parametrize("n_draws", [2, 5])
def test_all_subsamples_and_orders_are_equally_likely(n_draws):
    sampler, counts = (
        plan_draws("subsample", n_draws, 5, None),
        dict.fromkeys(itertools.permutations(range(5), n_draws), 0),
    )
    for seed in range(5000):
        counts[tuple(sampler.list_rows(seed))] += 1
    assert is_even(np.array(list(counts.values())))


def test_a_subsample_keeps_the_weights_of_its_rows():
    weights = plan("subsample", WEIGHTS).draw(0).splitting
    assert np.count_nonzero(weights) == int(0.632 * 150)
    assert_array_equal(weights[weights > 0], WEIGHTS[weights > 0])


@pytest.mark.parametrize(
    ("sampling", "weights", "max_samples", "expected"),
    [
        ("stratified", None, None, [150, 0, 40, 10]),
        ("stratified", None, 0.1, [15, 0, 4, 1]),
        ("stratified", None, 5, [4, 0, 1, 1]),
        ("stratified", np.where(STRATA == 3, 21.0, 1), None, [75, 0, 20, 105]),
        ("balanced", None, None, [10, 0, 10, 10]),
        ("balanced", None, 2.0, [20, 0, 20, 20]),
        ("balanced", None, 100, [33, 0, 33, 33]),
        ("balanced", (STRATA < 3) * 1.0, None, [40, 0, 40, 0]),
    ],
)
def test_each_stratum_gets_its_draws(sampling, weights, max_samples, expected):
    for seed in range(3):
        counts = plan(sampling, weights, max_samples=max_samples).draw(seed).splitting
        assert np.bincount(STRATA, counts).tolist() == expected


def test_chances_within_a_stratum_follow_the_weights():
    counts = plan("balanced", WEIGHTS, max_samples=300_000).draw(0).splitting
    assert not counts[WEIGHTS == 0].any()
    for stratum in (0, 2, 3):
        own = (stratum == STRATA) & (WEIGHTS > 0)
        assert is_even(counts[own], WEIGHTS[own])


def test_strata_of_one_size_are_drawn_independently():
    counts = plan("balanced", strata=np.repeat([0, 1], 100).astype(np.int32)).draw(0).splitting
    assert abs(np.corrcoef(counts[:100], counts[100:])[0, 1]) < 0.45


@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_groups_are_drawn_whole(sampling):
    counts = plan(sampling, groups=GROUPS).draw(1).splitting.reshape(40, 5)
    assert (counts == counts[:, :1]).all()
    assert counts[:, 0].sum() == {"subsample": 25, "balanced": 6}.get(sampling, 40)
    assert_array_equal(plan(sampling, WEIGHTS, GROUPS).draw(1).splitting, counts.ravel() * WEIGHTS)


def test_a_group_is_in_the_stratum_of_its_rarest_row():
    strata = np.isin(np.arange(200), [7, 101]).astype(np.int32)
    for seed in range(20):
        assert plan("stratified", groups=GROUPS, strata=strata).draw(seed).splitting[strata > 0].sum() == 2
    with pytest.raises(ValueError, match="groups that hold several classes"):
        plan("balanced", groups=GROUPS, strata=strata)


@pytest.mark.parametrize("groups", [None, GROUPS], ids=["rows", "groups"])
@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_listed_marked_and_restored_bags_agree(sampling, groups):
    sampler = plan(sampling, (WEIGHTS > 0) * 1.0, groups)
    restored, counts = SAMPLERS[sampler.name].restore(sampler.describe()), sampler.draw(3).splitting
    assert restored.draws_like(pickle.loads(pickle.dumps(sampler)))
    assert not restored.draws_like(plan(sampling, (WEIGHTS > 0) * 1.0, groups, max_samples=3))
    assert_array_equal(np.bincount(restored.list_rows(3), minlength=200), counts)
    assert_array_equal(restored.mark_bag(3), counts > 0)


@pytest.mark.parametrize(
    ("sampling", "groups", "damage"),
    [
        ("subsample", None, {"n_draws": 201}),
        ("balanced", None, {"strata": STRATA + 1}),
        ("balanced", None, {"strata": STRATA[1:]}),
        ("balanced", None, {"n_draws": np.array([1, 1, 1, 1])}),
        ("balanced", None, {"n_draws": np.array([2**30, 0, 1, 1])}),
        ("bootstrap", GROUPS, {"groups": GROUPS - 1}),
        ("bootstrap", GROUPS, {"groups": GROUPS * 1.0}),
    ],
)
def test_a_damaged_sampler_is_refused(sampling, groups, damage):
    sampler = plan(sampling, groups=groups)
    with pytest.raises(ValueError, match=r"draws|strata|groups"):
        type(sampler).restore(sampler.describe() | damage)
