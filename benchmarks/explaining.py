"""Time partial dependence, SHAP values, quantiles and what is measured out of bag, and check intervals.

    python -m benchmarks.explaining                 on generated data
    python -m benchmarks.explaining FOLDER          on the Parquet files there
    python -m benchmarks.explaining FOLDER --only shap --data magic california_housing

Prints Markdown. Needs the packages shap and quantile-forest.
"""

from functools import partial

import numpy as np

import treeforge
from treeforge.explain import oob_curve, oob_importance, partial_dependence, shap_interaction_values, shap_values

from . import datasets, reporting, workloads
from .measuring import fastest, timed
from .reporting import figure, print_header, print_row, times

N_TREES = 100
FEW_TREES = 10  # where shap would take minutes
MOST_ROWS_FOR_SHAP = 20_000
DEPENDENCE_ROWS = 4000
QUANTILES = [0.05, 0.5, 0.95]
LEAF_SIZES, COVERAGES = (1, 5, 30), (0.5, 0.9, 0.99)
GENERATED = {
    "clusters": workloads.classifier(datasets.clusters, 20_000, N_TREES),
    "few_values": workloads.classifier(datasets.few_values, 10_000, N_TREES),
    "friedman": workloads.regressor(datasets.friedman, 20_000, N_TREES),
}


def make_forest(work, n_jobs, n_estimators=N_TREES, **arguments):
    return getattr(treeforge, work.estimator)(n_estimators, n_jobs=n_jobs, random_state=0, **arguments)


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


def start_shap(work, train, n_jobs, background=None, **arguments):
    """A forest for one thread, and shap's explainer of the same trees, whose setting up is not counted."""
    import shap

    forest = make_forest(work, n_jobs, **arguments).fit(*train).set_params(n_jobs=1)
    return forest, shap.TreeExplainer({"trees": describe_for_shap(forest)}, background)


def race_rows(ours, theirs, X, n_ours, n_theirs):
    """shap gets fewer rows, since its time for a row does not depend on their number."""
    few, found = X[:n_theirs].astype(np.float64), []
    values = ours(few).values
    our_time = timed(ours, X[:n_ours]) / n_ours
    their_time = timed(lambda: found.append(theirs(few))) / n_theirs
    difference = np.abs(values - found[0]).max() / np.abs(values).max()
    return figure(1e3 * our_time), figure(1e3 * their_time), times(their_time / our_time), f"{difference:.0e}"


def race_shap(work, train, test, n_jobs):
    forest, explainer = start_shap(work, train, n_jobs)
    return race_rows(
        partial(shap_values, forest), partial(explainer.shap_values, check_additivity=False), test.X, 32, 2
    )


def race_one_row(work, train, test, n_jobs):
    row, cells = test.X[:1].astype(np.float64), []
    for max_depth in None, 6:
        forest, explainer = start_shap(work, train, n_jobs, max_depth=max_depth)
        first = timed(shap_values, forest, row)
        ours = fastest(partial(shap_values, forest, row), 2, 0.2)
        theirs = fastest(partial(explainer.shap_values, row, check_additivity=False), 2, 0.2)
        cells += [figure(1e3 * first), figure(1e3 * ours), times(theirs / ours)]
    return cells


def race_interactions(work, train, test, n_jobs):
    forest, explainer = start_shap(work, train, n_jobs, n_estimators=FEW_TREES)
    return race_rows(partial(shap_interaction_values, forest), explainer.shap_interaction_values, test.X, 32, 1)


def race_background(work, train, test, n_jobs):
    """Here shap has node numbers of 16 bits and thresholds of 32, so the trees grow on the ranks of few rows."""
    X = np.vstack([test.X[:256], train.X[:MOST_ROWS_FOR_SHAP]])
    X = np.column_stack([np.unique(column, return_inverse=True)[1] for column in X.T]).astype(np.float64)
    rows, train = X[: len(test.X[:256])], (X[len(test.X[:256]) :], train.y[:MOST_ROWS_FOR_SHAP])
    background = train[0][:100]
    forest, explainer = start_shap(work, train, n_jobs, background, n_estimators=FEW_TREES)
    ours, theirs = partial(shap_values, forest, background=background), explainer.shap_values
    return race_rows(ours, partial(theirs, check_additivity=False), rows, len(rows), 32)


def race_dependence(work, train, test, n_jobs):
    """For the features of the highest and the median importance. scikit-learn's function gets the same forest."""
    from sklearn import inspection

    forest, X, cells = make_forest(work, n_jobs).fit(*train), test.X[:DEPENDENCE_ROWS].astype(np.float64), []
    ranked = np.argsort(-forest.feature_importances_)
    for feature in ranked[0], ranked[len(ranked) // 2]:
        grid = {feature: partial_dependence(forest, X, feature).grid}
        ours = fastest(partial(partial_dependence, forest, X, feature), 2, 0)
        theirs = partial(inspection.partial_dependence, X=X, features=[feature], custom_values=grid, method="brute")
        cells += [len(grid[feature]), figure(1e3 * ours), times(timed(theirs, forest) / ours)]
    return cells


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


def race_out_of_bag(work, train, _, n_jobs):
    forest = make_forest(work, n_jobs)
    fit = fastest(partial(forest.fit, *train), 1, 0.5)
    importance = fastest(partial(oob_importance, forest, train.X, train.y), 1, 0.5)
    curves = [
        fastest(partial(oob_curve, forest, train.X, train.y, scoring), 2, 0)
        for scoring in (None, "neg_log_loss" if work.classifies else "neg_mean_absolute_error")
    ]
    return figure(fit), *(f"{seconds / fit:.2f}" for seconds in (importance, *curves))


def check_intervals(work, train, test, n_jobs):
    """For each size of leaf: the coverages, and the error in the widest fifth of intervals over the narrowest."""
    cells = []
    for size in LEAF_SIZES:
        forest = make_forest(work, n_jobs, min_samples_leaf=size, keep_targets=True, oob_score=True).fit(*train)
        bounds = [forest.predict_interval(test.X, coverage).T for coverage in COVERAGES]
        covered = (np.mean((low <= test.y) & (test.y <= high)) for low, high in bounds)
        errors = np.abs(forest.predict(test.X) - test.y)[np.argsort(np.ptp(bounds[1], axis=0))]
        narrowest, *_, widest = map(np.mean, np.array_split(errors, 5))
        cells += [" / ".join(f"{share:.3f}" for share in covered), times(widest / narrowest)]
    return cells


BY_ROW = ("ms a row", "shap, ms a row", "lead", "largest relative difference")
ONE_ROW = ("first call, ms", "later calls, ms", "lead")
DEPENDENCE = ("points", "ms", "lead")
RACES = {
    "dependence": (race_dependence, *(f"{rank} feature: {cell}" for rank in ("top", "median") for cell in DEPENDENCE)),
    "shap": (race_shap, *BY_ROW),
    "one_row": (race_one_row, *ONE_ROW, *(f"depth 6: {cell}" for cell in ONE_ROW)),
    "interactions": (race_interactions, *BY_ROW),
    "background": (race_background, *BY_ROW),
    "quantiles": (
        race_quantiles,
        "fit, s",
        "predict, µs a row",
        "lead in fit",
        "in predict, all targets",
        "in predict, one target a leaf",
        "5%-95% covers",
    ),
    "intervals": (check_intervals, *(cell for size in LEAF_SIZES for cell in (f"leaves of {size}: covered", "errors"))),
    "out_of_bag": (race_out_of_bag, "fit, s", "oob_importance, in fits", "oob_curve", "oob_curve with a scorer"),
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
            if not (race in (race_quantiles, check_intervals) and known[name].classifies):
                print_row(name, *race(known[name], *known[name].load(options.scale).split(), options.jobs))


if __name__ == "__main__":
    main()
