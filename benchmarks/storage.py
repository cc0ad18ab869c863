"""The size of a stored model and the time to load it: treeforge's file, scikit-learn's pickle and YDF's model.

    python -m benchmarks.storage                 generated data
    python -m benchmarks.storage FOLDER          each Parquet file, predicting its column `target`

The files are in the page cache. treeforge lays out its trees at the first prediction, so that is timed too.
Prints Markdown.
"""

import pickle
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np

import treeforge

from . import measuring, reporting, workloads
from .libraries import build, installed, native_form
from .reporting import figure, print_header, print_row, times

SAVE = {
    "treeforge": lambda model, path: model.save(path),
    "scikit-learn": lambda model, path: path.write_bytes(pickle.dumps(model, pickle.HIGHEST_PROTOCOL)),
    "YDF": lambda forest, path: path.write_bytes(forest.model.serialize()),
}


def store(library, work, path, options):
    """The path of the library's model, which is fitted unless it is there already. None if it has no such model."""
    if not path.exists():
        if (model := build(library, work, options.jobs)) is None:
            return None
        data, _ = work.load(options.scale).split()
        model.fit(native_form(model, data.X), data.y, sample_weight=data.weights)
        SAVE[library](model, path)
    return path


def with_trees(work, n_trees):
    return replace(work, arguments=work.arguments | {"n_estimators": n_trees}) if work.n_trees > 1 else work


def unpickle(path):
    with path.open("rb") as file:
        return pickle.load(file)


def megabytes(path):
    return path.stat().st_size / 1e6


def measure(path, load):
    """Megabytes, and milliseconds to load and to a first prediction."""
    row = np.zeros((1, load(path).n_features_in_), np.float32)
    calls = lambda: load(path), lambda: load(path).predict(row)
    return megabytes(path), *(1e3 * measuring.fastest(call, 3, 0.2) for call in calls)


def summarize(ratios):
    return f"{times(geometric_mean(ratios))} ({times(min(ratios))})" if ratios else ""


def compare(works, models, options):
    costs = ["MB", "load, ms", "load and predict, ms"]
    print_header("workload", "trees", *(f"{cost}: treeforge / scikit-learn" for cost in costs), "MB: YDF")
    leads, ydf_leads = [], []
    for name, work in works.items():
        paths = {
            library: store(library, work, models / f"{name}-{work.n_trees}-{options.scale}.{library}", options)
            for library in ("treeforge", "scikit-learn", *options.peers)
        }
        ours, theirs = measure(paths["treeforge"], treeforge.load), measure(paths["scikit-learn"], unpickle)
        pairs, ydf = list(zip(ours, theirs, strict=True)), paths.get("YDF") and megabytes(paths["YDF"])
        cells = [f"{figure(our)} / {figure(their)}" for our, their in pairs]
        print_row(name, work.n_trees, *cells, figure(ydf) if ydf else "")
        leads.append([their / our for our, their in pairs])
        ydf_leads += [ydf / ours[0]] if ydf else []
    print_row("treeforge's lead: mean (worst)", "", *map(summarize, [*zip(*leads, strict=True), ydf_leads]))


def main():
    parser = reporting.make_parser(__doc__)
    parser.add_argument("folder", nargs="?", type=reporting.folder, help="of Parquet files")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="workloads: generated ones, or files without suffix")
    parser.add_argument("--trees", type=int, help="in every forest (default: as in the race)")
    parser.add_argument("--peers", nargs="*", choices=["YDF"], default={"YDF"} & set(installed()), help="default: all")
    parser.add_argument("--models", type=Path, help="a folder that keeps the models, so that a second run fits none")
    options = parser.parse_args()

    files = {path.stem: path for path in sorted(options.folder.glob("*.parquet"))} if options.folder else {}
    names = reporting.choose(options.only or list(files or workloads.GENERATED), workloads.GENERATED | files)
    works = {
        name: workloads.from_file(files[name], 100) if name in files else workloads.GENERATED[name] for name in names
    }
    if options.trees:
        works = {name: with_trees(work, options.trees) for name, work in works.items()}
    reporting.print_setting(["treeforge", "scikit-learn", *options.peers], options.jobs)
    with TemporaryDirectory() as scratch:
        models = options.models or Path(scratch)
        models.mkdir(exist_ok=True)
        compare(works, models, options)


if __name__ == "__main__":
    main()
