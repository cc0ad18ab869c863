import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from treeforge._storage.planes import pack, unpack

LENGTHS = st.integers(0, 70)
COLUMNS = (
    arrays(st.sampled_from([np.uint8, np.int32, np.float64]), LENGTHS)
    | arrays(np.int32, LENGTHS, elements=st.sampled_from([0, 1, 2, 256]))
    | arrays(np.float64, LENGTHS, elements=st.sampled_from([0.0, -0.0, 1.0, 2.0**31, -(2.0**31)]))
    | arrays(np.int64, LENGTHS).map(lambda words: words.view(np.float64))
)


@given(COLUMNS)
def test_every_bit_comes_back(numbers):
    restored = unpack(pack(numbers), len(numbers), numbers.dtype.type, "it")
    assert (restored.dtype, restored.tobytes()) == (numbers.dtype, numbers.tobytes())


@pytest.mark.parametrize(
    ("numbers", "planes"),
    [
        (np.array([7.0, 8.0, 9.0]), [b"\x07\x08\x09", b"", b"", b""]),
        (np.array([0.5, 0.5]), [b""] * 6 + [b"\xe0\xe0", b"\x3f\x3f"]),
        (np.array([1, 0, 1], np.uint8), [b"\xa0"]),
        (np.array([0, 5, 0, 0], np.uint8), [b"\x40\x05"]),
        (np.zeros(9, np.int32), [b"\x00\x00", b"", b"", b""]),
    ],
)
def test_planes_have_the_documented_forms(numbers, planes):
    assert pack(numbers) == planes
