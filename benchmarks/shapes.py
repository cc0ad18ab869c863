"""Race the fit on unusual shapes of data and on each option that has a path of its own.

    python -m benchmarks.shapes                     all of them, on generated data
    python -m benchmarks.shapes --only missing_values wide
    python -m benchmarks.shapes FOLDER              with prostate_gene.parquet and basehock_text.parquet from there

Prints Markdown. `million_words` measures memory, not time.
"""

from . import measuring, reporting, workloads
from .libraries import build, installed
from .reporting import figure, print_header, print_row, times

USUAL_TARGETS = {"scikit-learn": 3}
TARGETS = {"absolute_error": {"scikit-learn": 1.5}, "shallow_many_rows": {"scikit-learn": 3, "sklearnex": 1}}
SPARSE_TARGET_MB = 1000


def race(name, work, rivals, options):
    data = work.load(options.scale)
    ours = measuring.fit_seconds(build("treeforge", work, options.jobs), data, 2, 0.5)
    for rival, target in TARGETS.get(name, USUAL_TARGETS).items():
        if rival in rivals:
            theirs = measuring.fit_seconds(build(rival, work, options.jobs), data, 1, 1.0)
            size = "{:,} \N{MULTIPLICATION SIGN} {:,}".format(*data.X.shape)
            verdict = times(target) + (" **short**" if theirs < target * ours else "")
            print_row(name, size, work.n_trees, figure(ours), rival, figure(theirs), times(theirs / ours), verdict)


def print_sparse_memory(options):
    used = measuring.footprint("treeforge", workloads.MILLION_WORDS, options.jobs, options.scale)
    print_header("shape", "fit, s", "peak of the process, MB", "target, MB")
    verdict = figure(SPARSE_TARGET_MB) + (" **over**" if used.peak > SPARSE_TARGET_MB else "")
    print_row("million_words", figure(used.seconds), figure(used.peak), verdict)


def main():
    parser = reporting.make_parser(__doc__)
    known = [*workloads.SHAPES, "million_words"]
    parser.add_argument("folder", nargs="?", type=reporting.folder, help="of Parquet files")
    parser.add_argument("--only", nargs="+", metavar="NAME", default=known, help=", ".join(known))
    options = parser.parse_args()

    names, shapes = reporting.choose(options.only, known), workloads.shapes(options.folder)
    libraries = [library for library in installed() if library != "YDF"]
    reporting.print_setting(libraries, options.jobs)
    if raced := [name for name in names if name in shapes]:
        print_header("shape", "size", "trees", "treeforge, s", "rival", "rival, s", "lead", "target")
        for name in raced:
            race(name, shapes[name], libraries, options)
    if "million_words" in names:
        print_sparse_memory(options)


if __name__ == "__main__":
    main()
