"""The version, and what a bug report should say about the installation."""

import platform

from treeforge._kernels.simd import dispatch

__version__ = "0.1.0"

_NEIGHBOURS = ("numpy", "joblib", "narwhals", "tqdm", "scikit-learn", "scipy", "pandas", "polars", "pyarrow")


def show_versions() -> None:
    """Print the versions of treeforge, Python and related packages, and the instruction set in use."""
    from importlib.metadata import PackageNotFoundError, version  # slow to import

    facts = {
        "treeforge": __version__,
        "simd": f"{dispatch.IN_USE} (TREEFORGE_SIMD may be {', '.join(dispatch.AVAILABLE)})",
        "python": platform.python_version(),
        "platform": platform.platform(),
    }
    for package in _NEIGHBOURS:
        try:
            facts[package] = version(package)
        except PackageNotFoundError:
            facts[package] = "not installed"
    for name, fact in facts.items():
        print(f"{name:>12}: {fact}")
