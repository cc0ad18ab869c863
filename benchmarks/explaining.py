"""Time SHAP values, quantiles and out-of-bag importance, on forests of 100 trees.

    python -m benchmarks.explaining                 on generated data
    python -m benchmarks.explaining FOLDER          on the Parquet files there
    python -m benchmarks.explaining FOLDER --only shap --data magic california_housing

Prints Markdown. Needs the packages shap and quantile-forest.
"""

from functools import partial

import numpy as np

import treeforge
from treeforge.explain import oob_importance, shap_values

from . import datasets, reporting, workloads
from .measuring import fastest, timed
from .reporting import figure, print_header, print_row, times

N_TREES = 100
EXPLAINED_ROWS, ROWS_FOR_SHAP = 256, 4  # shap's time for a row does not depend on their number
QUANTILES = [0.05, 0.5, 0.95]
GENERATED = {
    "clusters": workloads.classifier(datasets.clusters, 20_000, N_TREES),
    "few_values": workloads.classifier(datasets.few_values, 10_000, N_TREES),
    "friedman": workloads.regressor(datasets.friedman, 20_000, N_TREES),
}


def make_forest(work, n_jobs, **arguments):
    return getattr(treeforge, work.estimator)(N_TREES, n_jobs=n_jobs, random_state=0, **arguments)


def describe_for_shap(forest):
    return [
        {
            "children_left": tree.children_left,
            "children_right": tree.children_right,
            "children_default": np.where(tree.missing_go_to_left, tree.children_left, tree.children_right),
            "features": tree.feature,
            "thresholds": tree.threshold,
            "values": tree.value[:, 0] / len(forest),
            "node_sample_weight": tree.weighted_n_node_samples.copy(),
        }
        for tree in (member.tree_ for member in forest)
    ]


def race_shap(work, train, test, n_jobs):
    """Both explain the same trees on one thread. shap's time to set up its explainer is not counted."""
    import shap

    forest = make_forest(work, n_jobs).fit(*train).set_params(n_jobs=1)
    rows, few = test.X[:EXPLAINED_ROWS], test.X[:ROWS_FOR_SHAP].astype(np.float64)
    alone, ours = timed(shap_values, forest, rows[:1]), timed(shap_values, forest, rows) / len(rows)
    explainer, found = shap.TreeExplainer({"trees": describe_for_shap(forest)}), []
    theirs = timed(lambda: found.append(explainer.shap_values(few, check_additivity=False))) / len(few)
    values = shap_values(forest, few).values
    difference = np.abs(values - found[0]).max() / np.abs(values).max()
    return *(figure(1e3 * seconds) for seconds in (alone, ours, theirs)), times(theirs / ours), f"{difference:.0e}"


def race_quantiles(work, train, test, n_jobs):
    """quantile-forest runs twice: with all targets like treeforge, and with its default of one target a leaf."""
    from quantile_forest import RandomForestQuantileRegressor

    forest = make_forest(work, n_jobs, min_samples_leaf=5, keep_targets=True)
    rival = RandomForestQuantileRegressor(N_TREES, min_samples_leaf=5, n_jobs=n_jobs, random_state=0)
    our_fit, their_fit = timed(forest.fit, *train), timed(rival.fit, *train)
    ours = fastest(partial(forest.predict_quantiles, test.X, QUANTILES), 3, 0)
    with_one = fastest(partial(rival.predict, test.X, QUANTILES), 2, 0)
    rival.set_params(max_samples_leaf=None).fit(*train)
    with_all = timed(partial(rival.predict, test.X, QUANTILES, weighted_leaves=True))
    low, _, high = forest.predict_quantiles(test.X, QUANTILES).T
    covered = np.mean((low <= test.y) & (test.y <= high))
    leads = (times(lead) for lead in (their_fit / our_fit, with_all / ours, with_one / ours))
    return figure(our_fit), figure(1e6 * ours / len(test.y)), *leads, f"{covered:.1%}"


def race_importance(work, train, _, n_jobs):
    forest = make_forest(work, n_jobs)
    fit = fastest(partial(forest.fit, *train), 1, 0.5)
    importance = fastest(partial(oob_importance, forest, train.X, train.y), 1, 0.5)
    return figure(fit), figure(importance), f"{importance / fit:.2f}"


RACES = {
    "shap": (race_shap, "one row, ms", "ms a row", "shap, ms a row", "lead", "largest relative difference"),
    "quantiles": (
        race_quantiles,
        "fit, s",
        "predict, µs a row",
        "lead in fit",
        "in predict, all targets",
        "in predict, one target a leaf",
        "5%-95% covers",
    ),
    "importance": (race_importance, "fit, s", "oob_importance, s", "share of the fit"),
}


def main():
    parser = reporting.make_parser(__doc__)
    parser.add_argument("folder", nargs="?", type=reporting.folder, help="of Parquet files")
    parser.add_argument("--only", nargs="+", choices=RACES, default=list(RACES))
    parser.add_argument("--data", nargs="+", metavar="NAME", help="of the files or generated data (default: all)")
    options = parser.parse_args()

    known = GENERATED
    if options.folder:
        known = {path.stem: workloads.from_file(path, N_TREES) for path in sorted(options.folder.glob("*.parquet"))}
    names = reporting.choose(options.data or list(known), known)
    reporting.print_setting(["treeforge"], options.jobs)
    for title in options.only:
        race, *columns = RACES[title]
        print_header(title, *columns)
        for name in names:
            if not (race is race_quantiles and known[name].classifies):
                print_row(name, *race(known[name], *known[name].load(options.scale).split(), options.jobs))


if __name__ == "__main__":
    main()
