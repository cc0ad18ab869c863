import pytest
from cluster_cases import local_client


@pytest.fixture(scope="module")
def client():
    """Two worker processes."""
    with local_client(n_workers=2, memory_limit="2GB") as client:
        yield client
