import numpy as np
import pytest
from scipy import stats

from pytest_ragcheck.scoring import statistics
from pytest_ragcheck.scoring.statistics import difference, holm, interval, permutation_p


def scipy_p(differences):
    rng = np.random.default_rng(1)
    return stats.permutation_test(
        (differences,), np.sum, permutation_type="samples", n_resamples=20_000, rng=rng
    ).pvalue


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("size", "tolerance"), [(10, 1e-9), (80, 0.02)])
def test_the_permutation_test_agrees_with_scipy(seed, size, tolerance):
    differences = np.random.default_rng(seed).choice([-1, -0.5, 0, 0.5, 1], size, p=[0.1, 0.15, 0.35, 0.25, 0.15])
    assert permutation_p(list(differences)) == pytest.approx(scipy_p(differences), abs=tolerance)


def test_groups_are_flipped_whole():
    differences = np.random.default_rng(0).normal(0.3, 1, (8, 5))
    found = permutation_p(list(differences.ravel()), np.repeat(np.arange(8), 5).tolist())
    assert found == pytest.approx(scipy_p(differences.sum(axis=1)))


@pytest.mark.parametrize("size", [60, statistics.LARGE + 1])
def test_the_interval_agrees_with_scipy(size):
    values = np.random.default_rng(0).random(size)
    theirs = stats.bootstrap((values,), np.mean, method="percentile", n_resamples=4000, rng=np.random.default_rng(1))
    assert interval(list(values)) == pytest.approx(tuple(theirs.confidence_interval), abs=0.3 * theirs.standard_error)


def test_a_large_cohorts_test_agrees_with_resampling(monkeypatch):
    differences = list(np.random.default_rng(0).normal(0.05, 1, 600))
    resampled = permutation_p(differences)
    monkeypatch.setattr(statistics, "LARGE", 100)
    assert permutation_p(differences) == pytest.approx(resampled, abs=0.015)


def test_correlated_groups_give_about_five_percent_false_positives():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(25), 4).tolist()
    trials = [list((rng.normal(size=(25, 1)) + rng.normal(scale=0.5, size=(25, 4))).ravel()) for _ in range(1000)]
    assert 0.035 <= np.mean([permutation_p(each, groups) < 0.05 for each in trials]) <= 0.065
    assert np.mean([permutation_p(each) < 0.05 for each in trials[:200]]) > 0.2


def test_five_losses_in_ten_cases():
    assert permutation_p([-1] * 5 + [0] * 5) == 0.0625


def test_results_do_not_depend_on_the_order_of_the_cases():
    values = list(np.random.default_rng(0).normal(size=50))
    assert difference(values).interval == difference(values[::-1]).interval
    assert difference(values).p == difference(values[::-1]).p


def test_one_group_has_no_interval():
    assert interval([0, 1, 1], ["g"] * 3) is None


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.5]) == pytest.approx([0.04, 0.09, 0.09, 0.5])
