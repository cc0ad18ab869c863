"""Hide a fifth of the cells of a table, and see how well and how fast ForestImputer and R's missForest fill them.

    python -m benchmarks.imputing FILE                  a Parquet file
    python -m benchmarks.imputing FILE --missforest     needs Rscript, with the package missForest

Prints Markdown. The error of a column of numbers is the root mean square over its standard deviation.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import treeforge

from . import reporting
from .measuring import pickled_megabytes, timed
from .reporting import figure, print_header, print_row

N_ROWS, HIDDEN_SHARE = 5000, 0.2
MISSFOREST = """
files <- commandArgs(TRUE)
table <- read.csv(files[1], na.strings = "", stringsAsFactors = TRUE, check.names = FALSE)
set.seed(0)
seconds <- system.time(filled <- missForest::missForest(table)$ximp)[["elapsed"]]
write.csv(filled, files[2], row.names = FALSE)
cat(seconds, format(packageVersion("missForest")))
"""


def judge(filled, truth, hidden):
    """The mean error of the columns of numbers, and the share of wrong levels in the others."""
    numbers = truth.select_dtypes("number").columns
    errors = ((filled[numbers] - truth[numbers]) / truth[numbers].std())[hidden[numbers]]
    wrong = (filled != truth).drop(columns=numbers).to_numpy()[hidden.drop(columns=numbers).to_numpy()]
    return f"{np.sqrt((errors**2).mean()).mean():.3f}", f"{wrong.mean():.1%}" if len(wrong) else ""


def run_missforest(X):
    with tempfile.TemporaryDirectory() as folder:
        script, given, filled = (Path(folder, name) for name in ("fill.R", "given.csv", "filled.csv"))
        script.write_text(MISSFOREST)
        X.to_csv(given, index=False)
        seconds, version = subprocess.check_output(["Rscript", script, given, filled], text=True).split()[-2:]
        return f"missForest {version}", float(seconds), pd.read_csv(filled).set_axis(X.index)


def race_treeforge(imputer, X, new):
    results = []
    seconds = timed(lambda: results.append(imputer.fit_transform(X)))
    return seconds, results[0], imputer.transform(new)


def main():
    parser = reporting.make_parser(__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--missforest", action="store_true")
    options = parser.parse_args()
    n_rows = round(N_ROWS * options.scale)
    truth = pd.read_parquet(options.file).dropna().sample(2 * n_rows, random_state=0)
    hidden = pd.DataFrame(np.random.default_rng(0).random(truth.shape) < HIDDEN_SHARE, truth.index, truth.columns)
    (X, *known), (new, *known_of_new) = (
        (truth[rows].mask(hidden[rows]), truth[rows], hidden[rows]) for rows in (slice(n_rows), slice(n_rows, None))
    )

    reporting.print_setting(["treeforge"], options.jobs)
    print_header("imputer", "s", "error", "wrong levels", "new rows: error", "wrong levels", "pickle, MB")
    for n_rounds in 1, 3:
        imputer = treeforge.ForestImputer(n_rounds=n_rounds, n_jobs=options.jobs, random_state=0)
        seconds, filled, filled_new = race_treeforge(imputer, X, new)
        scores = *judge(filled, *known), *judge(filled_new, *known_of_new)
        print_row(f"treeforge, `n_rounds={n_rounds}`", figure(seconds), *scores, figure(pickled_megabytes(imputer)))
    if options.missforest:
        name, seconds, filled = run_missforest(X)
        print_row(name, figure(seconds), *judge(filled, *known), "", "", "")


if __name__ == "__main__":
    main()
