import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from treeforge import RandomForestRegressor
from treeforge._sampling.bootstrap import Bootstrap
from treeforge.dask._samples import count_draws, pick_rows, plan_groups


@given(st.lists(st.integers(0, 40), min_size=1, max_size=12).filter(any), st.integers(1, 30), st.data())
def test_samples_are_equally_long_fair_to_each_partition_and_use_every_row(lengths, n_trees, data):
    sample_rows = data.draw(st.integers(1, sum(lengths)))
    groups = plan_groups(lengths, sample_rows, n_trees)
    assert [tree for group in groups for tree in group.trees] == list(range(n_trees))
    assert all(group.trees and group.counts.sum() == sample_rows for group in groups)
    n_used = 0
    for index, length in enumerate(lengths):
        picked = [pick_rows(np.arange(length), group.starts[index], group.counts[index]) for group in groups]
        assert all(len(set(rows)) == len(rows) for rows in picked)
        assert all(abs(len(rows) - length * sample_rows / sum(lengths)) < 1 for rows in picked)
        n_used += len(set(np.concatenate(picked)))
    assert n_used == min(sum(lengths), n_trees * sample_rows)


def test_a_trillion_rows_overflow_nothing():
    groups = plan_groups([10**9] * 1000, 10**9, 100)
    assert {int(count) for group in groups for count in group.counts} == {10**6}


@pytest.mark.parametrize(
    ("sample_rows", "max_samples", "local_draws"),
    [(2_000, None, 2_000), (30_000, None, 30_000), (30_000, 5_000, 5_000), (30_000, 0.25, 10_000), (9_000, 0.5, 9_000)],
)
def test_a_tree_gets_as_many_distinct_rows_as_it_would_locally(sample_rows, max_samples, local_draws):
    n_draws = count_draws(RandomForestRegressor(max_samples=max_samples)._plan_fit(), 40_000, sample_rows)
    ours, local = Bootstrap(sample_rows, None, n_draws), Bootstrap(40_000, None, local_draws)
    assert len(set(ours.list_rows(0))) == pytest.approx(len(set(local.list_rows(0))), rel=0.02)


@pytest.mark.parametrize(("max_samples", "n_draws"), [(None, 9_000), (0.1, 4_000), (500, 500)])
def test_a_subsample_is_as_large_as_locally_if_the_sample_allows(max_samples, n_draws):
    forest = RandomForestRegressor(sampling="subsample", max_samples=max_samples)
    assert count_draws(forest._plan_fit(), 40_000, 9_000) == n_draws
