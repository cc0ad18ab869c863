"""Race treeforge against the forests that are installed: same rows, same settings, same threads, one run.

    python -m benchmarks.race                              generated data
    python -m benchmarks.race FOLDER --chart race.png      each Parquet file, predicting its column `target`

sklearnex (scikit-learn-intelex) and YDF join scikit-learn when installed. Prints Markdown.
"""

from statistics import geometric_mean, median

import numpy as np

from . import measuring, reporting, workloads
from .libraries import build, installed, native_form
from .reporting import figure, print_header, print_row, times

COSTS = {"fit": "fit, s", "predict": "predict, ms", "one row": "one row, µs", "size": "pickle, MB"}


def measure(model, work, train, test, repeats):
    result = {"fit": measuring.fit_seconds(model, train, repeats, 2.0)}
    X = native_form(model, test.X)
    result["predict"] = 1e3 * measuring.fastest(lambda: model.predict(X), 3, 0.5)
    result["score"] = measuring.score(work, model.predict(X), test.y)
    result["size"] = measuring.pickled_megabytes(model)
    if hasattr(model, "n_jobs"):
        model.n_jobs = 1  # every library's fastest for one row
    rows = [native_form(model, row[None]) for row in test.X[:200]]
    result["one row"] = 1e6 * median(measuring.timed(model.predict, row) for row in rows)
    return result


def race(chosen, libraries, options):
    """Print each measurement as it is made, and return them by workload and library."""
    print_header("workload", "library", *COSTS.values(), "score")
    results = {name: {} for name in chosen}
    for name, work in chosen.items():
        train, test = work.load(options.scale).split()
        label = f"{name} ({len(train.y):,} \N{MULTIPLICATION SIGN} {train.X.shape[1]:,}; {work.n_trees} trees)"
        for library in libraries:
            if (model := build(library, work, options.jobs)) is not None:
                result = results[name][library] = measure(model, work, train, test, options.repeats)
                print_row(label, library, *(figure(result[cost]) for cost in COSTS), f"{result['score']:.4f}")
                label = ""
    return results


def leads(results, cost, rivals):
    """For each workload that one of the rivals ran, the best one's cost over treeforge's."""
    return {
        name: min(theirs) / by_library["treeforge"][cost]
        for name, by_library in results.items()
        if (theirs := [by_library[rival][cost] for rival in rivals if rival in by_library])
    }


def print_leads(results, peers):
    print_header("treeforge's lead: mean (worst)", *COSTS)
    groups = {peer: [peer] for peer in peers} | ({"the best of them": peers} if len(peers) > 1 else {})
    for label, rivals in groups.items():
        ratios = [leads(results, cost, rivals).values() for cost in COSTS]
        if all(ratios):
            print_row(label, *(f"{times(geometric_mean(each))} ({times(min(each))})" for each in ratios))


def draw(results, libraries, path):
    libraries = [library for library in libraries if library != "scikit-learn"]
    chart, panels = reporting.make_chart(2, 1.2 + len(results) * (0.12 + 0.15 * len(libraries)), sharey=True)
    for panel, cost in zip(panels, ["fit", "predict"], strict=True):
        for index, library in enumerate(libraries):
            speeds = [r["scikit-learn"][cost] / r[library][cost] if library in r else np.nan for r in results.values()]
            height = 0.8 / len(libraries)
            positions = np.arange(len(results)) - 0.4 + (index + 0.5) * height
            bars = panel.barh(positions, speeds, height, color=reporting.COLOURS[library], label=library)
            panel.bar_label(bars, fmt=times, padding=2, fontsize=8)
        panel.axvline(1, color=reporting.COLOURS["scikit-learn"], linewidth=1, label="scikit-learn", zorder=0)
        panel.set(title=cost.capitalize(), xlabel="times as fast as scikit-learn", xmargin=0.1)
        panel.set_ylim(len(results) - 0.5, -0.5)
    panels[0].set_yticks(range(len(results)), list(results), parse_math=False)
    chart.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    chart.savefig(path)


def main():
    parser = reporting.make_parser(__doc__)
    parser.add_argument("folder", nargs="?", type=reporting.folder, help="of Parquet files")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="workloads: generated ones, or files without suffix")
    parser.add_argument("--peers", nargs="*", choices=installed()[2:], default=installed()[2:], help="default: all")
    parser.add_argument("--trees", type=int, default=100, help="for the files (default: 100)")
    parser.add_argument("--repeats", type=int, default=1, help="fits for each library, at least")
    parser.add_argument("--chart", metavar="PATH", help="draw the chart into this file")
    options = parser.parse_args()

    files = {path.stem: path for path in sorted(options.folder.glob("*.parquet"))} if options.folder else {}
    names = reporting.choose(options.only or list(files or workloads.GENERATED), workloads.GENERATED | files)
    chosen = {
        name: workloads.from_file(files[name], options.trees) if name in files else workloads.GENERATED[name]
        for name in names
    }
    libraries = ["treeforge", "scikit-learn", *options.peers]
    reporting.print_setting(libraries, options.jobs)
    results = race(chosen, libraries, options)
    print_leads(results, libraries[1:])
    if options.chart:
        draw(results, libraries, options.chart)


if __name__ == "__main__":
    main()
