"""Lazy predictions, partition by partition."""

import pickle
import uuid
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.frames import as_frame
from treeforge._data.tables import check_width, locate_features
from treeforge._estimators.base import Model, fitted_of, with_fit
from treeforge._estimators.supervised import Classifier
from treeforge._model.fitted import Fitted
from treeforge._model.task import Classes
from treeforge.dask._partitions import in_whole_rows, is_frame, require_dask


def predict(forest: Model, X: Any) -> Any:
    """Return `forest.predict(X)` as a lazy collection, with the partitions of the Dask array or data frame `X`.

    An array gives an array. A data frame gives a series with its index, or for several outputs a data frame.
    """
    fitted = fitted_of(forest, "treeforge.dask.predict")
    X, model = _prepare(forest, fitted, X)
    example = _lean_copy(forest, fitted, n_trees=1).predict(np.full((1, fitted.schema.n_features), np.nan))
    return _map(_predict, model, X, example[:0], classes=fitted.task.classes)


def predict_proba(forest: Classifier, X: Any) -> Any:
    """Return `forest.predict_proba(X)` as a lazy collection, or for several outputs a list of them.

    An array gives an array. A data frame gives a data frame with its index, and the classes as its columns.
    """
    if not isinstance(forest, Classifier):
        raise TypeError(f"treeforge.dask.predict_proba takes a treeforge classifier, not a {type(forest).__name__}.")
    fitted = fitted_of(forest, "treeforge.dask.predict_proba")
    X, model = _prepare(forest, fitted, X)
    shares = [
        _map(partial(_predict_proba, output=output), model, X, np.empty((0, len(labels))), labels)
        for output, labels in enumerate(fitted.task.classes)
    ]
    return shares[0] if len(shares) == 1 else shares


def _prepare(forest: Model, fitted: Fitted, X: Any) -> tuple[Any, Any]:
    """X, with its columns checked, and the model as it is now, in one task that all the partitions' tasks share."""
    X = in_whole_rows(X, "X")
    if is_frame(X):
        locate_features(as_frame(require_dask("pandas").DataFrame(columns=X.columns), "X"), fitted.schema)
    else:
        check_width(X.shape[1], fitted.schema)
    load = require_dask("dask").delayed(pickle.loads)
    return X, load(pickle.dumps(_lean_copy(forest, fitted)), dask_key_name=f"treeforge-model-{uuid.uuid4().hex}")


def _lean_copy(forest: Model, fitted: Fitted, n_trees: int | None = None) -> Any:
    """Without what only the training rows need."""
    fitted = replace(fitted, trees=fitted.trees[:n_trees], seeds=fitted.seeds[:n_trees], bags=None, out_of_bag=None)
    lean = with_fit(forest.__sklearn_clone__(), fitted)
    plain = {"n_jobs": 1, "oob_score": False}  # Dask has the threads, and a metric need not be picklable
    return lean.set_params(**{name: plain[name] for name in plain.keys() & lean.get_params()})


def _map(
    method: Callable[..., Any], model: Any, X: Any, nothing: NDArray[Any], columns: Any = None, classes: Classes = ()
) -> Any:
    """`nothing` is the result for no rows. `classes` are the labels that it can hold."""
    task = partial(_run, method=method, nothing=nothing)
    if is_frame(X):
        # pandas infers the type of objects from their values, of which the meta and an empty partition have none.
        inferred = classes if nothing.dtype.kind in "OU" else ()
        dtypes = [require_dask("pandas").Series(labels).infer_objects().dtype for labels in inferred]
        task = partial(_with_index, task=task, columns=columns, dtypes=dtypes)
        return X.map_partitions(task, model, meta=task(X._meta, None), enforce_metadata=False)  # noqa: SLF001
    chunks = (X.chunks[0], *((width,) for width in nothing.shape[1:]))
    return X.map_blocks(task, model, chunks=chunks, drop_axis=[1] if nothing.ndim == 1 else [], meta=nothing)


def _run(X: Any, model: Any, *, method: Callable[..., Any], nothing: NDArray[Any]) -> Any:
    return method(model, X) if X.shape[0] else nothing


def _with_index(X: Any, model: Any, *, task: Callable[..., Any], columns: Any, dtypes: list[Any]) -> Any:
    pandas, values = require_dask("pandas"), task(X, model)
    if values.ndim == 1:
        return pandas.Series(values, X.index, dtypes[0] if dtypes else None)
    return pandas.DataFrame(values, X.index, columns).astype(dict(enumerate(dtypes)))


def _predict(model: Any, X: Any) -> Any:
    return model.predict(X)


def _predict_proba(model: Any, X: Any, *, output: int) -> Any:
    shares = model.predict_proba(X)
    return shares[output] if isinstance(shares, list) else shares
