"""Race RandomSurvivalForest against scikit-survival's, and time it on large cohorts.

    python -m benchmarks.survival                   on generated data
    python -m benchmarks.survival FOLDER            on the Parquet files there, with the columns `event` and `time`
    python -m benchmarks.survival --only scaling

Prints Markdown. The race needs scikit-survival, whose model of 6,000 rows takes 5 GB.
"""

import pickle
from functools import partial

import numpy as np

import treeforge

from . import reporting
from .datasets import Data, friedman
from .measuring import fastest, fit_seconds
from .reporting import figure, print_header, print_row, times

N_TREES = 100


def outcomes(event, time):
    return np.asarray(np.rec.fromarrays([event, time], names="event,time"))


def cohort(n_rows):
    """Ten features, of which five set the hazard. All times are distinct, and about half are censored."""
    rng = np.random.default_rng(1)
    X, y, _ = friedman(n_rows, 10)
    failure, censoring = rng.exponential(np.exp((y.mean() - y) / 5)), rng.exponential(size=n_rows)
    return Data(X, outcomes(failure < censoring, np.minimum(failure, censoring)))


def read_cohort(path):
    """In a form that both libraries take: float32, with codes for strings."""
    import pandas as pd

    X = pd.read_parquet(path)
    y = outcomes(X.pop("event"), X.pop("time"))
    for column in X.select_dtypes(exclude=["number", "bool"]):
        X[column] = pd.factorize(X[column], sort=True)[0]
    return Data(X.to_numpy("float32"), y)


class ByteCounter:
    """A file that keeps nothing, for a pickle of gigabytes."""

    size = 0

    def write(self, data):
        self.size += memoryview(data).nbytes


def measure(forest, data):
    """Seconds to fit three quarters of the rows and to predict the others' curves, megabytes, and concordance."""
    held_out = np.random.default_rng(0).permutation(len(data.y)) < len(data.y) // 4
    train, test, file = data.take(~held_out), data.take(held_out), ByteCounter()
    fit = fit_seconds(forest, train, 1, 1.0)
    curves = fastest(partial(forest.predict_survival_function, test.X, return_array=True), 1, 0.5)
    pickle.dump(forest, file, protocol=5)
    return np.array([fit, curves, file.size / 1e6]), forest.score(test.X, test.y)


def race(options):
    from sksurv.ensemble import RandomSurvivalForest

    if options.folder:
        cohorts = {path.stem: read_cohort(path) for path in sorted(options.folder.glob("*.parquet"))}
    else:
        cohorts = {"generated": cohort(round(2_000 * options.scale))}
    print_header("cohort", "library", "fit, s", "curves, s", "pickle, MB", "concordance")
    for name, data in cohorts.items():
        costs = []
        for library, kind in {"treeforge": treeforge.RandomSurvivalForest, "sksurv": RandomSurvivalForest}.items():
            cost, concordance = measure(kind(N_TREES, n_jobs=options.jobs, random_state=0), data)
            print_row("" if costs else name, library, *map(figure, cost), f"{concordance:.3f}")
            costs.append(cost)
        print_row("", "lead", *map(times, costs[1] / costs[0]), "")


def scaling(options):
    print_header("rows", "fit of 4 trees, s", "times the line above")
    previous = None
    for n_rows in (10_000, 100_000, 1_000_000):
        data = cohort(round(n_rows * options.scale))
        seconds = fit_seconds(treeforge.RandomSurvivalForest(4, n_jobs=options.jobs, random_state=0), data, 1, 2.0)
        print_row(f"{len(data.y):,}", figure(seconds), times(seconds / previous) if previous else "")
        previous = seconds


def main():
    parts = {"race": race, "scaling": scaling}
    parser = reporting.make_parser(__doc__)
    parser.add_argument("folder", nargs="?", type=reporting.folder, help="of Parquet files")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    reporting.print_setting(["treeforge"], options.jobs)
    for name in options.only:
        parts[name](options)


if __name__ == "__main__":
    main()
