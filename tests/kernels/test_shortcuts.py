"""Each shortcut fires under the default strategy. test_strategies.py shows that none changes a tree."""

import dataclasses

import numpy as np
import pytest
from scipy import sparse
from test_strategies import PLAIN

import problems
from treeforge._kernels.common.sorting import Sorter
from treeforge._kernels.grow.constant_features import ConstantFeatures
from treeforge._kernels.grow.criteria.absolute_error import AbsoluteError
from treeforge._kernels.grow.criteria.base import Criterion
from treeforge._kernels.grow.criteria.counts import ClassCounts
from treeforge._kernels.grow.criteria.entropy import Entropy
from treeforge._kernels.grow.criteria.gini import Gini
from treeforge._kernels.grow.criteria.poisson import Poisson
from treeforge._kernels.grow.criteria.squared_error import SquaredError
from treeforge._kernels.grow.feature_codes import FeatureCodes
from treeforge._kernels.grow.grower import Grower
from treeforge._kernels.grow.settings import Settings, Strategy
from treeforge._kernels.grow.sparse_splitter import SparseSplitter
from treeforge._kernels.grow.split_search import SplitSearch
from treeforge._kernels.grow.splitter import Splitter
from treeforge._kernels.table.columns import Columns
from treeforge._kernels.table.layout import Dense, Sparse
from treeforge._training.ranks import rank_columns
from treeforge._training.sparse_index import index_sparse

BOUNDED = {"gini": Gini, "entropy": Entropy, "squared_error": SquaredError, "poisson": Poisson}
CRITERIA = BOUNDED | {"absolute_error": AbsoluteError}


def measure_effort(name, strategy, is_sparse=False, weight=1, n_outputs=1, shape=(2000, 12), **limits):
    """What the kernels count while they grow one tree."""
    rng, (n_rows, n_features) = np.random.default_rng(0), shape
    X = problems.make_features(rng, n_rows, ["continuous"] * n_features)
    if is_sparse:
        X[rng.random(X.shape) > 0.5 / np.arange(1, n_features + 1) ** 2] = 0
        columns = sparse.csc_array(X)
        table, ranks = Sparse(columns.data, columns.indices, columns.indptr.astype(np.int64), X.shape), None
    else:
        table = Dense((X,), X.shape)
        ranks = rank_columns(table, 1)
    y = problems.make_targets(rng, X, name, n_outputs=n_outputs).reshape(n_rows, -1)
    slots = (y + 2 * np.arange(n_outputs)).astype(np.int32, order="C")
    targets = (slots, 2 * n_outputs) if name in problems.CLASSIFYING else (y.astype(float, order="C"),)
    criterion, sorter = CRITERIA[name](*targets, strategy), Sorter(n_rows, strategy.counting_rows)
    settings = Settings(max_features=n_features, strategy=strategy, **limits)
    features = FeatureCodes(Columns(table), ranks, SplitSearch(criterion, sorter), settings)
    parts = features, ConstantFeatures(n_features), settings
    splitter = SparseSplitter(*parts, index_sparse(table, 1, with_codes=True)) if is_sparse else Splitter(*parts)
    Grower(splitter, settings).grow(np.full(n_rows, weight, np.int32 if weight == 1 else float), 0)
    return criterion.effort | {"counting_sorts": sorter.n_counting_sorts}


def without(switch, strategy):
    return dataclasses.replace(strategy, **{switch: getattr(PLAIN, switch)})


def exposing(switch):
    """The default strategy, less any shortcut that would take the work before this one sees it."""
    earlier = {"stop_early": "screen_rows", "by_row_bias": "subtree_bytes"}
    return without(earlier[switch], Strategy()) if switch in earlier else Strategy()


# The switch, a criterion that it serves, the work that it saves, and the most that may be left of it.
SAVINGS = [
    ("screen_rows", "gini", "scanned_rows", 0.2),
    ("screen_rows", "squared_error", "scanned_rows", 0.2),
    ("screen_rows", "entropy", "scanned_rows", 0.5),
    ("screen_rows", "poisson", "scanned_rows", 0.2),
    ("bin_rows", "gini", "scanned_rows", 0.2),
    ("bin_rows", "entropy", "scanned_rows", 0.6),
    ("bin_rows", "squared_error", "scanned_rows", 0.2),
    ("bin_rows", "poisson", "scanned_rows", 0.2),
    ("stop_early", "gini", "orderings", 0.9),
    ("stop_early", "entropy", "orderings", 0.9),
    ("stop_early", "squared_error", "orderings", 0.8),  # two rows have one way to split
    ("stop_early", "poisson", "orderings", 0.8),
    ("stop_early", "absolute_error", "orderings", 0.6),
    ("median_lists", "absolute_error", "scanned_rows", 0.1),
    ("chi_squared_bound", "poisson", "logarithmic_gains", 0.5),
    ("chi_squared_bound", "entropy", "logarithmic_gains", 0.5),
    ("sparse_bound", "gini", "orderings", 0.9),
    ("sparse_bound", "entropy", "orderings", 0.9),
    ("sparse_bound", "squared_error", "orderings", 0.9),
]
# The switch, and what counts its uses.
USES = [
    ("counting_rows", "counting_sorts"),
    ("by_row_bias", "reads_by_row"),
    ("subtree_bytes", "unpacked_reads"),
    ("skip_runs", "skipped_cuts"),
    ("packed_outputs", "packed_nodes"),
    ("batch_rows", "batched_nodes"),
]


def test_every_switch_is_checked_here():
    assert {row[0] for row in SAVINGS + USES} == {field.name for field in dataclasses.fields(Strategy)}


@pytest.mark.parametrize(("switch", "criterion", "work", "share"), SAVINGS)
def test_a_shortcut_saves_work(switch, criterion, work, share):
    case = {"chi_squared_bound": {"weight": 0.3, "min_weight_fraction_leaf": 1e-9}, "sparse_bound": {"is_sparse": True}}
    ways = exposing(switch), without(switch, exposing(switch))
    on, off = (measure_effort(criterion, way, **case.get(switch, {})) for way in ways)
    assert on[work] < share * off[work]


@pytest.mark.parametrize("criterion", BOUNDED)
@pytest.mark.parametrize("options", [{"weight": 0.3}, {"n_outputs": 3}, {"min_samples_leaf": 5}], ids=str)
def test_most_rows_are_never_scanned_whatever_the_options(criterion, options):
    on, off = (measure_effort(criterion, way, **options) for way in (Strategy(), PLAIN))
    assert on["scanned_rows"] < 0.2 * off["scanned_rows"]


@pytest.mark.parametrize("criterion", BOUNDED)
@pytest.mark.parametrize("options", [{}, {"weight": 0.3}, {"n_outputs": 3}, {"min_samples_leaf": 5}], ids=str)
def test_the_screen_decides_most_nodes_without_their_exact_statistics(criterion, options):
    on, off = (measure_effort(criterion, way, **options) for way in (Strategy(), without("screen_rows", Strategy())))
    assert on["loaded_nodes"] < 0.4 * off["loaded_nodes"]


@pytest.mark.parametrize("criterion", BOUNDED)
@pytest.mark.parametrize("options", [{}, {"weight": 0.3}, {"n_outputs": 3}, {"min_samples_leaf": 5}], ids=str)
def test_batches_decide_most_of_their_nodes(criterion, options):
    """A node that they leave undecided tries its orderings on its own, and those are counted."""
    on, off = (measure_effort(criterion, way, **options) for way in (Strategy(), without("batch_rows", Strategy())))
    assert on["orderings"] < 0.7 * off["orderings"]


@pytest.mark.parametrize("criterion", BOUNDED)
def test_few_rows_stop_drawing_from_many_features_at_the_best_subset(criterion):
    on, off = (
        measure_effort(criterion, way, shape=(7, 2000)) for way in (Strategy(), without("stop_early", Strategy()))
    )
    assert on["orderings"] < 0.5 * off["orderings"]


@pytest.mark.parametrize(
    "limits", [{"monotonic": np.ones(12, np.int8)}, {"min_weight_fraction_leaf": 0.05}], ids=["monotonic", "weight"]
)
def test_bounds_rule_out_cuts_where_only_the_scan_knows_the_limits(limits):
    on, off = (measure_effort("squared_error", way, **limits) for way in (Strategy(), without("bin_rows", Strategy())))
    assert on["scanned_rows"] < 0.7 * off["scanned_rows"]


@pytest.mark.parametrize(("switch", "uses"), USES)
def test_a_faster_way_is_taken_unless_it_is_switched_off(switch, uses):
    on, n_outputs = exposing(switch), 3 if switch == "packed_outputs" else 1
    assert measure_effort("entropy", on, n_outputs=n_outputs)[uses] > 0
    assert measure_effort("entropy", without(switch, on), n_outputs=n_outputs)[uses] == 0


def test_a_criterion_that_lacks_a_method_cannot_be_made():
    with pytest.raises(NotImplementedError, match="Criterion does not define load, move_rows, scan, side_value"):
        Criterion(10, 1, Strategy())
    with pytest.raises(NotImplementedError, match=r"ClassCounts does not define scan\.$"):
        ClassCounts(np.zeros((10, 1), np.int32), 2, Strategy())
