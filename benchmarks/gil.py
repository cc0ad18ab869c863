"""The share of a forest's fit and first prediction that holds the GIL, which no number of threads can divide.

    python -m benchmarks.gil
    python -m benchmarks.gil ../data/magic.parquet ../data/adult.parquet

A timer interrupts a fit on one thread, and its handler asks whether that thread has the GIL. Python's own handlers
always have it, so this one is in C. Prints Markdown. Needs `cc`, and Linux.
"""

import argparse
import ctypes
import signal
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path

from . import libraries, reporting, workloads
from .reporting import figure, print_header, print_row

SECONDS_BETWEEN_SAMPLES = 0.0002
SAMPLER = """
#include <Python.h>
#include <signal.h>

long samples[2];  /* without the GIL, and with it */
static void take_sample(int number) { samples[PyGILState_Check()]++; }
void listen_to_timer(void) { signal(SIGALRM, take_sample); }
"""


def start_sampler():
    """The two counts, which rise while the timer runs."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sampler.so")
        command = ["cc", "-shared", "-fPIC", "-I", sysconfig.get_path("include"), "-o", path, "-x", "c", "-"]
        subprocess.run(command, input=SAMPLER, text=True, check=True)
        sampler = ctypes.CDLL(path)
    sampler.listen_to_timer()
    return (ctypes.c_long * 2).in_dll(sampler, "samples")


def measure(work, seconds, samples):
    """The seconds of a fit, and the share of them that holds the GIL."""
    data, _ = work.load().split()
    libraries.build("treeforge", work, 1).fit(*data)
    samples[:], times = [0, 0], []
    while sum(times) < seconds:
        model, start = libraries.build("treeforge", work, 1), time.perf_counter()  # frees the last one, off the clock
        signal.setitimer(signal.ITIMER_REAL, SECONDS_BETWEEN_SAMPLES, SECONDS_BETWEEN_SAMPLES)
        model.fit(*data).predict(data.X[:1])
        signal.setitimer(signal.ITIMER_REAL, 0)
        times.append(time.perf_counter() - start)
    return sum(times) / len(times), samples[1] / sum(samples)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, help="Parquet, with a column `target` (default: generated data)")
    parser.add_argument("--trees", type=int, default=100, help="of a file's forest (default: 100)")
    parser.add_argument("--seconds", type=float, default=3, help="of sampling each forest (default: 3)")
    options = parser.parse_args()

    forests = {path.stem: workloads.from_file(path, options.trees) for path in options.files}
    forests = forests or {name: work for name, work in workloads.GENERATED.items() if work.n_trees > 1}
    samples = start_sampler()
    reporting.print_setting(["treeforge"], 1)
    print_header("data", "fit, s", "with the GIL, ms", "share")
    for name, work in forests.items():
        seconds, share = measure(work, options.seconds, samples)
        print_row(name, figure(seconds), figure(1000 * seconds * share), f"{share:.2%}")


if __name__ == "__main__":
    main()
