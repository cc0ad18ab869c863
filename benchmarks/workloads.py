"""What is raced: data, an estimator and its arguments."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from . import datasets
from .datasets import clusters, friedman


@dataclass(frozen=True)
class Workload:
    make: Callable[[int], datasets.Data]
    n_rows: int
    estimator: str
    arguments: dict

    @property
    def classifies(self):
        return self.estimator.endswith("Classifier")

    @property
    def n_trees(self):
        return self.arguments.get("n_estimators", 1)

    def load(self, scale=1.0):
        return self.make(max(50, round(self.n_rows * scale)))


def classifier(make, n_rows, n_trees, family="RandomForest", **arguments):
    return Workload(make, n_rows, f"{family}Classifier", {"n_estimators": n_trees, **arguments})


def regressor(make, n_rows, n_trees, family="RandomForest", **arguments):
    return Workload(make, n_rows, f"{family}Regressor", {"n_estimators": n_trees, **arguments})


def from_file(path, n_trees):
    y, classifies = datasets.read_target(path)
    return (classifier if classifies else regressor)(partial(datasets.parquet, path), len(y), n_trees)


GENERATED = {
    "clusters": classifier(clusters, 125_000, 32),
    "few_values": classifier(datasets.few_values, 25_000, 100),
    "friedman": regressor(friedman, 62_500, 24),
    "entropy": classifier(clusters, 25_000, 100, criterion="entropy"),
    "one_tree": Workload(clusters, 125_000, "DecisionTreeClassifier", {}),
}

# Each is sized so that scikit-learn takes a second or two on two cores.
SHAPES = {
    "wide": classifier(partial(clusters, n_features=6_000), 100, 1000),
    "word_counts": classifier(datasets.dense_words, 2_000, 200),
    "depth_5": classifier(clusters, 20_000, 60, max_depth=5),
    "leaf_20": classifier(clusters, 20_000, 40, min_samples_leaf=20),
    "float64": classifier(partial(clusters, dtype="float64"), 20_000, 32),
    "missing_values": classifier(datasets.with_missing_values, 20_000, 32),
    "real_weights": classifier(datasets.with_real_weights, 20_000, 32),
    "real_weights_no_bootstrap": classifier(datasets.with_real_weights, 20_000, 24, bootstrap=False),
    "rare_positives": classifier(datasets.rare_positives, 20_000, 32),
    "200_classes": classifier(partial(clusters, n_classes=200), 10_000, 16),
    "sorted": classifier(datasets.sorted_rows, 20_000, 32),
    "200_rows": classifier(clusters, 200, 1500),
    "shallow_many_rows": classifier(clusters, 200_000, 100, max_depth=5),
    "extra_trees": classifier(clusters, 20_000, 150, "ExtraTrees"),
    "extra_trees_regression": regressor(friedman, 20_000, 48, "ExtraTrees"),
    "sparse_text": classifier(partial(datasets.words, n_words=50_000), 8_000, 24),
    "three_labels": classifier(datasets.three_labels, 20_000, 24),
    "three_targets": regressor(datasets.three_targets, 10_000, 24),
    "poisson": regressor(datasets.counts, 10_000, 24, criterion="poisson"),
    "monotonic": regressor(friedman, 10_000, 32, monotonic_cst=[0, 0, 0, 1, 1] + [0] * 15),
    "max_leaf_nodes": classifier(clusters, 20_000, 48, max_leaf_nodes=256),
    "absolute_error": regressor(friedman, 5_000, 16, criterion="absolute_error"),
}
REAL_SHAPES = {"wide": "prostate_gene.parquet", "word_counts": "basehock_text.parquet"}

MILLION_WORDS = classifier(partial(datasets.words, n_words=1_000_000), 20_000, 10)


def shapes(folder):
    """`SHAPES`, on real data for those whose file is in the folder."""
    paths = {name: folder / file for name, file in REAL_SHAPES.items()} if folder else {}
    return SHAPES | {name: from_file(path, SHAPES[name].n_trees) for name, path in paths.items() if path.exists()}
