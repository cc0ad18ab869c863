"""Each library's estimator for a workload, all behind scikit-learn's interface."""

import importlib
import importlib.util
import math

import numpy as np

PACKAGES = {"treeforge": "treeforge", "scikit-learn": "sklearn", "sklearnex": "sklearnex", "YDF": "ydf"}


def installed():
    return [library for library, package in PACKAGES.items() if importlib.util.find_spec(package)]


def build(library, work, n_jobs):
    """The estimator, or None where the library has none of its own: sklearnex would quietly run scikit-learn."""
    is_forest = "n_estimators" in work.arguments
    if library in ("sklearnex", "YDF") and (not is_forest or "criterion" in work.arguments):
        return None
    if library == "YDF":
        return YdfForest(work, n_jobs)
    module = library if library == "treeforge" else f"{PACKAGES[library]}.{'ensemble' if is_forest else 'tree'}"
    threads = {"n_jobs": n_jobs} if is_forest else {}
    return getattr(importlib.import_module(module), work.estimator)(random_state=0, **threads, **work.arguments)


def native_form(model, X):
    """X as the model's library wants it. The races do this before they start the clock."""
    if isinstance(model, YdfForest):
        return {f"x{j}": np.ascontiguousarray(column) for j, column in enumerate(X.T)}
    return X


class YdfForest:
    """YDF's forest, set to grow the same full trees as the others."""

    def __init__(self, work, n_jobs):
        self.classifies, self.n_trees, self.n_jobs = work.classifies, work.n_trees, n_jobs

    def fit(self, columns, y, sample_weight):
        import ydf

        assert sample_weight is None
        ydf.verbose(0)
        self.model = ydf.RandomForestLearner(
            label="y",
            task=ydf.Task.CLASSIFICATION if self.classifies else ydf.Task.REGRESSION,
            num_trees=self.n_trees,
            num_candidate_attributes=math.isqrt(len(columns)) if self.classifies else len(columns),
            max_depth=-1,
            min_examples=1,
            winner_take_all=False,
            compute_oob_performances=False,
            num_threads=self.n_jobs,
        ).train({**columns, "y": y})
        self.labels = np.array(self.model.label_classes(), dtype=int) if self.classifies else None
        self.slow_engine = False

    def predict(self, columns):
        try:
            out = self.model.predict(columns, num_threads=self.n_jobs, use_slow_engine=self.slow_engine)
        except ValueError:  # its fast engine refuses very large trees
            self.slow_engine = True
            out = self.model.predict(columns, num_threads=self.n_jobs, use_slow_engine=True)
        if not self.classifies:
            return out
        return self.labels[out.argmax(axis=1) if out.ndim == 2 else (out > 0.5).astype(int)]

    def __getstate__(self):
        return self.model.serialize()
