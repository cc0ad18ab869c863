"""What the kernels need to know to grow a tree: the estimator's arguments, checked and made absolute."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.common.aligned import StaysAligned


@dataclass(frozen=True, slots=True)
class Strategy:
    """When each way of searching a node is used. It never changes a tree; tests force each way to show that."""

    screen_rows: int = 96  # up to here, all cuts of the drawn features are scored at once; two thirds with 4 lanes
    batch_rows: int = 32  # up to here, such nodes wait for each other, to be screened one in each lane
    bin_rows: int = 49  # from here, a histogram rules out most cuts of a node that is not screened
    skip_runs: bool = True  # try no cut between two rows of the commonest class, so that the screen reaches further
    subtree_bytes: int = 1 << 19  # a subtree whose codes take no more gets a copy of them
    counting_rows: int = 128  # up to here, rows are sorted by counting the smaller ones
    by_row_bias: float = 1.0  # scales the size of node up to which codes are read by row
    stop_early: bool = True  # draw no more features once a cut gains the most that any could
    chi_squared_bound: bool = True  # rule out cuts before taking logarithms, for Poisson and entropy
    median_lists: bool = True  # score all cuts at once for absolute error, where weights are small and whole
    packed_outputs: bool = True  # count the classes of several outputs in one pass
    sparse_bound: bool = True  # pass over a sparse column whose entries in the node have too little at stake to win


# With one cut for each feature, the screen costs little, and no other way of trying many cuts repays itself.
ONE_CUT = Strategy(screen_rows=2**31 - 1, batch_rows=64, bin_rows=2**31 - 1, skip_runs=False, median_lists=False)


@dataclass(frozen=True, slots=True)
class Settings(StaysAligned):
    """Counts of rows are of distinct rows. Whole numbers fit an int32."""

    max_features: int
    max_features_per_tree: bool = False
    random_thresholds: bool = False
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    monotonic: NDArray[np.int8] | None = None  # for each feature; 1 raises the value, or the second class's share
    n_levels: NDArray[np.int32] | None = None  # for each feature; zero where it is ordered
    shuffle_rare_levels: bool = False  # a forest's guard against columns of many levels
    strategy: Strategy = field(default_factory=Strategy)
