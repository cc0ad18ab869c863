"""Large buffers, which are mapped."""

import pytest

from treeforge._kernels.common.pages import HUGE_BYTES, MAPPED_BYTES, zeroed


@pytest.mark.parametrize("n_bytes", [0, 1, MAPPED_BYTES - 1, MAPPED_BYTES, HUGE_BYTES + 1])
@pytest.mark.parametrize("huge_pages", [False, True])
def test_memory_that_is_used_again_is_zero_again(n_bytes, huge_pages):
    for _ in range(3):
        array = zeroed(n_bytes, huge_pages)
        assert len(array) == n_bytes
        assert not array.any()
        array.fill(1)


def test_more_than_can_be_mapped_is_a_memory_error():
    with pytest.raises(MemoryError):
        zeroed(1 << 62)
