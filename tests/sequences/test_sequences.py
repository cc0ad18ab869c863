"""One model goes through a random sequence of fits, files, merges, explanations and conversions.

Each step has a result that is known without looking inside, or is refused for a documented reason. A refusal changes
nothing. `--hypothesis-profile=thorough` runs it at length.
"""

import copy
import pickle
import re
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from hypothesis import event, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from mixed_problems import FORMS, KINDS, SEEDS, SURVIVAL, arguments, problems
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import treeforge as tf
from estimator_cases import ESTIMATORS
from treeforge._data.tables import read_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")

SIZES = st.sampled_from([60, 250, 9, 2])
BAD_ARGUMENTS = (
    "oob_score cannot go together with several outputs|needs bootstrap|cannot be used with a sparse"
    "|monotonic_cst (needs at most two classes|must be 0)|cannot draw whole groups"
    "|CausalForest (takes no sparse X|needs at least 4)|takes a weight for a number of rows"
)


@contextmanager
def unless_refused(*reasons):
    try:
        yield
    except (TypeError, ValueError) as error:
        if not (found := re.search("|".join(reasons), str(error))):
            raise
        event(f"refused: {found[0]}")


def side_by_side(parts, axis=-1):
    return np.concatenate(parts, axis) if isinstance(parts, list) else parts


def outputs(model, X):
    """Of shape (rows, values)."""
    method = next(name for name in ("predict_proba", "score_samples", "predict") if hasattr(model, name))
    values = side_by_side(getattr(model, method)(X))
    return values.reshape(len(values), -1)


def class_shares(model, X, output):
    shares, classes = model.predict_proba(X), model.classes_
    if model.n_outputs_ > 1:
        shares, classes = shares[output], classes[output]
    return dict(zip(classes, shares.T, strict=True))


def is_fitted(machine):
    return machine.expected is not None


def is_sum_of_trees(machine):
    return is_fitted(machine) and not isinstance(machine.model, tf.CausalForest)


def is_ensemble(machine):
    return is_fitted(machine) and hasattr(type(machine.model), "estimators_")


class Sequences(RuleBasedStateMachine):
    """`expected` is what the model must predict for `rows`. `training` is None once its trees have several sources."""

    expected = None

    @initialize(data=st.data(), kind=st.sampled_from(KINDS), seed=SEEDS, n_rows=SIZES)
    def start(self, data, kind, seed, n_rows):
        self.model = kind()
        self.fit(data, seed, n_rows)

    @rule(data=st.data(), seed=SEEDS, n_rows=SIZES)
    def fit(self, data, seed, n_rows):
        """Whatever came before, the result is that of a new estimator, on any number of threads."""
        problem, earlier = data.draw(problems(type(self.model))), self.model.get_params()
        training = problem.sample(seed, n_rows)
        new = None
        with unless_refused(BAD_ARGUMENTS):
            new = clone(self.model.set_params(**data.draw(arguments(problem))).fit(**training))
        if new is None:
            self.model.set_params(**earlier)
            return
        if "n_jobs" in earlier:
            new.n_jobs = 3
        self.problem, self.training, self.frame = problem, training, problem.table(seed + 1, 20)
        self.rows = FORMS[problem.form](self.frame)
        self.expected = outputs(new.fit(**training), self.rows)

    @invariant()
    @precondition(is_fitted)
    def predicts_as_expected(self):
        assert_array_equal(outputs(self.model, self.rows), self.expected)

    @rule(data=st.data(), n_rows=st.sampled_from([1, 3, 20]))
    @precondition(is_fitted)
    def predict_from_another_form(self, data, n_rows):
        form = FORMS[data.draw(st.sampled_from(self.problem.forms))]
        with unless_refused("X cannot be sparse"):
            assert_array_equal(outputs(self.model, form(self.frame[:n_rows])), self.expected[:n_rows])

    @rule()
    @precondition(is_fitted)
    def save_and_load(self):
        with tempfile.TemporaryDirectory() as folder:
            first, second = Path(folder, "first"), Path(folder, "second")
            self.model.save(first)
            self.model = tf.load(first)
            self.model.save(second)
            assert first.read_bytes() == second.read_bytes()

    @rule()
    def pickle(self):
        self.model = pickle.loads(pickle.dumps(self.model))

    @rule()
    @precondition(lambda self: is_ensemble(self) and self.training)
    def add_trees_on_the_same_rows(self):
        self.model.n_estimators += 2
        self.expected = outputs(clone(self.model).fit(**self.training), self.rows)
        self.model.set_params(warm_start=True).fit(**self.training).set_params(warm_start=False)

    @rule(seed=SEEDS, n_rows=SIZES)
    @precondition(is_ensemble)
    def add_trees_on_other_rows(self, seed, n_rows):
        leaves, n_trees = self.model.apply(self.rows), len(self.model)
        with unless_refused("warm_start cannot add trees", BAD_ARGUMENTS):
            self.model.set_params(warm_start=True, n_estimators=n_trees + 1).fit(**self.problem.sample(seed, n_rows))
            assert_array_equal(self.model.apply(self.rows)[:, :-1], leaves)
            self.training, self.expected = None, outputs(self.model, self.rows)
        self.model.set_params(warm_start=False, n_estimators=len(self.model))

    @rule(seed=SEEDS, n_rows=SIZES)
    @precondition(is_ensemble)
    def merge(self, seed, n_rows):
        with unless_refused("cannot be merged", BAD_ARGUMENTS):
            other = clone(self.model).set_params(n_estimators=2, random_state=seed)
            parts = [self.model, other.fit(**self.problem.sample(seed, n_rows))]
            merged, sizes = tf.merge(parts), list(map(len, parts))
            if not isinstance(merged, tf.IsolationForest):  # to which a level is no longer unseen
                assert_array_equal(merged.apply(self.rows), np.hstack([part.apply(self.rows) for part in parts]))
            for output in range(merged.n_outputs_ if hasattr(merged, "classes_") else 0):
                votes = [class_shares(part, self.rows, output) for part in parts]
                for label, shares in class_shares(merged, self.rows, output).items():
                    mean = np.average([each.get(label, 0 * shares) for each in votes], axis=0, weights=sizes)
                    assert_allclose(shares, mean, atol=1e-12)
            if isinstance(merged, tf.RandomForestRegressor | tf.ExtraTreesRegressor):
                mean = np.average([part.predict(self.rows) for part in parts], axis=0, weights=sizes)
                assert_allclose(merged.predict(self.rows), mean, rtol=1e-12)
            self.model, self.training, self.expected = merged, None, outputs(merged, self.rows)

    @rule()
    @precondition(lambda self: is_ensemble(self) and len(self.model) > 1)
    def drop_a_tree(self):
        leaves = self.model.apply(self.rows)
        self.model.estimators_ = self.model.estimators_[1:]
        assert_array_equal(self.model.apply(self.rows), leaves[:, 1:])
        assert_array_equal(self.model[0].apply(self.rows), leaves[:, 1])
        self.training, self.expected = None, outputs(self.model, self.rows)

    @rule(method=st.sampled_from(["paths", "background", "pairs"]))
    @precondition(is_sum_of_trees)
    def share_out_the_predictions(self, method):
        if method == "pairs":
            results = tf.explain.shap_interaction_values(self.model, self.rows)
        else:
            results = tf.explain.shap_values(self.model, self.rows, self.rows if method == "background" else None)
        results = results if isinstance(results, list) else [results]
        axes = (1, 2) if method == "pairs" else 1
        totals = side_by_side([each.values.sum(axes) + each.base_values for each in results])
        scale = max(np.abs(part).max() for each in results for part in (each.values, each.base_values))
        expected = self.expected
        if isinstance(self.model, tf.IsolationForest):  # whose shares are of the mean path length
            expected = np.mean([tree.predict(self.rows) for tree in self.model], axis=0)
        assert_allclose(totals.reshape(expected.shape), expected, atol=1e-9 * scale)

    @rule()
    @precondition(lambda self: is_fitted(self) and self.problem.columns[0] in ("normal", "byte", "town", "code"))
    def vary_one_feature(self):
        name = self.problem.columns[0]
        value = self.frame[name].dropna().iloc[0]
        with unless_refused("which was not seen at fit"):
            results = tf.explain.partial_dependence(self.model, self.rows, 0, grid=[value])
            found = side_by_side([each.individual for each in results] if type(results) is list else results.individual)
            expected = outputs(self.model, self.frame.assign(**{name: value}))
            assert_allclose(found.reshape(expected.shape), expected, rtol=1e-9, atol=1e-12)

    @rule()
    @precondition(is_ensemble)
    def find_neighbors_and_print_a_tree(self):
        leaves = self.model.apply(self.rows)
        proximity, _ = tf.explain.neighbors(self.model, self.rows, self.rows, 3)
        assert_allclose(proximity, -np.sort(-(leaves[:, None] == leaves).mean(axis=2))[:, :3])
        tree = self.model[-1]
        assert tf.export_graphviz(tree).count(" -> ") == tree.tree_.node_count - 1

    @rule()
    @precondition(lambda self: is_ensemble(self) and self.training and hasattr(self.model, "oob_score_"))
    def score_out_of_bag(self):
        X, y = self.training["X"], self.training["y"]
        assert_allclose(tf.explain.oob_curve(self.model, X, y).scores[-1], self.model.oob_score_)
        with unless_refused("needs a tree that left out rows"):
            used = {feature for tree in self.model for feature in tree.tree_.feature}
            assert set(np.flatnonzero(tf.explain.oob_importance(self.model, X, y).importances_mean)) <= used

    @rule()
    @precondition(lambda self: is_fitted(self) and getattr(self.model, "keep_targets", False))
    def predict_quantiles(self):
        quantiles = self.model.predict_quantiles(self.rows, [0, 0.5, 1]).reshape(*self.expected.shape, 3)
        assert (np.diff(quantiles) >= 0).all()
        if self.model.monotonic_cst is None:
            assert_allclose(self.expected.clip(quantiles[..., 0], quantiles[..., 2]), self.expected, rtol=1e-9)

    @rule()
    @precondition(lambda self: is_fitted(self) and self.training and hasattr(self.model, "predict_interval"))
    @precondition(lambda self: getattr(self.model, "keep_targets", True) and getattr(self.model, "oob_score", True))
    def predict_intervals(self):
        narrow, wide = (self.model.predict_interval(self.rows, coverage) for coverage in (0.5, 0.9))
        assert (np.diff([wide[..., 0], narrow[..., 0], narrow[..., 1], wide[..., 1]], axis=0) >= 0).all()
        assert_array_equal(clone(self.model).fit(**self.training).predict_interval(self.rows, 0.5), narrow)

    @rule()
    @precondition(lambda self: is_fitted(self) and type(self.model) in SURVIVAL and not self.model.low_memory)
    def predict_curves(self):
        hazard = self.model.predict_cumulative_hazard_function(self.rows, return_array=True)
        assert_allclose(hazard[:, self.model.is_event_time_].sum(axis=1), self.expected[:, 0], rtol=1e-9, atol=1e-12)
        survival = self.model.predict_survival_function(self.rows, times=self.model.unique_times_)
        assert (np.diff(survival, prepend=1, append=0) <= 0).all()

    @rule()
    @precondition(is_sum_of_trees)
    def convert_to_onnx(self):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(tf.convert.to_onnx(self.model).SerializeToString(), options)
        matrix = np.hstack(read_table(self.frame, self.model._fitted.schema).blocks, dtype=np.float64)
        for position, feature in enumerate(self.model.features_):
            if feature.kind == "number" and feature.levels:
                matrix[:, position] = self.frame.iloc[:, position].astype(np.float64)
        names = [output.name for output in session.get_outputs() if not output.name.startswith("label")]
        assert_allclose(np.column_stack(session.run(names, {"X": matrix})), self.expected, rtol=1e-14)

    @rule()
    @precondition(lambda self: is_fitted(self) and type(self.model) in ESTIMATORS)
    @precondition(lambda self: is_fitted(self) and not {"extreme", "amount"} & set(self.problem.columns))
    def convert_to_sklearn_and_back(self):
        with unless_refused("to_sklearn cannot convert (the split of )?feature"):
            theirs = tf.convert.to_sklearn(copy.copy(self.model))
            for model in (theirs, tf.convert.from_sklearn(theirs)):
                assert_allclose(outputs(model, self.frame), self.expected, rtol=1e-12, atol=1e-15)


TestSequences = Sequences.TestCase
TestSequences.settings = settings(stateful_step_count=15, report_multiple_bugs=False)
