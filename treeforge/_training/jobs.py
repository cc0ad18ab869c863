"""What `n_jobs` means for work that stays in this process."""


def count_threads(n_jobs: int | None) -> int:
    """None is one thread, or what `joblib.parallel_config` says. -1 is all cores, -2 all but one, and so on."""
    import joblib  # on first use, here and elsewhere: it takes as long as numpy

    if n_jobs is None:
        n_jobs = joblib.parallel.get_active_backend()[1] or 1
    return n_jobs if n_jobs > 0 else max(1, joblib.cpu_count() + 1 + n_jobs)
