"""Problems large enough to reach every way of searching a node, and the kernels run on them without an estimator."""

import dataclasses

import numpy as np
from hypothesis import strategies as st
from scipy import sparse

import problems
from treeforge._data.sparse import read_by_column
from treeforge._kernels.grow.settings import Settings
from treeforge._kernels.table.layout import Dense
from treeforge._sampling.all_rows import AllRows
from treeforge._sampling.bootstrap import Bootstrap
from treeforge._tasks.classification import Classification
from treeforge._tasks.regression import Regression
from treeforge._training.builder import TreePlan, build_trees, index_table

WEIGHTS = problems.WEIGHTS | {
    "near a byte": lambda rng, n: rng.integers(1, 90, size=n),  # small nodes add up their weights in bytes
    "heavy": lambda rng, n: rng.multinomial(2**30 - n, np.full(n, 1 / n)) + 1,  # the most that is summed in 32 bits
    "one giant": lambda rng, n: np.where(np.arange(n) == n // 2, 2**30 - n + 1, 1),
    "uneven": lambda rng, n: np.minimum(rng.pareto(0.4, n) + 1, 2**30 // n).astype(int),
    "vast range": lambda rng, n: 10 ** rng.uniform(-200, 200, n),
}
# What is done to targets that follow the features.
LABELS = {
    "plain": lambda rng, y: y,
    "rare": lambda rng, y: y * (rng.random(y.shape) < 0.01),
    "alternating": lambda rng, y: np.indices(y.shape)[0] % (y.max() + 1),
}
VALUES = {
    "plain": lambda rng, y: y,
    "rare": lambda rng, y: y * (rng.random(y.shape) < 0.01),
    "heavy tail": lambda rng, y: y * rng.standard_cauchy(y.shape) ** 2,
    "one outlier": lambda rng, y: np.where(np.indices(y.shape)[0] == len(y) // 3, 1e13, y),
    "far from zero": lambda rng, y: y + 1e15,
    "huge": lambda rng, y: y / max(abs(y).max(), 1) * 1.7e308,
    "tiny": lambda rng, y: y * 1e-310,
}


@dataclasses.dataclass
class Case:
    criterion: str
    n_rows: int = 3000
    columns: tuple = ("continuous", "heavy ties", "few values", "binary", "mostly zero")
    gaps: float = 0
    n_values: int | None = None
    n_outputs: int = 1
    signal: float = 1
    targets: str = "plain"
    weights: str = "equal"
    bootstrap: bool = False
    settings: dict = dataclasses.field(default_factory=dict)
    seed: int = 0

    def make(self):
        """X, the targets and the sampler."""
        rng = np.random.default_rng(self.seed)
        X = problems.make_features(rng, self.n_rows, self.columns, self.gaps) + 0.0  # a sparse X has no negative zero
        y = problems.make_targets(rng, X, self.criterion, self.n_values, self.n_outputs, self.signal)
        y = y.reshape(self.n_rows, -1)
        if self.criterion in problems.CLASSIFYING:
            targets = LABELS[self.targets](rng, y).astype(np.int32, order="C")
        else:
            targets = VALUES[self.targets](rng, y).astype(float, order="C")
        weights = WEIGHTS[self.weights](rng, self.n_rows)
        weights = None if weights is None else weights.astype(float)
        return (
            X,
            targets,
            Bootstrap(self.n_rows, weights, self.n_rows) if self.bootstrap else AllRows(self.n_rows, weights),
        )

    def grow(self, X, targets, sampler, n_trees=10**6, **settings):
        """The bytes of each array of two trees. The second grows in the buffers that the first has used.

        `n_trees` is the size of the forest that the table is indexed for.
        """
        table = read_by_column(X) if sparse.issparse(X) else Dense((X,), X.shape)
        settings = Settings(**{"max_features": X.shape[1], **self.settings, **settings})
        index, ranks = index_table(table, settings, sampler, n_trees, 1)
        task = Regression(n_values=self.n_outputs)
        if self.criterion in problems.CLASSIFYING:
            task = Classification((np.arange(self.n_values or 2),) * self.n_outputs)
        plan = TreePlan(table, index, ranks, task, targets, sampler, self.criterion, settings)
        trees = build_trees(plan, [self.seed, self.seed + 1])
        return [
            {name: array.tobytes() for part in (tree.routing, tree.leaves) for name, array in fields(part)}
            for tree in trees
        ]


def fields(arrays):
    return dataclasses.asdict(arrays).items()


def cases(criterion):
    return st.builds(
        Case,
        criterion=st.just(criterion),
        n_rows=st.sampled_from([17, 49, 129, 300, 700, 1500]),
        columns=st.lists(st.sampled_from(list(problems.COLUMNS)), min_size=2, max_size=4),
        gaps=st.sampled_from([0, 0, 0.01, 0.5]),
        n_values=st.sampled_from([None, None, 3, 5, 9, 33, 200]),
        n_outputs=st.sampled_from([1, 1, 1, 1, 3]),
        signal=st.sampled_from([0, 1, 100]),
        targets=st.sampled_from(list(LABELS if criterion in problems.CLASSIFYING else VALUES)),
        weights=st.sampled_from(list(WEIGHTS)),
        bootstrap=st.booleans(),
        settings=st.fixed_dictionaries(
            {},
            optional={
                "max_features": st.integers(1, 2),
                "min_samples_leaf": st.sampled_from([2, 7, 60]),
                "max_leaf_nodes": st.just(40),
            },
        ),
        seed=st.integers(0, 2**32),
    )
