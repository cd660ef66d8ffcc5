import pytest

from pytest_ragcheck.core.verdicts import NotChecked
from pytest_ragcheck.features.health.comparisons import clear_loss, require_enough

from direct import results_of


def runs(cases, per_group, lost):
    """Results that find all gold, and results that miss it in the first `lost` cases."""
    records = [{"id": str(n), "query": f"q{n}", "gold": "a", "group": f"g{n // per_group}"} for n in range(cases)]
    better = results_of(records, {str(n): ["a"] for n in range(cases)})
    worse = results_of(records, {str(n): ["x" if n < lost else "a"] for n in range(cases)})
    return better, worse


def test_losses_within_two_groups_are_two_losses():
    assert clear_loss(*runs(80, per_group=1, lost=20), k=10).worse == 0.75
    assert clear_loss(*runs(80, per_group=10, lost=20), k=10) is None


def test_losses_in_many_groups_are_clear():
    assert clear_loss(*runs(80, per_group=10, lost=70), k=10).worse == 0.125


def test_enough_is_counted_in_groups():
    require_enough(runs(12, per_group=2, lost=0)[0])
    with pytest.raises(NotChecked, match=r"6 groups or more .* these 50 are in 5 groups"):
        require_enough(runs(50, per_group=10, lost=0)[0])
    with pytest.raises(NotChecked, match="needs 6 answerable cases"):
        require_enough(runs(5, per_group=1, lost=0)[0])
