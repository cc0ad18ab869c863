"""The methods of a forest."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treeforge._data.tables import read_table
from treeforge._estimator.arguments import FOREST_CLASSIFIER, FOREST_REGRESSOR, check_argument
from treeforge._estimator.model import Classifier, Model, Regressor
from treeforge._estimator.single import SingleTree
from treeforge._model.quantiles import read_quantiles
from treeforge._parallel import count_threads
from treeforge._training.bags import draw_rows
from treeforge._training.fitted import Fitted, OutOfBag
from treeforge._training.fitting import fit_forest
from treeforge._training.out_of_bag import split_outputs
from treeforge._training.plan import TREE_ARGUMENTS


@dataclass(frozen=True, slots=True)
class Members:
    """The list that `estimators_` has handed out, and the states of its trees when the forest last agreed with it."""

    estimators: list[Any]
    states: list[Fitted | None] | None

    def current_states(self) -> list[Fitted | None]:
        return [getattr(estimator, "_state", None) for estimator in self.estimators]


class Forest(Model):
    """Members are made when they are first asked for. From then on the forest follows any edit to their list."""

    _member_class: ClassVar[type[SingleTree]]
    _splitter: ClassVar[str]
    _members: Members | None = None

    n_jobs: int | None
    estimator_params = (*(name for name in TREE_ARGUMENTS if name != "splitter"), "random_state")

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the trees. If that fails or is interrupted, an earlier fit stays as it was.

        `X` is an array, a sparse matrix or a data frame, of shape (rows, features); NaN is a missing value. `y` has
        shape (rows,) or (rows, outputs). `sample_weight` is finite and not negative; with a bootstrap, it sets each
        row's chance of being drawn.
        """
        arguments = self._checked_arguments()
        continues = arguments["warm_start"] and self._state and (self._members is None or self._members.estimators)
        self._adopt(fit_forest(arguments, X, y, sample_weight, self._fitted if continues else None))
        return self

    def _checked_arguments(self) -> dict[str, Any]:
        arguments = super()._checked_arguments()
        for name in ("oob_score", "max_samples"):
            if arguments[name] and not arguments["bootstrap"]:
                raise ValueError(f"{name} needs bootstrap=True: without it, every tree grows on all the rows.")
        return arguments | {"splitter": self._splitter}

    @property
    def _n_jobs(self) -> int | None:
        n_jobs: int | None = check_argument("n_jobs", self.n_jobs, self._rules)
        return n_jobs

    def _adopt(self, fitted: Fitted) -> None:
        vars(self).update(_state=fitted, _members=None)

    @property
    def _fitted(self) -> Fitted:
        members = self._members
        if members is not None and (states := members.current_states()) != members.states:
            vars(self).update(_state=self._joined(states), _members=Members(members.estimators, states))
        return super()._fitted

    def _joined(self, states: list[Fitted | None]) -> Fitted:
        forest, parts = super()._fitted, []
        if not states:
            raise ValueError("estimators_ is empty, and a forest needs at least one tree.")
        for index, state in enumerate(states):
            if not isinstance(state, Fitted) or len(state.trees) != 1:
                raise TypeError(f"estimators_[{index}] is not a fitted treeforge tree.")
            if difference := forest.difference_from(state):
                raise ValueError(f"estimators_[{index}] differs from the forest in the {difference}.")
            parts.append(state)
        return forest.with_trees_of(parts)

    @property
    def estimators_(self) -> list[Any]:
        """The trees, as estimators. The list may be edited, and the forest then predicts with what it holds."""
        if self._members is None:
            fitted = self._fitted
            estimators = [self._member_class(**fitted.tree_arguments, random_state=seed) for seed in fitted.seeds]  # type: ignore[call-arg]
            for index, estimator in enumerate(estimators):
                estimator._adopt(fitted.member(index))
            self._members = Members(estimators, [estimator._state for estimator in estimators])
        return self._members.estimators

    @estimators_.setter
    def estimators_(self, estimators: Iterable[Any]) -> None:
        super()._fitted  # noqa: B018 (only a fitted forest knows its features and classes)
        estimators = estimators if isinstance(estimators, list) else list(estimators)
        self._members = Members(estimators, self._members.states if self._members else None)

    @property
    def estimator(self) -> SingleTree:
        """The kind of tree that this forest grows, with its default arguments."""
        return self._member_class()

    @property
    def estimator_(self) -> SingleTree:
        """An unfitted tree with the arguments that the members were grown with."""
        return self._member_class(**self._fitted.tree_arguments)

    @property
    def estimators_samples_(self) -> list[NDArray[np.int32]]:
        """For each tree, the numbers of the rows that it drew, repeats included. They are drawn again on each use."""
        fitted = self._fitted
        sampling = fitted.known_bags("estimators_samples_").sampling
        return [draw_rows(sampling, seed) for seed in fitted.seeds]

    @property
    def sample_rows_(self) -> int:
        """The rows in the sample that each tree grew on, after `treeforge.dask.fit`."""
        sample_rows = self._fitted.sample_rows
        if sample_rows is None:
            raise AttributeError("sample_rows_ exists only for trees that treeforge.dask.fit grew with one such size.")
        return sample_rows

    @property
    def oob_score_(self) -> float:
        """The score of the out-of-bag predictions, over the rows that have one and have weight."""
        return self._out_of_bag("oob_score_").score

    def _out_of_bag(self, attribute: str) -> OutOfBag:
        out_of_bag = self._fitted.out_of_bag
        if out_of_bag is None:
            raise AttributeError(
                f"{attribute} exists only for the very trees of a fit with oob_score=True, and so never for a forest "
                "that was merged or fitted on partitions."
            )
        return out_of_bag

    def apply(self, X: Any) -> NDArray[np.intp]:
        """Return the node number of the leaf that each row reaches in each tree, of shape (rows, trees)."""
        return self._leaves(X)

    def decision_path(self, X: Any) -> tuple[Any, NDArray[Any]]:
        """Return a CSR matrix with a one for each node that a row passes, and where each tree's columns begin.

        Needs scipy.
        """
        return self._paths(X)

    def __len__(self) -> int:
        return len(self._members.estimators if self._members else self._fitted.trees)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def __getitem__(self, index: int | slice) -> Any:
        return self.estimators_[index]


class ForestClassifier(Forest, Classifier):
    _rules = FOREST_CLASSIFIER

    voting: str

    @property
    def _hard_voting(self) -> bool:
        return bool(check_argument("voting", self.voting, self._rules) == "hard")

    @property
    def oob_decision_function_(self) -> NDArray[np.float64]:
        """Out-of-bag probabilities of shape (rows, classes) or (rows, classes, outputs); NaN for a row in every bag."""
        shares, classes = self._out_of_bag("oob_decision_function_").prediction, self._fitted.classes
        if classes is None or len(classes) == 1:
            return shares
        width = max(map(len, classes))
        parts = [np.pad(part, [(0, 0), (0, width - part.shape[1])]) for part in split_outputs(shares, classes)]
        return np.stack(parts, axis=2)


class ForestRegressor(Forest, Regressor):
    _rules = FOREST_REGRESSOR

    def predict_quantiles(self, X: Any, quantiles: ArrayLike) -> NDArray[np.float64]:
        """Return quantiles of the training targets that share leaves with each row. Needs `keep_targets=True`.

        `quantiles` are numbers in [0, 1], in any order. The result has shape (rows, quantiles) or (rows, outputs,
        quantiles), without the last axis for a bare number.
        """
        fitted, shares = self._fitted, read_quantiles(quantiles)
        forest = fitted.quantile_forest(self._n_jobs)
        values = forest.predict(read_table(X, fitted.schema), shares.ravel(), count_threads(self._n_jobs))
        values = values[:, 0] if values.shape[1] == 1 else values
        return values if shares.ndim else values[..., 0]

    @property
    def oob_prediction_(self) -> NDArray[np.float64]:
        """Out-of-bag predictions of shape (rows,) or (rows, outputs); NaN for a row in every bag."""
        values = self._out_of_bag("oob_prediction_").prediction
        return values[:, 0] if values.shape[1] == 1 else values
