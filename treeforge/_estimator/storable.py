"""How an estimator goes into a pickle or a model file."""

import copyreg
import warnings
from typing import Any, ClassVar

import numpy as np

from treeforge._estimator.arguments import TREE_CLASSIFIER, TREE_REGRESSOR, Rules, check_argument
from treeforge._estimator.protocol import Estimator
from treeforge._model.tree import Tree
from treeforge._storage.archive import FilePath, write_file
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

    def save(self, path: FilePath) -> None:
        """Write the fitted model to one file without a pickle in it, for `treeforge.load`.

        If that fails, an earlier file stays as it was. A warning names anything that only a pickle can hold: a
        function as `oob_score`, a generator as `random_state`, and attributes of your own.
        """
        fitted, kind = self._fitted, type(self)
        if kind is not _public_class(kind):
            raise TypeError(f"A model file holds no code, so it cannot hold the subclass {kind.__name__}. Pickle it.")
        arguments = {name: check_argument(name, value, self._rules) for name, value in self.get_params().items()}
        left_out = [f"the attribute {name}" for name in self._attributes() if name not in arguments]
        if callable(arguments.get("oob_score")):
            arguments["oob_score"] = True
            left_out.append("the function in oob_score (saved as True)")
        if isinstance(arguments["random_state"], np.random.RandomState | np.random.Generator):
            arguments["random_state"] = None
            left_out.append("the generator in random_state (saved as None)")
        if left_out:
            warnings.warn(
                f"A model file keeps the whole fit, but not {' or '.join(left_out)}. A pickle does.", stacklevel=2
            )
        write_file(path, {"estimator": kind.__name__, "arguments": arguments, "fitted": describe_fitted(fitted)})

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
