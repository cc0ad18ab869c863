"""What the scripts share: their options, Markdown tables and the look of the charts."""

import argparse
import os
import platform
import re
import sys
from importlib import import_module, metadata
from pathlib import Path

from .libraries import PACKAGES

COLOURS = {"treeforge": "#1b7f5c", "scikit-learn": "#e08a1e", "sklearnex": "#3d6fb4", "YDF": "#8d8d8d"}


def make_parser(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="threads for every library (default: all)")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the number of rows, for a quick look")
    return parser


def folder(text):
    if not any(Path(text).glob("*.parquet")):
        raise argparse.ArgumentTypeError(f"{text} is not a folder with Parquet files")
    return Path(text)


def choose(names, known):
    if unknown := [name for name in names if name not in known]:
        sys.exit(f"Unknown: {', '.join(unknown)}. Choose from: {', '.join(known)}.")
    return names


def print_setting(libraries, n_jobs):
    from treeforge._kernels.simd.dispatch import IN_USE

    cpu_info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpu_info.read_text()) if cpu_info.exists() else None
    versions = ", ".join(f"{library} {version(library)}" for library in libraries)
    print(f"{named[1] if named else platform.machine()}, {n_jobs} threads, SIMD {IN_USE}; ", end="")
    print(f"Python {platform.python_version()}, {versions}.")


def version(library):
    if library == "sklearnex":  # its module's own number is not its release's
        return metadata.version("scikit-learn-intelex")
    return import_module(PACKAGES[library]).__version__


def print_header(*names):
    print()
    print_row(*names)
    print_row("---", *["--:"] * (len(names) - 1))


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def figure(value):
    """Three significant digits, with no exponent."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}".rstrip(".")


def times(ratio):
    return f"{ratio:.{0 if ratio >= 100 else 1}f}\N{MULTIPLICATION SIGN}"


def make_chart(n_panels, height, **options):
    from matplotlib.figure import Figure

    chart = Figure(figsize=(10, height), dpi=120, layout="constrained")
    panels = chart.subplots(1, n_panels, **options)
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
    return chart, panels
