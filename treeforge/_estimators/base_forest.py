"""The methods of a forest."""

from __future__ import annotations  # so that help() does not spell out ArrayLike

import operator
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from types import MappingProxyType
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treeforge._estimators.arguments import FOREST_RULES
from treeforge._estimators.base import Model, with_fit
from treeforge._estimators.base_tree import SingleTree
from treeforge._estimators.protocol import argument_defaults
from treeforge._model.fitted import Fitted, OutOfBag, TreeArguments
from treeforge._model.task import MismatchError
from treeforge._training.fitting import fit_forest

_CHANGING_STATE = threading.Lock()


@dataclass(frozen=True, slots=True)
class Members:
    """The list that `estimators_` has handed out, and the states of its trees when the forest last agreed with it."""

    estimators: list[Any]
    states: list[Fitted | None] | None

    def current_states(self) -> list[Fitted | None]:
        return [getattr(estimator, "_state", None) for estimator in self.estimators]

    def lead(self, fitted: Fitted) -> bool:
        """Whether these hold the very trees that the fit begins with."""
        trees = [state and state.trees[0] for state in self.current_states()]
        return 0 < len(trees) <= len(fitted.trees) and all(map(operator.is_, trees, fitted.trees))


class Forest(Model):
    """The trees become estimators when `estimators_` is first read. From then on the forest follows that list."""

    _member_class: ClassVar[type[SingleTree]]
    _is_forest = True
    _rules = FOREST_RULES
    # Unasked, groups go to a splitter alone, as they do beside scikit-learn's forests.
    _fit_requests = MappingProxyType({"groups": False})
    _members: Members | None = None

    warm_start: bool
    estimator_params = (*(field.name for field in fields(TreeArguments) if field.name != "splitter"), "random_state")

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None, groups: Any = None) -> Self:
        """Grow the trees. If that fails or is interrupted, an earlier fit stays as it was.

        Parameters
        ----------
        X : array, sparse matrix, table or list of dicts, of shape (rows, features)
            NaN and None are missing values. Afterwards, `features_` tells how each column was read.
        y : of shape (rows,) or (rows, outputs)
            Labels for a classifier, numbers for a regressor, or events and times for a survival forest.
        sample_weight : numbers or None
            Finite and not negative. With a bootstrap, they set each row's chance of being drawn.
        groups : labels or None
            One for each row, such as its patient. Each tree then draws whole groups.
        """
        self._adopt(fit_forest(self._plan_fit(), X, y, sample_weight, self._earlier_fit(), groups))
        return self

    def _earlier_fit(self) -> Fitted | None:
        """What a warm start adds its trees to."""
        continues = self.warm_start and self._state and (self._members is None or self._members.estimators)
        return self._fitted if continues else None

    def _adopt(self, fitted: Fitted) -> None:
        earlier, members = self._members, None
        if earlier and earlier.lead(fitted):  # a warm start keeps the members that were handed out
            members = self._list_members(fitted, earlier.estimators)
        with _CHANGING_STATE:
            vars(self).update(_state=fitted, _members=members)

    def _follow(self, earlier: Fitted, fitted: Fitted, members: Members) -> None:
        """Take what was derived from the `earlier` state, unless another thread has fitted the forest meanwhile."""
        with _CHANGING_STATE:
            if self._state is earlier:
                vars(self).update(_state=fitted, _members=members)

    @property
    def _fitted(self) -> Fitted:
        fitted, members = super()._fitted, self._members
        if members is not None and (states := members.current_states()) != members.states:
            self._follow(fitted, self._joined(fitted, states), Members(members.estimators, states))
            return super()._fitted
        return fitted

    @staticmethod
    def _joined(forest: Fitted, states: list[Fitted | None]) -> Fitted:
        parts = []
        if not states:
            raise ValueError("estimators_ is empty, and a forest needs at least one tree.")
        for index, state in enumerate(states):
            if not isinstance(state, Fitted) or len(state.trees) != 1:
                raise TypeError(f"estimators_[{index}] is not a fitted treeforge tree.")
            try:
                forest.check_alike(state)
            except MismatchError as error:
                raise ValueError(f"estimators_[{index}] differs from the forest in the {error}.") from None
            parts.append(state)
        return forest.with_trees_of(parts)

    @property
    def estimators_(self) -> list[Any]:
        """The trees, as estimators. The list may be edited, and the forest then predicts with what it holds."""
        if members := self._members:
            return members.estimators
        fitted = self._fitted
        self._follow(fitted, fitted, members := self._list_members(fitted, []))
        return members.estimators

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
        return self._make_member(self._fitted)

    def _list_members(self, fitted: Fitted, first: list[Any]) -> Members:
        estimators = first + [
            with_fit(self._make_member(fitted, random_state=fitted.seeds[index]), fitted.member(index))
            for index in range(len(first), len(fitted.trees))
        ]
        return Members(estimators, [estimator._state for estimator in estimators])

    def _make_member(self, fitted: Fitted, **more: Any) -> SingleTree:
        taken = argument_defaults(self._member_class)
        arguments = {name: value for name, value in vars(fitted.tree_arguments).items() if name in taken}
        return self._member_class(**arguments, **more)

    @property
    def estimators_samples_(self) -> list[NDArray[np.int32]]:
        """For each tree, the numbers of the rows that it drew, repeats included. They are drawn again on each use."""
        fitted = self._fitted
        sampler = fitted.known_bags("estimators_samples_").sampler
        return [sampler.list_rows(seed) for seed in fitted.seeds]

    @property
    def sample_rows_(self) -> int:
        """The number of rows in the sample that each tree grew on, after `treeforge.dask.fit`."""
        sample_rows = self._fitted.sample_rows
        if sample_rows is None:
            raise AttributeError("sample_rows_ exists only for trees that treeforge.dask.fit grew with one such size.")
        return sample_rows

    @property
    def oob_score_(self) -> float:
        """The score of the out-of-bag predictions, over the rows that have one and have weight."""
        return self._out_of_bag(self._fitted, "oob_score_").score

    @staticmethod
    def _out_of_bag(fitted: Fitted, attribute: str) -> OutOfBag:
        out_of_bag = fitted.out_of_bag
        if out_of_bag is None:
            raise AttributeError(
                f"{attribute} exists only for the very trees of a fit with oob_score=True, and so never for a forest "
                "that was merged or fitted on partitions."
            )
        return out_of_bag

    def apply(self, X: Any) -> NDArray[np.intp]:
        """Return the node number of the leaf that each row reaches in each tree, of shape (rows, trees)."""
        return self._apply(X)

    def decision_path(self, X: Any) -> tuple[Any, NDArray[Any]]:
        """Return a CSR matrix with a one for each node that a row passes, and where each tree's columns begin.

        Needs scipy.
        """
        return self._trace_paths(X)

    def __len__(self) -> int:
        return len(self._members.estimators if self._members else self._fitted.trees)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def __getitem__(self, index: int | slice) -> Any:
        return self.estimators_[index]
