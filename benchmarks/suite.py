"""The asv suite: treeforge alone, for comparing one commit with another. Each class varies one thing."""

import os
from functools import partial

import treeforge

from . import causal, measuring, survival, workloads
from .datasets import clusters, friedman
from .libraries import build

SCALE = float(os.environ.get("TREEFORGE_BENCH_SCALE", 1))  # of the rows. CI only checks that the suite runs.


class _Fit:
    timeout = 300

    def setup(self, value):
        self.work, n_jobs = self.vary(value)
        self.train, self.test = self.work.load(SCALE).split()
        self.model = build("treeforge", self.work, n_jobs)

    def time_fit(self, _):
        self.model.fit(*self.train)

    def peakmem_fit(self, _):
        self.model.fit(*self.train)

    def track_score(self, _):
        return measuring.score(self.work, self.model.fit(*self.train).predict(self.test.X), self.test.y)

    def track_pickle_size(self, _):
        return measuring.pickled_megabytes(self.model.fit(*self.train))

    track_score.unit = "accuracy or R²"
    track_pickle_size.unit = "MB"


def forest(n_rows=20_000, **shape):
    return workloads.classifier(partial(clusters, **shape), n_rows, 20)


class Rows(_Fit):
    param_names, params = ("rows",), (1_000, 10_000, 100_000, 1_000_000)

    def vary(self, n_rows):
        return forest(n_rows), 1


class RegressionRows(_Fit):
    param_names, params = ("rows",), (1_000, 10_000, 100_000)

    def vary(self, n_rows):
        return workloads.regressor(friedman, n_rows, 20), 1


class Features(_Fit):
    param_names, params = ("features",), (4, 32, 256, 2048)

    def vary(self, n_features):
        return forest(n_features=n_features), 1


class Classes(_Fit):
    param_names, params = ("classes",), (2, 10, 200)

    def vary(self, n_classes):
        return forest(n_classes=n_classes), 1


class Threads(_Fit):
    param_names, params = ("threads",), (1, 2, 4, 8)

    def vary(self, n_jobs):
        return forest(100_000), n_jobs


class Shapes(_Fit):
    param_names, params = ("shape",), tuple(workloads.SHAPES)

    def vary(self, name):
        return workloads.SHAPES[name], 1


class Predict:
    param_names, params = ("rows", "classes", "threads"), ((1, 100, 100_000), (2, 26), (1, 2))

    def setup(self, n_rows, n_classes, n_jobs):
        work = forest(n_classes=n_classes)
        self.model, self.X = build("treeforge", work, n_jobs).fit(*work.load(SCALE)), work.make(n_rows).X
        self.model.predict(self.X[:1])  # packs the trees

    def time_predict_proba(self, *_):
        self.model.predict_proba(self.X)

    def peakmem_predict_proba(self, *_):
        self.model.predict_proba(self.X)


class Survival:
    param_names, params = ("rows",), (5_000, 50_000)

    def setup(self, n_rows):
        self.train, self.test = survival.cohort(round(n_rows * SCALE)).split()
        self.model = treeforge.RandomSurvivalForest(20, random_state=0).fit(*self.train)
        self.times = self.model.unique_times_[:: len(self.model.unique_times_) // 10]
        self.time_curves(n_rows)  # packs the trees

    def time_fit(self, _):
        self.model.fit(*self.train)

    def time_curves(self, _):
        self.model.predict_survival_function(self.test.X, times=self.times)

    def track_concordance(self, _):
        return self.model.score(*self.test)

    def track_pickle_size(self, _):
        return measuring.pickled_megabytes(self.model)

    track_concordance.unit = "concordance"
    track_pickle_size.unit = "MB"


class Isolation:
    param_names, params = ("rows",), (10_000, 300_000)

    def setup(self, n_rows):
        self.X = clusters(round(n_rows * SCALE), 10).X
        self.model = treeforge.IsolationForest(random_state=0).fit(self.X)
        self.model.score_samples(self.X[:1])  # packs the trees

    def time_fit(self, _):
        self.model.fit(self.X)

    def time_score_samples(self, _):
        self.model.score_samples(self.X)


class Causal:
    timeout = 300
    param_names, params = ("design",), ("smooth, confounded", "groups")

    def setup(self, design):
        self.study = causal.simulate(design, round(20_000 * SCALE), 10, seed=0)
        self.model = treeforge.CausalForest(100, random_state=0)
        self.time_fit(design)
        self.model.predict(self.study.X[:1])  # packs the trees

    def time_fit(self, _):
        X, y, treatment, groups = self.study
        self.model.fit(X, y, treatment=treatment, groups=groups)

    def time_predict_interval(self, _):
        self.model.predict_interval(self.study.X)

    def track_error(self, design):
        true_effect, _ = causal.DESIGNS[design]
        return float(((self.model.oob_prediction_ - true_effect(self.study.X)) ** 2).mean() ** 0.5)

    track_error.unit = "RMSE of the effects"
