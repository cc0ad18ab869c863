"""Property-based tests draw the same examples on every run. `--hypothesis-profile=thorough` draws many new ones."""

import os
import signal
import sys
import sysconfig

import pytest
from hypothesis import HealthCheck, settings

from treeforge._kernels.common import pages

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("thorough", settings.get_profile("seeded"), derandomize=False, max_examples=2000)
settings.load_profile("seeded")

signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts out ignoring Ctrl-C


@pytest.fixture(autouse=True, scope="session")
def unmapped_under_sanitizer():
    """The address sanitizer guards only what `malloc` gives."""
    if "ASAN_OPTIONS" in os.environ:
        pages.MAPPED_BYTES = sys.maxsize


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """Polars has no build for free-threaded Python, so the modules that import it are skipped there."""
    report = yield
    if sysconfig.get_config_var("Py_GIL_DISABLED") and "No module named 'polars'" in report.longreprtext:
        report.outcome, report.longrepr = "skipped", (str(collector.path), 1, "needs Polars")
    return report
