"""Strategies for any estimator with any arguments, and for tables that mix every kind of column."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import scipy.sparse
from hypothesis import strategies as st

import treeforge as tf
from estimator_cases import ESTIMATORS, FORESTS, REGRESSION_CRITERIA

SURVIVAL = [tf.SurvivalTree, tf.RandomSurvivalForest, tf.ExtraSurvivalTrees]
KINDS = [*FORESTS, *ESTIMATORS, *SURVIVAL, tf.IsolationForest, tf.CausalForest]

NUMBERS = {
    "normal": lambda rng, n: rng.normal(size=n).astype(np.float32).astype(np.float64),
    "holes": lambda rng, n: rng.choice([np.nan, 0, 0.5, 1, 2.5], n).astype(np.float32),
    "byte": lambda rng, n: rng.integers(256, size=n, dtype=np.uint8),
    "rare": lambda rng, n: rng.random(n) < 0.1,
    "extreme": lambda rng, n: rng.choice([-np.inf, -1e308, -0.0, 5e-324, 1, 1 + 2**-52, 1e308, np.inf, np.nan], n),
    "constant": lambda rng, n: np.full(n, 3),
    "absent": lambda rng, n: np.full(n, np.nan),
}
OTHERS = {
    "town": lambda rng, n: rng.choice(np.array(["Brno", "Graz", "Łódź", "Oslo", None]), n),
    "shop": lambda rng, n: [f"shop {number}" for number in rng.integers(70, size=n)],
    "code": lambda rng, n: pd.Categorical(rng.choice([-4, 0, 7, 1000], n)),
    "size": lambda rng, n: pd.Categorical.from_codes(rng.integers(-1, 3, size=n), ["S", "M", "L"], ordered=True),
    "count": lambda rng, n: pd.array(rng.choice(np.array([1, 2, 9, None]), n), "Int64"),
    "amount": lambda rng, n: rng.choice(["0.5", "2.0", " 10.25", "-3.0"], n),
    "moment": lambda rng, n: pd.Timestamp("2025-06-01", tz="UTC") + pd.to_timedelta(rng.integers(99, size=n), "h"),
}
TABLE_FORMS = {
    "pandas": lambda X: X,
    "Polars": pl.from_pandas,
    "Arrow": lambda X: pa.Table.from_pandas(X, preserve_index=False),
    "records": lambda X: X.to_dict("records"),
}
ARRAY_FORMS = {
    "rows": lambda X: np.ascontiguousarray(X.to_numpy(np.float64)),
    "columns": lambda X: np.asfortranarray(X.to_numpy(np.float64)),
    "sparse": lambda X: scipy.sparse.csr_array(X.to_numpy(np.float64)),
}
FORMS = TABLE_FORMS | ARRAY_FORMS
WEIGHTS = {
    "none": lambda rng, n: None,
    "counts": lambda rng, n: np.append(2, rng.integers(3, size=n - 1)),
    "real": lambda rng, n: 1 + rng.random(n),
    "far apart": lambda rng, n: np.append(2, 10.0 ** rng.integers(-30, 30, size=n - 1)),
}
TARGETS = {
    "plain": lambda rng, n: rng.exponential(size=n),
    "mostly zero": lambda rng, n: np.append(1, rng.random(n - 1) * (rng.random(n - 1) < 0.2)),
    "outlier": lambda rng, n: np.append(1e100, rng.random(n - 1)),
    "offset": lambda rng, n: 1e9 + rng.integers(4, size=n),
}
ARGUMENTS = {
    "splitter": ["random", "best"],
    "max_depth": [1, 4],
    "min_samples_split": [5, 0.3],
    "min_samples_leaf": [1, 2, 7],
    "min_weight_fraction_leaf": [0.1],
    "max_features": [1, 0.6, 1.0],
    "max_leaf_nodes": [2, 9],
    "min_impurity_decrease": [0.01],
    "ccp_alpha": [0.01],
    "bootstrap": [True, False],
    "max_samples": [1, 0.6],
    "max_features_per": ["tree"],
    "oob_score": [True],
    "voting": ["hard"],
    "low_memory": [True],
    "contamination": [0.2],
    "n_jobs": [2],
}
SEEDS = st.integers(0, 2**16)


@dataclass(frozen=True)
class Problem:
    """A source of samples, which differ in their rows and so in the levels and classes that they hold."""

    kind: type
    columns: list[str]
    form: str
    n_outputs: int
    n_classes: int
    targets: str
    weights: str
    is_grouped: bool

    @property
    def forms(self):
        """Those in which a model of this problem takes its rows."""
        if self.form in ARRAY_FORMS:
            return [*ARRAY_FORMS, "pandas"]
        return [*TABLE_FORMS, *["rows"] * (set(self.columns) <= NUMBERS.keys())]

    def table(self, seed, n_rows):
        rng = np.random.default_rng(seed)
        return pd.DataFrame({name: (NUMBERS | OTHERS)[name](rng, n_rows) for name in self.columns})

    def sample(self, seed, n_rows):
        """The arguments of `fit`."""
        rng = np.random.default_rng([seed, 1])
        given = {"X": FORMS[self.form](self.table(seed, n_rows)), "y": self._targets(rng, n_rows)}
        given["sample_weight"] = WEIGHTS[self.weights](rng, n_rows)
        if self.kind is tf.CausalForest:
            given["treatment"] = np.arange(n_rows) % 2
        if self.is_grouped and self.kind in [*FORESTS, *SURVIVAL[1:], tf.CausalForest]:
            given["groups"] = np.arange(n_rows) // 3
        return given

    def _targets(self, rng, n_rows):
        if self.kind in SURVIVAL:
            return {"event": np.append(True, rng.random(n_rows - 1) < 0.6), "time": rng.integers(20, size=n_rows)}
        if hasattr(self.kind, "predict_proba"):
            y = rng.choice([f"class {number}" for number in range(self.n_classes)], (n_rows, self.n_outputs))
        else:
            y = np.column_stack([TARGETS[self.targets](rng, n_rows) for _ in range(self.n_outputs)])
        return y if self.n_outputs > 1 else y[:, 0]


@st.composite
def problems(draw, kind):
    columns = draw(st.lists(st.sampled_from([*NUMBERS, *OTHERS]), min_size=1, max_size=5, unique=True))
    return Problem(
        kind,
        columns,
        draw(st.sampled_from(list(FORMS if set(columns) <= NUMBERS.keys() else TABLE_FORMS))),
        draw(st.sampled_from([1, 1, 2] if kind in ESTIMATORS else [1])),
        draw(st.sampled_from([2, 3, 40])),
        draw(st.sampled_from(list(TARGETS))),
        draw(st.sampled_from(["none", *WEIGHTS])),
        draw(st.sampled_from([False, False, False, True])),
    )


@st.composite
def arguments(draw, problem):
    """A value for every argument, of which a few are not the default. Most go together, or little would be fitted."""
    defaults, has_classes = problem.kind().get_params(), hasattr(problem.kind, "predict_proba")
    choices = ARGUMENTS | {
        "criterion": ["entropy"] if has_classes else REGRESSION_CRITERIA[1:],
        "sampling": ["subsample", "stratified", "balanced"] if has_classes else ["subsample"],
        "class_weight": ["balanced", "balanced_subsample"] if problem.kind in FORESTS else ["balanced"],
        "categorical_features": [[len(problem.columns) - 1]],
    }
    if problem.columns[0] in NUMBERS and problem.n_outputs == 1 and (problem.n_classes == 2 or not has_classes):
        choices["monotonic_cst"] = [[1] + [0] * (len(problem.columns) - 1)]
    names = draw(st.lists(st.sampled_from([name for name in choices if name in defaults]), max_size=5, unique=True))
    chosen = {name: draw(st.sampled_from(choices[name])) for name in names}
    if "keep_targets" in defaults and draw(st.booleans()):
        chosen |= {"keep_targets": True, "oob_score": draw(st.booleans())}
    if "sampling" in defaults and (chosen.get("oob_score") or "max_samples" in chosen or problem.is_grouped):
        chosen.setdefault("bootstrap", True)
    size = {"n_estimators": draw(st.integers(1, 6))} if "n_estimators" in defaults else {}
    return defaults | chosen | size | {"random_state": draw(SEEDS)}
