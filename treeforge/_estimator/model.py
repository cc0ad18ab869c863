"""What trees and forests share once they are fitted, and what classifiers and regressors add to it."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treeforge._data.tables import read_table
from treeforge._data.targets import read_labels, read_values
from treeforge._data.weights import read_weights
from treeforge._estimator.arguments import Rules, check_argument
from treeforge._estimator.storable import Storable
from treeforge._exceptions import NotFittedError
from treeforge._kernels.table.layout import Table
from treeforge._model.paths import as_matrix, decision_path
from treeforge._parallel import count_threads
from treeforge._training.fitted import Classes, Fitted
from treeforge._training.out_of_bag import split_outputs
from treeforge._training.scores import accuracy, r_squared

# Fewer walks of a row through a tree than this take less time than counting the cores and starting threads.
_WALKS_WORTH_THREADS = 20_000


class Model(Storable):
    """All fitted attributes are views of `_fitted`, which a fit replaces in one step when it has succeeded."""

    _rules: ClassVar[Rules]
    _state: Fitted | None = None

    @property
    def _fitted(self) -> Fitted:
        if self._state is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._state

    def _adopt(self, fitted: Fitted) -> None:
        self._state = fitted

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    def _checked_arguments(self) -> dict[str, Any]:
        return {name: check_argument(name, getattr(self, name), self._rules) for name in self._rules}

    @property
    def _n_jobs(self) -> int | None:
        return 1

    @property
    def _hard_voting(self) -> bool:
        return False

    @property
    def n_features_in_(self) -> int:
        """The number of columns seen in `fit`."""
        return self._fitted.schema.n_features

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """The names of the columns seen in `fit`, if they had names."""
        names = self._fitted.schema.names
        if names is None:
            raise AttributeError("feature_names_in_ exists only after a fit on a table whose columns have text names.")
        return names

    @property
    def is_categorical_(self) -> NDArray[np.bool_] | None:
        """For each feature, whether it is categorical. None if no feature is."""
        mask = np.array([levels is not None for levels in self._fitted.schema.levels or ()], dtype=bool)
        return mask if mask.any() else None

    @property
    def n_outputs_(self) -> int:
        """The number of columns of `y`."""
        return self._fitted.trees[0].n_outputs

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each feature's share of the decrease in impurity, averaged over the trees. All zero if nothing was gained."""
        fitted = self._fitted
        shares = np.zeros(fitted.schema.n_features)
        for tree in fitted.trees:
            shares += tree.compute_feature_importances()
        return shares / shares.sum() if len(fitted.trees) > 1 and shares.any() else shares

    def _mean_of_trees(self, fitted: Fitted, X: Any) -> NDArray[np.float64]:
        table, n_threads = self._read(fitted, X)
        return fitted.predictor(self._hard_voting, self._n_jobs).predict(table, n_threads)

    def _leaves(self, X: Any) -> NDArray[np.intp]:
        fitted = self._fitted
        table, n_threads = self._read(fitted, X)
        return fitted.predictor(self._hard_voting, self._n_jobs).apply(table, n_threads)

    def _paths(self, X: Any) -> tuple[Any, NDArray[Any]]:
        fitted = self._fitted
        table, n_threads = self._read(fitted, X)
        indices, indptr, offsets = decision_path(fitted.trees, table, n_threads)
        return as_matrix(indices, indptr, offsets), offsets

    def _read(self, fitted: Fitted, X: Any) -> tuple[Table, int]:
        """Return the table, and the threads that may share its rows."""
        table = read_table(X, fitted.schema)
        is_small = table.shape[0] * len(fitted.trees) < _WALKS_WORTH_THREADS
        return table, 1 if is_small else count_threads(self._n_jobs)


class Classifier(Model):
    _estimator_type = "classifier"

    @property
    def classes_(self) -> Any:
        """The labels in sorted order. With several outputs, a list of such arrays."""
        classes = _classes_of(self._fitted)
        return classes[0] if len(classes) == 1 else list(classes)

    @property
    def n_classes_(self) -> Any:
        """The number of classes. With several outputs, one number for each."""
        counts = [len(labels) for labels in _classes_of(self._fitted)]
        return counts[0] if len(counts) == 1 else counts

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's most probable class, of shape (rows,) or (rows, outputs). A tie goes to the first."""
        return self._most_probable(self.predict_proba(X))

    def _most_probable(self, shares: Any) -> NDArray[Any]:
        classes = _classes_of(self._fitted)
        if len(classes) > 1:
            return _side_by_side(classes, [part.argmax(axis=1) for part in shares])
        labels: NDArray[Any] = classes[0].take(shares.argmax(axis=1))
        return labels

    def predict_proba(self, X: Any) -> Any:
        """Return class probabilities of shape (rows, classes), ordered as `classes_`; a list for several outputs."""
        fitted = self._fitted
        shares, classes = self._mean_of_trees(fitted, X), _classes_of(fitted)
        return shares if len(classes) == 1 else split_outputs(shares, classes)

    def predict_log_proba(self, X: Any) -> Any:
        """Return the natural logarithm of `predict_proba`, which is -inf for a probability of zero."""
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return [np.log(part) for part in shares] if isinstance(shares, list) else np.log(shares)

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy. With several outputs, a row counts only if all of them are right."""
        predicted = self.predict(X)
        labels, classes = read_labels(y, len(predicted))
        for found, known in zip(classes, _classes_of(self._fitted), strict=False):
            if isinstance(found[0], str) != isinstance(known[0], str):
                raise ValueError(f"y has labels such as {found.item(0)!r}, but the classes are like {known.item(0)!r}.")
        return accuracy(*_scored_rows(_side_by_side(classes, labels.codes.T), predicted, sample_weight))


class Regressor(Model):
    _estimator_type = "regressor"

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Return each row's predicted value, of shape (rows,) or (rows, outputs)."""
        values = self._mean_of_trees(self._fitted, X)
        return values[:, 0] if values.shape[1] == 1 else values

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return R², averaged over the outputs. It is NaN for fewer than two rows."""
        predicted = self.predict(X)
        return r_squared(*_scored_rows(read_values(y, len(predicted)), predicted, sample_weight))


def _classes_of(fitted: Fitted) -> Classes:
    assert fitted.classes is not None
    return fitted.classes


def _side_by_side(classes: Any, numbers: Any) -> NDArray[Any]:
    """Return the labels for each output's class numbers, as objects where the outputs differ in kind."""
    dtype = np.result_type(*classes) if len({labels.dtype.kind for labels in classes}) == 1 else object
    return np.stack([labels[column] for labels, column in zip(classes, numbers, strict=True)], axis=1, dtype=dtype)


def _scored_rows(
    truth: NDArray[Any], predicted: NDArray[Any], sample_weight: Any
) -> tuple[NDArray[Any], NDArray[Any], NDArray[np.float64] | None]:
    """Return truth and prediction as (rows, outputs), and the weights, all without the rows of weight zero."""
    predicted = predicted.reshape(len(predicted), -1)
    if truth.shape != predicted.shape:
        raise ValueError(f"y has {truth.shape[1]} output(s), but the model predicts {predicted.shape[1]}.")
    weights = read_weights(sample_weight, len(truth))
    if weights is None:
        return truth, predicted, None
    kept = weights > 0
    return truth[kept], predicted[kept], weights[kept] / weights.max()
