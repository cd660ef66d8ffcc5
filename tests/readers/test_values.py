import pytest

from pytest_ragcheck.core.errors import BadValueError
from pytest_ragcheck.readers.values import as_k


@pytest.mark.parametrize(("value", "k"), [(1, 1), ("10", 10), (5.0, 5), (100_000, 100_000)])
def test_k_up_to_the_limit_is_taken(value, k):
    assert as_k(value, "--rag-k") == k


@pytest.mark.parametrize("value", [100_001, "1000000000", 10**30, "9" * 40, 1e300, 0, -1, 2.5, True, "ten", None])
def test_any_other_k_is_refused_with_its_place_and_the_limit(value):
    with pytest.raises(BadValueError, match=r"^--rag-k .*the limit is 100,000"):
        as_k(value, "--rag-k")
