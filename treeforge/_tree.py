"""The four estimators that grow one tree."""

from numpy.typing import ArrayLike

from treeforge._estimator.arguments import ClassWeight, RandomSource
from treeforge._estimator.single import TreeClassifier, TreeRegressor


class DecisionTreeClassifier(TreeClassifier):
    """A classification tree that considers every threshold between two distinct values.

    Parameters
    ----------
    criterion : "gini", "entropy" or "log_loss"
        The impurity that splits reduce. The last two are the same, in bits.
    splitter : "best" or "random"
        Try all thresholds of each drawn feature, or one at random between its lowest and highest value.
    max_depth : int or None
        The most splits on a path from the root.
    min_samples_split : int or float
        The fewest rows in a node that is split. A float is a fraction of the rows of positive weight, rounded up.
    min_samples_leaf : int or float
        The fewest rows in a leaf, counted in the same way.
    min_weight_fraction_leaf : float
        The smallest share of the total weight in a leaf.
    max_features : int, float, "sqrt", "log2" or None
        How many features a node draws: a count, a fraction or function of their number, or all. Drawing goes on
        until one of them is not constant in the node.
    random_state : int, RandomState, Generator or None
        Seeds the order of the features, which also settles ties. None uses numpy's global generator.
    max_leaf_nodes : int or None
        Grow the split of largest gain first, and stop at this many leaves.
    min_impurity_decrease : float
        The smallest decrease in impurity, times the node's share of the total weight, for which a split is made.
    class_weight : dict, list of dicts, "balanced" or None
        A factor on each row's weight, by label, with one dict for each output. "balanced" gives all classes the
        same total weight.
    ccp_alpha : float
        Prune every subtree that lowers the total impurity by no more than this for each leaf it adds.
    monotonic_cst : sequence of -1, 0 and 1, or None
        For each feature, whether the second class's probability may only fall, is free, or may only rise with it.
        Needs one output and two classes.
    categorical_features : mask, indices, names, "from_dtype" or None
        Columns to split by sets of levels, besides a data frame's text and unordered category columns.

    Examples
    --------
    >>> tree = DecisionTreeClassifier().fit([[1.0], [2.0], [4.0]], ["low", "low", "high"])
    >>> tree.tree_.root.threshold
    3.0
    """

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: RandomSource = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: ClassWeight = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: ArrayLike | None = None,
    ) -> None:
        self._keep_arguments(locals())


class DecisionTreeRegressor(TreeRegressor):
    """A regression tree that considers every threshold between two distinct values.

    Parameters
    ----------
    criterion : "squared_error", "absolute_error" or "poisson"
        The loss that splits reduce. A leaf predicts its median for absolute error, and otherwise its mean.
        "poisson" needs targets that are not negative. "friedman_mse" is taken as squared error.
    monotonic_cst : sequence of -1, 0 and 1, or None
        For each feature, whether the prediction may only fall, is free, or may only rise with it. Needs one output.

    The other arguments are those of `DecisionTreeClassifier`.
    """

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: RandomSource = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: ArrayLike | None = None,
    ) -> None:
        self._keep_arguments(locals())


class ExtraTreeClassifier(DecisionTreeClassifier):
    """A `DecisionTreeClassifier` that by default tries one random threshold for each of a few features."""

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "random",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        random_state: RandomSource = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: ClassWeight = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: ArrayLike | None = None,
    ) -> None:
        self._keep_arguments(locals())


class ExtraTreeRegressor(DecisionTreeRegressor):
    """A `DecisionTreeRegressor` that by default tries one random threshold for each feature."""

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "random",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        random_state: RandomSource = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: ArrayLike | None = None,
    ) -> None:
        self._keep_arguments(locals())
