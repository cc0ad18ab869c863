"""Property-based tests draw the same examples on every run. `--hypothesis-profile=thorough` draws many new ones."""

import signal
import sysconfig

import pytest
from hypothesis import HealthCheck, settings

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


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """Polars has no build for free-threaded Python, so the modules that import it are skipped there."""
    report = yield
    if sysconfig.get_config_var("Py_GIL_DISABLED") and "No module named 'polars'" in report.longreprtext:
        report.outcome, report.longrepr = "skipped", (str(collector.path), 1, "needs Polars")
    return report
