"""The four estimators that grow many trees."""

from numpy.typing import ArrayLike

from treeforge._estimator.arguments import ClassWeight, Metric, RandomSource
from treeforge._estimator.ensemble import ForestClassifier, ForestRegressor
from treeforge._tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor


class RandomForestClassifier(ForestClassifier):
    """Exact classification trees, each grown on a random draw of the rows, that predict together.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    bootstrap : bool
        Let each tree draw its rows with replacement, with chances in proportion to their weights. Otherwise every
        tree grows on all rows.
    max_samples : int, float or None
        The draws for each tree: a count, or a multiple of the rows of positive weight. None is 1.0.
    oob_score : bool or callable
        Predict each training row with the trees that did not draw it, and score that: by accuracy, or by a function
        of the true and the predicted class numbers.
    n_jobs : int or None
        Threads for fitting and predicting. -1 is all cores, and None is one unless `joblib.parallel_config` says
        otherwise. It never changes a result.
    random_state : int, RandomState, Generator or None
        Seeds the trees. None uses numpy's global generator.
    verbose : int
        Above zero, `fit` shows a progress bar.
    warm_start : bool
        Let `fit` keep the trees there are, and grow only those that `n_estimators` asks for beyond them.
    class_weight : dict, list of dicts, "balanced", "balanced_subsample" or None
        As for a tree. "balanced_subsample" balances the classes within each tree's draw.
    max_features_per : "node" or "tree"
        Draw `max_features` features anew at each node, or once for a whole tree.
    voting : "soft" or "hard"
        Average the leaves' class shares, or give each tree one vote, so that `predict_proba` returns vote shares.

    The other arguments are those of `DecisionTreeClassifier`, and apply to each tree.

    Examples
    --------
    >>> forest = RandomForestClassifier(random_state=0).fit([[1], [2], [8], [9]], ["low", "low", "high", "high"])
    >>> forest.predict([[0], [10]]).tolist()
    ['low', 'high']
    """

    _member_class = DecisionTreeClassifier
    _splitter = "best"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Metric = False,
        n_jobs: int | None = None,
        random_state: RandomSource = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: ClassWeight = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: ArrayLike | None = None,
        max_features_per: str = "node",
        voting: str = "soft",
    ) -> None:
        self._keep_arguments(locals())


class RandomForestRegressor(ForestRegressor):
    """Exact regression trees, each grown on a random draw of the rows, whose predictions are averaged.

    The arguments are those of `RandomForestClassifier` and `DecisionTreeRegressor`. `oob_score=True` scores by R².
    `keep_targets=True` keeps the training targets in the leaves, for `predict_quantiles`.
    """

    _member_class = DecisionTreeRegressor
    _splitter = "best"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Metric = False,
        n_jobs: int | None = None,
        random_state: RandomSource = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: ArrayLike | None = None,
        max_features_per: str = "node",
        keep_targets: bool = False,
    ) -> None:
        self._keep_arguments(locals())


class ExtraTreesClassifier(ForestClassifier):
    """A forest of classification trees with random thresholds, which by default all grow on all the rows.

    The arguments are those of `RandomForestClassifier`.
    """

    _member_class = ExtraTreeClassifier
    _splitter = "random"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: bool | Metric = False,
        n_jobs: int | None = None,
        random_state: RandomSource = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: ClassWeight = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: ArrayLike | None = None,
        max_features_per: str = "node",
        voting: str = "soft",
    ) -> None:
        self._keep_arguments(locals())


class ExtraTreesRegressor(ForestRegressor):
    """A forest of regression trees with random thresholds, which by default all grow on all the rows.

    The arguments are those of `RandomForestRegressor`.
    """

    _member_class = ExtraTreeRegressor
    _splitter = "random"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: bool | Metric = False,
        n_jobs: int | None = None,
        random_state: RandomSource = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: ArrayLike | None = None,
        categorical_features: ArrayLike | None = None,
        max_features_per: str = "node",
        keep_targets: bool = False,
    ) -> None:
        self._keep_arguments(locals())
