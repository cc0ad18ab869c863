"""The transformer that fills missing values."""

from __future__ import annotations  # so that help() does not spell out ArrayLike

import sys
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treeforge._checks import floats, reading, require, whole_number
from treeforge._data.distinct import object_array
from treeforge._data.filling import fill_table
from treeforge._data.frames import as_frame
from treeforge._data.schema import Schema
from treeforge._data.sparse import is_sparse
from treeforge._data.stored import describe_schema, restore_schema
from treeforge._data.tables import locate_features, read_table, read_training_table
from treeforge._estimators.arguments import RULES, check_argument, words
from treeforge._estimators.base import plan_fit
from treeforge._estimators.docstrings import documented
from treeforge._estimators.features import FeatureInfo, list_features
from treeforge._estimators.forests import RandomForestClassifier, RandomForestRegressor
from treeforge._estimators.protocol import Estimator, argument_defaults
from treeforge._exceptions import NotFittedError
from treeforge._extras import require as require_package
from treeforge._kernels.table.layout import Dense, Table
from treeforge._model.task import Floats
from treeforge._storage.state import describe_fitted, restore_fitted
from treeforge._storage.versions import VERSION, check_version
from treeforge._training.imputing import Imputation, learn_imputation
from treeforge._training.settings import RandomSource


@documented
class ForestImputer(Estimator):
    """Fills the missing values of a table by predicting each column from the others with a random forest.

    The result is the same kind of table, with its types and index. Cells that have a value stay as they are.

    Examples
    --------
    >>> rows = [{"area": 30.5, "rooms": 1}, {"area": 95.0, "rooms": 4}] * 10
    >>> ForestImputer(random_state=0).fit(rows).transform({"area": 90.0, "rooms": None})
    {'area': 90.0, 'rooms': 4.0}
    """

    _argument_docs = """
    n_estimators : int
        The trees of each forest.
    n_rounds : int
        How often each column is predicted. A later round learns from what the earlier ones filled.
    skip_complete : bool
        Grow no forest for a column without missing values. New rows then get its median or commonest level.
    n_jobs : int or None
        Threads for fitting and filling. -1 is all cores. It never changes a result.
    """
    _state: Imputation | None = None
    _output: str | None = None

    n_jobs: int | None

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        n_rounds: int = 3,
        skip_complete: bool = False,
        max_depth: int | None = None,
        min_samples_split: float = 5,
        min_samples_leaf: float = 1,
        max_features: float | str | None = "sqrt",
        max_samples: float | None = None,
        categorical_features: ArrayLike | None = None,
        n_jobs: int | None = None,
        random_state: RandomSource = None,
    ) -> None:
        self._keep_arguments(locals())

    def fit(self, X: Any, y: Any = None) -> Self:
        """Grow the forests. `y` is not used, as new rows will not have it."""
        self._learn(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return what `transform` would for the same table."""
        return self._make_table(X, *self._learn(X))

    def transform(self, X: Any) -> Any:
        """Return a copy of `X` with its missing values filled. A row's result does not depend on the other rows."""
        imputation, n_jobs = self._fitted, check_argument("n_jobs", self.n_jobs, RULES["n_jobs"])
        columns = _by_column(read_table(_refuse_sparse(X), imputation.schema))
        return self._make_table(X, imputation, imputation.fill(columns, n_jobs))

    def _learn(self, X: Any) -> tuple[Imputation, dict[int, Floats]]:
        given = {
            name: check_argument(name, getattr(self, name), RULES[name]) for name in argument_defaults(ForestImputer)
        }
        n_rounds, skip_complete = given.pop("n_rounds"), given.pop("skip_complete")
        if isinstance(given["random_state"], Integral):  # so that each forest draws other seeds
            given["random_state"] = np.random.RandomState(int(given["random_state"]))
        table, schema = read_training_table(_refuse_sparse(X), given.pop("categorical_features"))
        plans = plan_fit(RandomForestRegressor(**given)), plan_fit(RandomForestClassifier(**given))
        imputation, filled = learn_imputation(_by_column(table), schema, plans, n_rounds, skip_complete)
        self._state = imputation
        return imputation, filled

    def _make_table(self, X: Any, imputation: Imputation, filled: dict[int, Floats]) -> Any:
        table, sklearn = fill_table(X, imputation.schema, filled), sys.modules.get("sklearn")
        library = self._output or (sklearn.get_config()["transform_output"] if sklearn else "default")
        return table if library == "default" else _as_data_frame(table, library, imputation.schema)

    @property
    def _fitted(self) -> Imputation:
        if self._state is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._state

    @property
    def n_features_in_(self) -> int:
        """The number of columns seen in `fit`."""
        return self._fitted.schema.n_features

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """The names of the columns seen in `fit`, if they had names."""
        if (names := self._fitted.schema.names) is None:
            raise AttributeError("feature_names_in_ exists only after a fit on a table whose columns have text names.")
        return names

    @property
    def features_(self) -> list[FeatureInfo]:
        """What the imputer made of each column: its `name`, `kind` and `levels`, and whether these are `ordered`."""
        return list_features(self._fitted.schema)

    # scikit-learn's protocol for transformers

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """Return the names of the columns, which filling does not change."""
        schema = self._fitted.schema
        names = schema.name_features() if input_features is None else list(input_features)
        if len(names) != schema.n_features:
            raise ValueError(f"input_features should have length equal to {schema.n_features}, not {len(names)}.")
        if schema.names is not None and names != schema.name_features():
            raise ValueError("input_features is not equal to feature_names_in_.")
        return object_array(names)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Return "pandas" or "polars" tables whatever is given, or by "default" the kind that is given."""
        if transform is not None:
            self._output = check_argument("transform", transform, words("default", "pandas", "polars"))
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        kept = TransformerTags(preserves_dtype=["float64", "float32"])
        return Tags(None, TargetTags(required=False), kept, input_tags=InputTags(allow_nan=True))

    # Pickles hold plain data, as a forest's do

    def __getstate__(self) -> dict[str, Any]:
        attributes = dict(vars(self))
        state = attributes.pop("_state", None)
        return attributes | {"_treeforge": {"version": VERSION, "fitted": state and _describe(state)}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        with reading(f"the pickled {type(self).__name__}"):
            attributes = dict(state)
            stored = attributes.pop("_treeforge")
            version = check_version(stored["version"])
            if stored["fitted"] is not None:
                self._state = _restore(stored["fitted"], version)
        vars(self).update(argument_defaults(ForestImputer) | attributes)


def _refuse_sparse(X: Any) -> Any:
    if is_sparse(X):
        raise TypeError("ForestImputer does not take a sparse X. Pass X.toarray(), with NaN for what is missing.")
    return X


def _by_column(table: Table) -> Floats:
    assert isinstance(table, Dense)
    return np.concatenate([block.T for block in table.blocks], out=np.empty(table.shape[::-1]))


def _as_data_frame(table: Any, library: str, schema: Schema) -> Any:
    """With just the columns of `get_feature_names_out`, as scikit-learn expects."""
    make = require_package(library, f"set_output(transform={library!r})", library).DataFrame
    positions, names = locate_features(as_frame(table, "X"), schema).tolist(), schema.name_features()
    table = [table] if isinstance(table, dict) else table
    if library == "pandas":
        table = table.to_pandas() if hasattr(type(table), "to_pandas") else make(table)
        return table.iloc[:, positions].set_axis(names, axis=1)
    columns = (make(table, orient="row") if isinstance(table, np.ndarray) else make(table)).get_columns()
    return make({name: columns[position] for name, position in zip(names, positions, strict=True)})


def _describe(imputation: Imputation) -> dict[str, Any]:
    return {
        "schema": describe_schema(imputation.schema),
        "typical": imputation.typical,
        "steps": imputation.steps,
        "rounds": [[[at, describe_fitted(forest)] for at, forest in forests.items()] for forests in imputation.rounds],
    }


def _restore(stored: Any, version: int) -> Imputation:
    schema, rounds = restore_schema(stored["schema"]), []
    n_features = schema.n_features
    for pairs in stored["rounds"]:
        forests = {whole_number(at, 0, n_features - 1, "a feature"): restore_fitted(own, version) for at, own in pairs}
        require(all(own.schema.n_features == n_features - 1 for own in forests.values()), "a forest has other features")
        rounds.append(forests)
    typical, steps = (floats(stored[name], (n_features,), f"the {name} values") for name in ("typical", "steps"))
    return Imputation(schema, typical, steps, tuple(rounds))
