"""The size of a stored model and the time to load it: treeforge's file, scikit-learn's pickle and YDF's model.

    python -m benchmarks.storage                 generated data
    python -m benchmarks.storage FOLDER          each Parquet file, predicting its column `target`

The files are in the page cache. treeforge lays out its trees at the first prediction, so that is timed too.
Prints Markdown.
"""

import pickle
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import treeforge

from . import measuring, reporting, workloads
from .libraries import build, installed, native_form
from .reporting import figure, print_header, print_row, times


def fit(library, work, data, n_jobs):
    model = build(library, work, n_jobs)
    if model is not None:
        model.fit(native_form(model, data.X), data.y, sample_weight=data.weights)
    return model


def unpickle(path):
    with path.open("rb") as file:
        return pickle.load(file)


def measure(path, load, row):
    """Megabytes, and milliseconds to load and to a first prediction."""
    calls = lambda: load(path), lambda: load(path).predict(row)
    return path.stat().st_size / 1e6, *(1e3 * measuring.fastest(call, 3, 0.2) for call in calls)


def compare(work, options, path):
    """Return treeforge's and scikit-learn's measurements, and YDF's megabytes if it has a model."""
    data, _ = work.load(options.scale).split()
    fit("treeforge", work, data, options.jobs).save(path)
    ours = measure(path, treeforge.load, data.X[:1])
    path.write_bytes(pickle.dumps(fit("scikit-learn", work, data, options.jobs), pickle.HIGHEST_PROTOCOL))
    theirs = measure(path, unpickle, data.X[:1])
    ydf = fit("YDF", work, data, options.jobs) if "YDF" in options.peers else None
    return ours, theirs, ydf and len(ydf.model.serialize()) / 1e6


def summarize(ratios):
    return f"{times(geometric_mean(ratios))} ({times(min(ratios))})" if ratios else ""


def main():
    parser = reporting.make_parser(__doc__)
    parser.add_argument("folder", nargs="?", type=reporting.folder, help="of Parquet files")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="workloads: generated ones, or files without suffix")
    parser.add_argument("--peers", nargs="*", choices=["YDF"], default={"YDF"} & set(installed()), help="default: all")
    parser.add_argument("--trees", type=int, default=100, help="for the files (default: 100)")
    options = parser.parse_args()

    files = {path.stem: path for path in sorted(options.folder.glob("*.parquet"))} if options.folder else {}
    names = reporting.choose(options.only or list(files or workloads.GENERATED), workloads.GENERATED | files)
    reporting.print_setting(["treeforge", "scikit-learn", *options.peers], options.jobs)
    costs = ["MB", "load, ms", "load and predict, ms"]
    print_header("workload", *(f"{cost}: treeforge / scikit-learn" for cost in costs), "MB: YDF")
    leads, ydf_leads = [], []
    with TemporaryDirectory() as folder:
        for name in names:
            work = workloads.from_file(files[name], options.trees) if name in files else workloads.GENERATED[name]
            ours, theirs, ydf = compare(work, options, Path(folder, "model"))
            pairs = list(zip(ours, theirs, strict=True))
            print_row(name, *(f"{figure(our)} / {figure(their)}" for our, their in pairs), figure(ydf) if ydf else "")
            leads.append([their / our for our, their in pairs])
            ydf_leads += [ydf / ours[0]] if ydf else []
    print_row("treeforge's lead: mean (worst)", *map(summarize, [*zip(*leads, strict=True), ydf_leads]))


if __name__ == "__main__":
    main()
