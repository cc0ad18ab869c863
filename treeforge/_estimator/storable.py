"""How an estimator goes into a pickle or a model file."""

import copyreg
from typing import Any, ClassVar

from treeforge._estimator.arguments import TREE_CLASSIFIER, TREE_REGRESSOR, Rules, check_argument
from treeforge._estimator.protocol import Estimator
from treeforge._model.tree import Tree
from treeforge._storage.checks import VERSION, check_version, reading
from treeforge._storage.state import describe_fitted, reduce_tree, restore_fitted
from treeforge._training.fitted import Fitted

copyreg.pickle(Tree, reduce_tree)

_FITTED_ATTRIBUTES = ("_state", "_members")  # stored as plain data instead


class Storable(Estimator):
    _rules: ClassVar[Rules]
    _state: Fitted | None

    @property
    def _fitted(self) -> Fitted:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        fitted = None if self._state is None else describe_fitted(self._fitted)
        return self._attributes() | {"_treeforge": {"version": VERSION, "fitted": fitted}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        with reading(f"the pickled {type(self).__name__}"):
            attributes = {name: value for name, value in state.items() if name not in _FITTED_ATTRIBUTES}
            stored = attributes.pop("_treeforge")
            check_version(stored["version"])
            if stored["fitted"] is not None:
                self._restore(stored["fitted"])
        defaults = vars(_public_class(type(self))())  # for arguments that are newer than the pickle
        vars(self).update(defaults | attributes)

    def _restore(self, stored: Any) -> None:
        classifies, is_forest = self._estimator_type == "classifier", "n_estimators" in self._rules
        fitted = restore_fitted(stored, classifies=classifies, is_forest=is_forest)
        for name, value in fitted.tree_arguments.items():
            check_argument(name, value, TREE_CLASSIFIER if classifies else TREE_REGRESSOR)
        self._state = fitted

    def _attributes(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _FITTED_ATTRIBUTES}


def _public_class(kind: type) -> type:
    return next(base for base in kind.__mro__ if base.__module__ == "treeforge")
