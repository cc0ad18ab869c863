"""From an estimator's checked arguments and the data at hand to what the kernels are told."""

import math
from collections.abc import Mapping
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treeforge._data.schema import Schema
from treeforge._kernels.grow.settings import Criterion, Settings
from treeforge._kernels.table.layout import Labels, Targets
from treeforge._training.bags import Sampling

Arguments: TypeAlias = Mapping[str, Any]

# The arguments that a forest hands on to its members.
TREE_ARGUMENTS = (
    "criterion",
    "splitter",
    "max_depth",
    "min_samples_split",
    "min_samples_leaf",
    "min_weight_fraction_leaf",
    "max_features",
    "max_leaf_nodes",
    "min_impurity_decrease",
    "ccp_alpha",
    "monotonic_cst",
    "categorical_features",
)
CLASSIFICATION_CRITERIA: dict[str, Criterion] = {"gini": "gini", "entropy": "entropy", "log_loss": "entropy"}
REGRESSION_CRITERIA: dict[str, Criterion] = {
    "squared_error": "squared_error",
    "absolute_error": "absolute_error",
    "poisson": "poisson",
    "friedman_mse": "squared_error",
}
MAX_DRAWS = 2**30
_INT32_MAX = 2**31 - 1


def plan_settings(arguments: Arguments, schema: Schema, targets: Targets, n_rows: int) -> Settings:
    """`n_rows` counts the rows of positive weight, which is what fractions are taken of."""

    def limit(name: str) -> int | None:
        return None if arguments[name] is None else min(int(arguments[name]), _INT32_MAX)

    def rows(name: str) -> int:
        value = arguments[name]
        return min(int(value), n_rows + 1) if isinstance(value, Integral) else math.ceil(value * n_rows)

    return Settings(
        criterion=(CLASSIFICATION_CRITERIA | REGRESSION_CRITERIA)[arguments["criterion"]],
        max_features=count_features(arguments["max_features"], schema.n_features),
        max_features_per_tree=arguments.get("max_features_per") == "tree",
        random_thresholds=arguments["splitter"] == "random",
        max_depth=limit("max_depth"),
        max_leaf_nodes=limit("max_leaf_nodes"),
        min_samples_split=max(2, rows("min_samples_split")),
        min_samples_leaf=rows("min_samples_leaf"),
        min_weight_fraction_leaf=float(arguments["min_weight_fraction_leaf"]),
        min_impurity_decrease=float(arguments["min_impurity_decrease"]),
        monotonic=_read_constraints(arguments["monotonic_cst"], schema, targets),
        n_levels=schema.n_levels,
        shuffle_rare_levels="n_estimators" in arguments,
    )


def plan_sampling(arguments: Arguments, n_rows: int, weights: NDArray[np.float64] | None) -> Sampling:
    """`weights` include the class weights, unless those are to be balanced in each bag."""
    if not arguments.get("bootstrap"):
        return Sampling(n_rows, weights)
    max_samples, n_draws = arguments["max_samples"], count_weighted_rows(n_rows, weights)
    if max_samples is not None:
        n_draws = max_samples if isinstance(max_samples, Integral) else max(1, float(max_samples) * n_draws)  # type: ignore[assignment]
    if n_draws > MAX_DRAWS:
        raise ValueError(f"max_samples={max_samples!r} asks for more than {MAX_DRAWS:,} draws a tree, the limit.")
    return Sampling(n_rows, weights, int(n_draws), balances_each_bag(arguments))


def balances_each_bag(arguments: Arguments) -> bool:
    return bool(arguments.get("bootstrap")) and arguments.get("class_weight") == "balanced_subsample"


def count_weighted_rows(n_rows: int, weights: NDArray[np.float64] | None) -> int:
    return n_rows if weights is None else int(np.count_nonzero(weights))


def count_features(max_features: Any, n_features: int) -> int:
    """Return how many features `max_features` lets a node draw."""
    if max_features is None:
        return n_features
    if isinstance(max_features, Integral):
        return min(int(max_features), n_features)
    if isinstance(max_features, str):
        return max(1, math.isqrt(n_features) if max_features == "sqrt" else n_features.bit_length() - 1)
    return max(1, int(max_features * n_features))


def draw_seeds(random_state: Any, start: int, stop: int) -> tuple[int, ...]:
    """Return the seeds of a forest's trees `start` to `stop`, which do not depend on how the fits are divided."""
    if isinstance(random_state, Integral):
        return draw_seeds(np.random.RandomState(int(random_state)), 0, stop)[start:]
    # A generator has already moved past the earlier trees. None is the global one, which numpy.random.seed sets.
    source = np.random if random_state is None else random_state
    draw = source.integers if isinstance(source, np.random.Generator) else source.randint
    return tuple(draw(2**32, size=stop - start, dtype=np.uint32).tolist())


def _read_constraints(monotonic_cst: Any, schema: Schema, targets: Targets) -> NDArray[np.int8] | None:
    if monotonic_cst is None:
        return None
    signs = np.asarray(monotonic_cst, dtype=object)
    if signs.shape != (schema.n_features,):
        raise ValueError(
            f"monotonic_cst needs one entry for each of the {schema.n_features} features, but has shape {signs.shape}."
        )
    for sign in signs:
        if np.ndim(sign) or sign not in (-1, 0, 1):
            raise ValueError(f"monotonic_cst may hold only -1, 0 and 1, not {sign!r}.")
    if (targets.codes if isinstance(targets, Labels) else targets).shape[1] > 1:
        raise ValueError("monotonic_cst cannot go together with several outputs.")
    if isinstance(targets, Labels) and targets.n_classes[0] > 2:
        raise ValueError(f"monotonic_cst needs at most two classes, but y has {targets.n_classes[0]}.")
    for feature, levels in enumerate(schema.levels or ()):
        if levels is not None and signs[feature]:
            name = feature if schema.names is None else schema.names[feature]
            raise ValueError(f"monotonic_cst must be 0 for feature {name!r}, which is categorical and has no order.")
    return signs.astype(np.int8) if signs.any() else None
