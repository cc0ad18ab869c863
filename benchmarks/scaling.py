"""How the fit's time and memory grow with the rows, and what a second thread gives.

    python -m benchmarks.scaling rows --chart scaling.png
    python -m benchmarks.scaling threads

Every fit runs in a new process. Prints Markdown. Needs Linux, for its count of memory.
"""

from concurrent.futures import ProcessPoolExecutor

from . import measuring, reporting, workloads
from .datasets import clusters
from .reporting import figure, print_header, print_row, times

N_FEATURES = 28


def measure_rows(options):
    """Print a line for each size as it is measured, and return the footprints by library and size."""
    print_header(
        *("rows", "fit, s", "scikit-learn, s", "lead", "X, MB", "model, MB"),
        *("peak, MB", "scikit-learn, MB", "shared (limit), MB", "each thread (limit), MB"),
    )
    results = {"treeforge": {}, "scikit-learn": {}}
    for size in options.rows:
        n_rows = round(size * options.scale)
        work, x_megabytes = workloads.classifier(clusters, n_rows, options.trees), 4 * N_FEATURES * n_rows / 1e6
        ours = results["treeforge"][n_rows] = measuring.footprint("treeforge", work, options.jobs)
        their_seconds = lead = their_peak = shared = each_thread = ""
        if size <= options.rival_rows:
            theirs = results["scikit-learn"][n_rows] = measuring.footprint("scikit-learn", work, options.jobs)
            their_seconds, their_peak = figure(theirs.seconds), figure(theirs.peak)
            lead = times(theirs.seconds / ours.seconds)
        if (n_threads := min(options.jobs, options.trees)) > 1:
            alone = measuring.footprint("treeforge", workloads.classifier(clusters, n_rows, 1), 1)
            added = (ours.working - alone.working) / (n_threads - 1)
            shared = f"{figure(alone.working - added)} ({figure(2 * x_megabytes)})"
            each_thread = f"{figure(added)} ({figure(64 * n_rows / 1e6 + 64)})"
        print_row(
            *(f"{n_rows:,}", figure(ours.seconds), their_seconds, lead, figure(x_megabytes), figure(ours.model)),
            *(figure(ours.peak), their_peak, shared, each_thread),
        )
    return results


def draw(results, options):
    chart, (time_panel, memory_panel) = reporting.make_chart(2, 3.8)
    for library, by_rows in results.items():
        style = {"color": reporting.COLOURS[library], "marker": "o", "label": library}
        time_panel.loglog(list(by_rows), [used.seconds for used in by_rows.values()], **style)
        memory_panel.loglog(list(by_rows), [used.peak for used in by_rows.values()], **style)
    time_panel.set(title=f"Fit of {options.trees} full trees on {options.jobs} threads", ylabel="seconds")
    memory_panel.set(title="Peak memory of the process, X included", ylabel="MB")
    for panel in (time_panel, memory_panel):
        panel.set_xlabel(f"rows of {N_FEATURES} features")
        panel.xaxis.set_major_formatter("{x:,.0f}")
        panel.yaxis.set_major_formatter("{x:,g}")
        panel.grid(alpha=0.3)
    time_panel.legend(frameon=False)
    chart.savefig(options.chart)


def fit_in_step(work, scale, n_jobs, barrier):
    model, data = measuring.warmed_up("treeforge", work, n_jobs), work.load(scale)
    barrier.wait()
    return measuring.timed(model.fit, *data)


def seconds_per_forest(n_processes, n_jobs, options):
    """Each process fits the same forest at the same moment, sharing nothing but the machine."""
    work = workloads.classifier(clusters, 100_000, 100)
    with measuring.SPAWN.Manager() as manager, ProcessPoolExecutor(n_processes, measuring.SPAWN) as pool:
        barrier = manager.Barrier(n_processes)
        fits = [pool.submit(fit_in_step, work, options.scale, n_jobs, barrier) for _ in range(n_processes)]
        return 1 / sum(1 / fit.result() for fit in fits)


def compare_threads(options):
    ways = {"1 thread": (1, 1), f"{options.jobs} threads": (1, options.jobs)}
    ways[f"{options.jobs} processes"] = (options.jobs, 1)
    rounds = [{label: seconds_per_forest(*way, options) for label, way in ways.items()} for _ in range(options.repeats)]
    best = {label: min(seconds[label] for seconds in rounds) for label in ways}
    print_header("workers", "seconds a forest", "speed-up")
    for label, seconds in best.items():
        print_row(label, figure(seconds), f"{best['1 thread'] / seconds:.2f}")


def main():
    parser = reporting.make_parser(__doc__)
    parser.add_argument("against", choices=["rows", "threads"])
    parser.add_argument("--rows", nargs="+", type=int, default=[10**4, 10**5, 10**6, 10**7], help="the sizes")
    parser.add_argument("--rival-rows", type=int, default=10**6, help="the largest size that scikit-learn fits too")
    parser.add_argument("--trees", type=int, default=16, help="at each size (default: 16)")
    parser.add_argument("--repeats", type=int, default=3, help="rounds of the comparison of threads (default: 3)")
    parser.add_argument("--chart", metavar="PATH", help="draw the chart against rows into this file")
    options = parser.parse_args()

    reporting.print_setting(["treeforge", "scikit-learn"], options.jobs)
    if options.against == "threads":
        compare_threads(options)
    else:
        results = measure_rows(options)
        if options.chart:
            draw(results, options)


if __name__ == "__main__":
    main()
