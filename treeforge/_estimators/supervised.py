"""What classifiers and regressors add to a tree or a forest."""

from __future__ import annotations  # so that help() does not spell out ArrayLike

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treeforge._data.frames import warn_if_misaligned
from treeforge._data.targets import read_labels, read_values, read_weights
from treeforge._estimators.base import Model
from treeforge._exceptions import quote, warn_about_data
from treeforge._model.fitted import Fitted
from treeforge._model.task import Classes
from treeforge._tasks.classification import Classification, find_largest
from treeforge._tasks.regression import Regression


class Classifier(Model):
    _estimator_type = "classifier"
    _task_type = Classification

    class_weight: Any

    def _make_task(self) -> Classification:
        return Classification(class_weight=self.class_weight)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.classifier_tags = ClassifierTags(multi_label=True)
        return tags

    @property
    def classes_(self) -> Any:
        """The labels in sorted order. With several outputs, a list of such arrays."""
        classes = self._fitted.task.classes
        return classes[0] if len(classes) == 1 else list(classes)

    @property
    def n_classes_(self) -> Any:
        """The number of classes. With several outputs, one number for each."""
        counts = self._fitted.task.widths
        return counts[0] if len(counts) == 1 else list(counts)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's most probable class, of shape (rows,) or (rows, outputs). A tie goes to the first."""
        fitted = self._predicting
        # As in scikit-learn, a subclass's own predict_proba steers a forest's predict.
        is_steered = getattr(self.predict_proba, "__func__", None) is not Classifier.predict_proba
        return self._most_probable(fitted, self.predict_proba(X) if is_steered else self._predict(fitted, X))

    @staticmethod
    def _most_probable(fitted: Fitted, shares: Any) -> NDArray[Any]:
        classes = fitted.task.classes
        if len(classes) > 1:
            return _side_by_side(classes, list(map(find_largest, shares)))
        labels: NDArray[Any] = classes[0].take(find_largest(shares))
        return labels

    def predict_proba(self, X: Any) -> Any:
        """Return class probabilities of shape (rows, classes), ordered as `classes_`; a list for several outputs."""
        return self._predict(self._predicting, X)

    def predict_log_proba(self, X: Any) -> Any:
        """Return the natural logarithm of `predict_proba`, which is -inf for a probability of zero."""
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return [np.log(part) for part in shares] if isinstance(shares, list) else np.log(shares)

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy. With several outputs, a row counts only if all of them are right."""
        task, predicted = self._fitted.task, self.predict(X)
        labels, classes = read_labels(y, len(predicted))
        warn_if_misaligned(X, y=y, sample_weight=sample_weight)
        for found, known in zip(classes, task.classes, strict=False):
            if isinstance(found[0], str) != isinstance(known[0], str):
                raise ValueError(f"y has labels such as {found.item(0)!r}, but the classes are like {known.item(0)!r}.")
            if found.dtype.kind not in "mM" and set(found.tolist()).isdisjoint(known.tolist()):
                warn_about_data(
                    f"No label in y is a known class, so every row counts as wrong. y has {quote(found[0])}, and the "
                    f"classes are {', '.join(map(quote, known[:5]))}{' and more' * (len(known) > 5)}."
                )
        return task.score(*_scored_rows(_side_by_side(classes, labels.T), predicted, sample_weight))


class Regressor(Model):
    _estimator_type = "regressor"
    _task_type = Regression

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags

        tags = super().__sklearn_tags__()
        tags.regressor_tags = RegressorTags()
        return tags

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Return each row's predicted value, of shape (rows,) or (rows, outputs)."""
        values: NDArray[np.float64] = self._predict(self._fitted, X)
        return values

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return R², averaged over the outputs. It is NaN for fewer than two rows."""
        task, predicted = self._fitted.task, self.predict(X)
        warn_if_misaligned(X, y=y, sample_weight=sample_weight)
        return task.score(*_scored_rows(read_values(y, len(predicted)), predicted, sample_weight))


def _side_by_side(classes: Classes, numbers: Any) -> NDArray[Any]:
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
