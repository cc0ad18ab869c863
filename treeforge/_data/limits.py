"""The sizes that the kernels can index."""

MAX_ROWS = 2**30
MAX_FEATURES = 2**30
MAX_CLASSES = 2**20


def check_shape(shape: tuple[int, ...]) -> None:
    """Refuse an X that is not a table, is empty or is too large. Call this before anything is copied."""
    if len(shape) != 2:
        hint = " Reshape your data: X.reshape(-1, 1) is one feature, X.reshape(1, -1) one row." * (len(shape) == 1)
        raise ValueError(f"X must have two dimensions, rows and features, but its shape is {shape}.{hint}")
    for size, limit, unit in zip(shape, (MAX_ROWS, MAX_FEATURES), ("sample(s)", "feature(s)"), strict=True):
        if size == 0:
            raise ValueError(f"X has 0 {unit} (shape={shape}) while a minimum of 1 is required.")
        if size > limit:
            raise ValueError(f"X has {size:,} {unit}, and the limit is {limit:,}.")
