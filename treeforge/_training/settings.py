"""From an estimator's checked arguments and the data at hand to what the kernels are told."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treeforge._data.schema import Schema
from treeforge._data.tables import order_by_feature
from treeforge._kernels.grow.settings import ONE_CUT, Settings, Strategy
from treeforge._kernels.table.layout import Targets
from treeforge._model.fitted import TreeArguments
from treeforge._model.task import Task
from treeforge._model.tree import Tree
from treeforge._parallel import per_thread
from treeforge._sampling.all_rows import AllRows
from treeforge._sampling.planning import BY_STRATA, plan_draws, stratify
from treeforge._sampling.sampler import Sampler

Metric: TypeAlias = str | Callable[..., float]  # a scorer or its name, or a function of (y_true, y_pred)
RandomSource: TypeAlias = int | np.random.RandomState | np.random.Generator | None

_INT32_MAX = 2**31 - 1
_own_generator = per_thread(np.random.RandomState)  # making one takes twenty times as long as seeding it


@dataclass(frozen=True, eq=False)
class Arguments:
    """All that a fit is asked for. The defaults are those of a single tree."""

    task: Task
    tree: TreeArguments
    is_forest: bool = False
    random_state: RandomSource = None
    n_estimators: int = 1
    bootstrap: bool = False
    sampling: str | None = None
    max_samples: float | None = None
    max_features_per: str = "node"
    oob_score: bool | Metric = False
    n_jobs: int | None = 1
    verbose: int = 0
    warm_start: bool = False

    def __post_init__(self) -> None:
        for name, value in ("oob_score", self.oob_score), ("max_samples", self.max_samples):
            if value:
                self._require_draws(name)

    @property
    def build_on_copy(self) -> Callable[..., Tree] | None:
        """For trees that draw few rows: a function of a `TreePlan` and a seed that grows one on a copy of its own."""
        return None

    @property
    def repays_threads(self) -> bool:
        """False for trees so small that their threads would only wait for the GIL."""
        return True

    def for_rows(self, task: Task, n_rows: int) -> Self:
        """With the task that has read the targets, and whatever follows from the number of rows that have weight."""
        return replace(self, task=task)

    def plan_sampler(
        self,
        n_rows: int,
        weights: NDArray[np.float64] | None,
        labels: Targets | None = None,
        groups: NDArray[np.int32] | None = None,
    ) -> Sampler:
        """`labels` are the class numbers, if the task has classes."""
        if groups is not None:
            self._require_draws("groups")
        if not (self.sampling or self.bootstrap):
            return AllRows(n_rows, weights)
        strata = None
        if self.sampling in BY_STRATA:
            if labels is None:
                raise ValueError(f"sampling={self.sampling!r} needs classes, so it does not apply to {self.task.name}.")
            strata = stratify(labels)
        return plan_draws(self.sampling or "bootstrap", self.max_samples, n_rows, weights, strata, groups)

    def _require_draws(self, name: str) -> None:
        if not (self.sampling or self.bootstrap):
            raise ValueError(f"{name} needs bootstrap=True or a sampling: otherwise every tree grows on all the rows.")

    def draw_seeds(self, start: int = 0) -> tuple[int, ...]:
        """The seeds of the trees from `start` on, which do not depend on how a forest is divided into fits."""
        source: Any = np.random if self.random_state is None else self.random_state  # numpy.random.seed sets that
        if not isinstance(source, Integral):  # a generator has already moved past the earlier trees
            draw = source.integers if isinstance(source, np.random.Generator) else source.randint
            return tuple(draw(2**32, size=self.n_estimators - start, dtype=np.uint32).tolist())
        if not self.is_forest:  # so that a clone of a forest's member draws the features that the member drew
            return (int(source),)
        (generator := _own_generator()).seed(int(source))
        seeds = generator.randint(2**32, size=self.n_estimators, dtype=np.uint32)
        return tuple(seeds[start:].tolist())


def plan_settings(arguments: Arguments, schema: Schema, task: Task, n_rows: int) -> Settings:
    """`n_rows` counts the rows of positive weight, which is what fractions are taken of."""

    def limit(value: int | None) -> int | None:
        return None if value is None else min(int(value), _INT32_MAX)

    def count_rows(value: float) -> int:
        return min(int(value), n_rows + 1) if isinstance(value, Integral) else math.ceil(value * n_rows)

    tree = arguments.tree
    return Settings(
        max_features=tree.count_features(schema.n_features),
        max_features_per_tree=arguments.max_features_per == "tree",
        random_thresholds=tree.splitter == "random",
        max_depth=limit(tree.max_depth),
        max_leaf_nodes=limit(tree.max_leaf_nodes),
        min_samples_split=max(2, count_rows(tree.min_samples_split)),
        min_samples_leaf=count_rows(tree.min_samples_leaf),
        min_weight_fraction_leaf=float(tree.min_weight_fraction_leaf),
        min_impurity_decrease=float(tree.min_impurity_decrease),
        monotonic=_read_constraints(tree.monotonic_cst, schema, task),
        n_levels=schema.n_levels,
        shuffle_rare_levels=arguments.is_forest,
        strategy=ONE_CUT if tree.splitter == "random" else Strategy(),
    )


def _read_constraints(monotonic_cst: Any, schema: Schema, task: Task) -> NDArray[np.int8] | None:
    if monotonic_cst is None:
        return None
    if isinstance(monotonic_cst, Mapping):
        monotonic_cst = order_by_feature("monotonic_cst", monotonic_cst, schema, 0)
    signs = np.asarray(monotonic_cst, dtype=object)
    if signs.shape != (schema.n_features,):
        raise ValueError(
            f"monotonic_cst needs one entry for each of the {schema.n_features} features, but has shape {signs.shape}."
        )
    for sign in signs:
        if np.ndim(sign) or sign not in (-1, 0, 1):
            raise ValueError(f"monotonic_cst may hold only -1, 0 and 1, not {sign!r}.")
    if task.n_outputs > 1:
        raise ValueError("monotonic_cst cannot go together with several outputs.")
    task.require("monotonic_cst")
    for feature, levels in enumerate(schema.levels or ()):
        if levels is not None and signs[feature]:
            name = feature if schema.names is None else schema.names[feature]
            raise ValueError(f"monotonic_cst must be 0 for feature {name!r}, which is categorical and has no order.")
    return signs.astype(np.int8) if signs.any() else None
