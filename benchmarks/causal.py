"""Causal forests: how often their intervals cover, and a race against grf and econml.

    python -m benchmarks.causal coverage [--peers grf]   simulate five designs, 100 times each
    python -m benchmarks.causal race [--peers grf,econml] [--schools school_finance.parquet]
    python -m benchmarks.causal large                    time and memory for a million rows

grf needs `Rscript` on the path, with that package. A peer is run only if it is named.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

import treeforge

from .reporting import figure, make_parser, print_header, print_row, print_setting

GRF = """
arguments <- commandArgs(TRUE); setwd(arguments[1]); library(grf)
train <- as.matrix(read.csv("train", header = FALSE)); test <- as.matrix(read.csv("test", header = FALSE))
seconds <- system.time(forest <- causal_forest(train[, -(1:3)], train[, 1], train[, 2], seed = 1,
    clusters = if (any(train[, 3] > 0)) train[, 3], num.trees = as.integer(arguments[2]),
    num.threads = as.integer(arguments[3])))[["elapsed"]]
found <- predict(forest, test, estimate.variance = TRUE)
cat(seconds, average_treatment_effect(forest), found$predictions, sqrt(found$variance.estimates))
"""


class Study(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    treatment: np.ndarray
    groups: np.ndarray | None = None


class Estimates(NamedTuple):
    seconds: float
    average: float
    average_error: float
    effects: np.ndarray
    errors: np.ndarray


def step(x):
    return 1 + 1 / (1 + np.exp(-20 * (x - 1 / 3)))


def confounded(X):
    return (1 + 20 * X[:, 0] * (1 - X[:, 0]) ** 3) / 4


# For each design, a row's effect and its chance of being treated. The outcome without treatment is 2 x0 - 1 and noise.
DESIGNS = {
    "no effect": (lambda X: 0 * X[:, 0], lambda X: 0.5),
    "constant, confounded": (lambda X: 1 + 0 * X[:, 0], confounded),
    "smooth, confounded": (lambda X: step(X[:, 0]) * step(X[:, 1]), confounded),
    "groups": (lambda X: 1 + X[:, 1], lambda X: 0.5),
    "continuous treatment": (lambda X: 1 + X[:, 1], None),
}


def simulate(design, n_rows, n_features, seed):
    """In "groups", each 20 rows are treated together, and share a part of their noise."""
    rng, (effect, chance) = np.random.default_rng(seed), DESIGNS[design]
    X, noise, groups = rng.random((n_rows, n_features)), rng.normal(size=n_rows), None
    treatment = X[:, 0] + rng.normal(size=n_rows) if chance is None else 1.0 * (rng.random(n_rows) < chance(X))
    if design == "groups":
        groups = np.arange(n_rows) // 20
        treatment, noise = treatment[groups], noise + rng.normal(scale=0.5, size=n_rows)[groups]
    return Study(X, 2 * X[:, 0] - 1 + treatment * effect(X) + noise, treatment, groups)


def run_treeforge(study, X, n_trees, n_jobs):
    forest, start = treeforge.CausalForest(n_trees, n_jobs=n_jobs, random_state=1), time.perf_counter()
    forest.fit(study.X, study.y, treatment=study.treatment, groups=study.groups)
    seconds, ends = time.perf_counter() - start, forest.predict_interval(X)
    return Estimates(seconds, *forest.average_effect(), ends.mean(axis=1), np.ptp(ends, axis=1) / (2 * 1.959964))


def run_grf(study, X, n_trees, n_jobs):
    groups = 0 * study.y if study.groups is None else 1 + study.groups
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "train"), np.column_stack([study.y, study.treatment, groups, study.X]), delimiter=",")
        np.savetxt(Path(folder, "test"), X, delimiter=",")
        Path(folder, "fit.R").write_text(GRF)
        printed = subprocess.check_output(["Rscript", Path(folder, "fit.R"), folder, str(n_trees), str(n_jobs)])
    seconds, average, error, *rest = map(float, printed.split())
    return Estimates(seconds, average, error, *np.reshape(rest, (2, -1)))


def run_econml(study, X, n_trees, n_jobs):
    """Its forests for centring have as many trees as ours, and the same leaves."""
    from econml.dml import CausalForestDML
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    common = {"min_samples_leaf": 5, "n_jobs": n_jobs, "random_state": 1}
    centring = {"n_estimators": max(50, n_trees // 4), **common}
    model = CausalForestDML(
        model_y=RandomForestRegressor(**centring),
        model_t=RandomForestClassifier(**centring),
        discrete_treatment=True,
        n_estimators=n_trees,
        **common,
    )
    start = time.perf_counter()
    model.fit(study.y, study.treatment, X=study.X, groups=study.groups)
    seconds, found = time.perf_counter() - start, model.effect_inference(X)
    return Estimates(seconds, model.ate_.item(), model.ate_stderr_.item(), found.point_estimate, found.stderr)


LIBRARIES = {"treeforge": run_treeforge, "grf": run_grf, "econml": run_econml}


def coverage(options):
    n_rows, n_features, n_trees = int(2000 * options.scale), 5, 200
    population = np.random.default_rng(0).random((2_000_000, n_features))
    X = population[:200]
    print_header(
        "design", "library", "runs", "average covered", "its error / its spread", "rows covered", "their width"
    )
    for design, (effect, _) in DESIGNS.items():
        for library in options.libraries:
            n_runs = options.runs if library == "treeforge" else options.peer_runs
            studies = (simulate(design, n_rows, n_features, seed) for seed in range(1, n_runs + 1))
            runs = (LIBRARIES[library](study, X, n_trees, options.jobs) for study in studies)
            _, average, average_error, effects, errors = map(np.array, zip(*runs, strict=True))
            print_row(
                design,
                library,
                n_runs,
                f"{np.mean(abs(average - effect(population).mean()) < 1.96 * average_error):.0%}",
                f"{average_error.mean() / average.std(ddof=1):.2f}",
                f"{np.mean(abs(effects - effect(X)) < 1.96 * errors):.0%}",
                f"{2 * 1.96 * errors.mean():.2f}",
            )


def race(options):
    design = "smooth, confounded"
    study, X = simulate(design, int(10_000 * options.scale), 10, 0), np.random.default_rng(1).random((2000, 10))
    print_header("library", "fit, s", "RMSE", "rows covered")
    for library in options.libraries:
        found = LIBRARIES[library](study, X, 200, options.jobs)
        misses = found.effects - DESIGNS[design][0](X)
        covered = np.mean(abs(misses) < 1.96 * found.errors)
        print_row(library, figure(found.seconds), f"{np.sqrt(np.mean(misses**2)):.3f}", f"{covered:.0%}")
    if options.schools:
        import pandas as pd

        table = pd.read_parquet(options.schools)
        y, treatment, schools = (table.pop(name).to_numpy() for name in ("target", "treatment", "school"))
        study = Study(table.to_numpy(float), y, treatment, pd.factorize(schools)[0])
        print_header("library", "fit, s", "average effect", "its standard error")
        for library in (name for name in options.libraries if name != "econml"):  # it refuses missing values
            found = LIBRARIES[library](study, study.X[:2], 200, options.jobs)
            print_row(library, figure(found.seconds), f"{found.average:.2f}", f"{found.average_error:.2f}")


def large(options):
    import resource

    study = simulate("smooth, confounded", int(1_000_000 * options.scale), 20, 0)
    X = np.random.default_rng(1).random((2000, 20))
    found = run_treeforge(study, X, options.trees, options.jobs)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    error = np.sqrt(np.mean((found.effects - DESIGNS["smooth, confounded"][0](X)) ** 2))
    print_header("rows", "trees", "fit, s", "peak of the process, GB", "RMSE")
    print_row(f"{len(study.y):,}", options.trees, figure(found.seconds), figure(peak), f"{error:.3f}")


def main():
    parser, parts = make_parser(__doc__), {"coverage": coverage, "race": race, "large": large}
    parser.add_argument("part", choices=parts)
    parser.add_argument("--peers", default="", help="comma-separated, of grf and econml")
    parser.add_argument("--runs", type=int, default=100, help="of each design")
    parser.add_argument("--peer-runs", type=int, default=100)
    parser.add_argument("--trees", type=int, default=200, help="for the large fit")
    parser.add_argument("--schools", type=Path, help="a Parquet file with the columns target, treatment and school")
    options = parser.parse_args()
    options.libraries = ["treeforge", *filter(None, options.peers.split(","))]
    print_setting(["treeforge"], options.jobs)
    with warnings.catch_warnings(action="ignore"):
        parts[options.part](options)


if __name__ == "__main__":
    main()
