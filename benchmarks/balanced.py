"""Race sampling="balanced" against imbalanced-learn's BalancedRandomForestClassifier.

    python -m benchmarks.balanced                   on generated data
    python -m benchmarks.balanced FOLDER            on the Parquet files there, whose column `target` has two classes

Prints Markdown. Needs imbalanced-learn.
"""

from sklearn.metrics import average_precision_score, balanced_accuracy_score, roc_auc_score

import treeforge

from . import datasets, reporting, workloads
from .measuring import fit_seconds
from .reporting import figure, print_header, print_row, times

N_TREES = 100


def measure(forest, train, test):
    """Seconds to fit, and the scores."""
    seconds, shares = fit_seconds(forest, train, 2, 1.0), forest.predict_proba(test.X)[:, 1]
    ranking = [score(test.y, shares) for score in (roc_auc_score, average_precision_score)]
    return seconds, [*ranking, balanced_accuracy_score(test.y, shares > 0.5)]


def main():
    from imblearn.ensemble import BalancedRandomForestClassifier  # asv imports every script, and lacks this package

    parser = reporting.make_parser(__doc__)
    parser.add_argument("folder", nargs="?", type=reporting.folder, help="of Parquet files")
    options = parser.parse_args()
    known = {"rare_positives": workloads.classifier(datasets.rare_positives, 200_000, N_TREES)}
    if options.folder:
        known = {path.stem: workloads.from_file(path, N_TREES) for path in sorted(options.folder.glob("*.parquet"))}

    reporting.print_setting(["treeforge"], options.jobs)
    print_header("table", "library", "fit, s", "lead", "ROC AUC", "average precision", "balanced accuracy")
    shared = {"n_estimators": N_TREES, "n_jobs": options.jobs, "random_state": 0}
    for name, work in known.items():
        train, test = work.load(options.scale).split()
        ours, our_scores = measure(treeforge.RandomForestClassifier(sampling="balanced", **shared), train, test)
        theirs, their_scores = measure(BalancedRandomForestClassifier(**shared), train, test)
        title = f"{name} ({len(train.y):,} rows, {train.y.mean():.1%} positive)"
        print_row(title, "treeforge", figure(ours), times(theirs / ours), *(f"{each:.4f}" for each in our_scores))
        print_row("", "imbalanced-learn", figure(theirs), "", *(f"{each:.4f}" for each in their_scores))


if __name__ == "__main__":
    main()
