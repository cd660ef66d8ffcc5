import numpy as np
import pytest

from pytest_ragcheck.measures import statistics
from pytest_ragcheck.measures.statistics import difference, format_p, holm, interval, power, stated, t_95, too_small

import simulated


def scipy_p(differences):
    from scipy import stats

    rng = np.random.default_rng(1)
    return stats.permutation_test(
        (differences,), np.sum, permutation_type="samples", n_resamples=20_000, rng=rng
    ).pvalue


@pytest.mark.extras
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("size", "tolerance"), [(10, 1e-9), (80, 0.02)])
def test_the_permutation_test_agrees_with_scipy(seed, size, tolerance):
    differences = np.random.default_rng(seed).choice([-1, -0.5, 0, 0.5, 1], size, p=[0.1, 0.15, 0.35, 0.25, 0.15])
    assert difference(list(differences)).p == pytest.approx(scipy_p(differences), abs=tolerance)


@pytest.mark.extras
def test_groups_are_flipped_whole():
    differences = np.random.default_rng(0).normal(0.3, 1, (8, 5))
    found = difference(list(differences.ravel()), np.repeat(np.arange(8), 5).tolist()).p
    assert found == pytest.approx(scipy_p(differences.sum(axis=1)))


@pytest.mark.extras
@pytest.mark.parametrize("size", [200, 5000])
def test_the_interval_agrees_with_scipy(size):
    from scipy import stats

    values = np.random.default_rng(0).random(size)
    theirs = stats.bootstrap((values,), np.mean, method="percentile", n_resamples=4000, rng=np.random.default_rng(1))
    assert interval(list(values)) == pytest.approx(tuple(theirs.confidence_interval), abs=0.3 * theirs.standard_error)


def test_a_large_cohorts_test_agrees_with_resampling(monkeypatch):
    differences = list(np.random.default_rng(0).normal(0.05, 1, 600))
    resampled = difference(differences).p
    monkeypatch.setattr(statistics, "_LARGE", 100)
    assert difference(differences).p == pytest.approx(resampled, abs=0.015)


@pytest.mark.slow
def test_correlated_groups_give_about_five_percent_false_positives():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(25), 4).tolist()
    trials = [list((rng.normal(size=(25, 1)) + rng.normal(scale=0.5, size=(25, 4))).ravel()) for _ in range(1000)]
    assert 0.035 <= np.mean([difference(each, groups).p < 0.05 for each in trials]) <= 0.065
    assert np.mean([difference(each).p < 0.05 for each in trials[:200]]) > 0.2


def test_five_losses_in_ten_cases():
    assert difference([-1] * 5 + [0] * 5).p == 0.0625


def test_results_do_not_depend_on_the_order_of_the_cases():
    values = list(np.random.default_rng(0).normal(size=50))
    assert difference(values).interval == difference(values[::-1]).interval
    assert difference(values).p == difference(values[::-1]).p


def test_one_group_has_no_interval():
    assert interval([0, 1, 1], ["g"] * 3) is None


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.5]) == pytest.approx([0.04, 0.09, 0.09, 0.5])


@pytest.mark.extras
@pytest.mark.parametrize(("found", "n"), [(0, 10), (5, 10), (10, 10), (17, 22), (285, 300)])
def test_for_hits_and_misses_the_interval_is_wilsons_made_a_little_wider(found, n):
    from scipy import stats

    low, high = interval([1] * found + [0] * (n - found))
    wilson = stats.binomtest(found, n).proportion_ci(method="wilson")
    assert low <= wilson.low + 1e-12
    assert high >= wilson.high - 1e-12
    assert high - low < 1.16 * (wilson.high - wilson.low)


def test_ten_of_ten_is_not_certain():
    assert interval([1.0] * 10) == pytest.approx((0.679, 1), abs=0.001)


def test_copies_of_a_case_in_its_group_add_no_certainty():
    alone = interval([1] * 15 + [0] * 5)
    copied = interval([1] * 150 + [0] * 50, np.repeat(np.arange(20), 10).tolist())
    assert copied[0] <= alone[0] < alone[1] <= copied[1]


@pytest.mark.extras
def test_values_past_0_and_1():
    from scipy import stats

    with pytest.raises(ValueError, match="between 0 and 1"):
        interval([120, 300])
    tokens = np.random.default_rng(0).normal(50, 100, 400)
    assert difference(tokens).interval == pytest.approx(stats.ttest_1samp(tokens, 0).confidence_interval(), abs=1)


@pytest.mark.extras
@pytest.mark.parametrize("freedom", [2, 2.5, 5, 30, 100_000])
def test_students_t_agrees_with_scipy(freedom):
    from scipy import stats

    assert t_95(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=0.01)


@pytest.mark.extras
@pytest.mark.parametrize("sizes", [range(10, 41), pytest.param(range(41, 301), marks=pytest.mark.slow)], ids=str)
def test_exact_coverage_for_hits_and_misses(sizes):
    for n in sizes:
        coverage = simulated.exact_coverage(n, np.linspace(0.5, 0.95, 451))
        assert coverage.min() >= 0.92, n
        assert coverage.mean() < 0.965, n


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "correlation", "most_gold"),
    [("single", 0, 4), ("fives", 0.3, 1), ("fives", "rare", 8), ("unequal", 0.7, 4)],
)
def test_coverage_for_fractions_and_groups(kind, correlation, most_gold):
    rng = np.random.default_rng(0)
    for n in (10, 30, 100, 300):
        groups = simulated.layout(kind, n)
        for mean in (0.5, 0.8, 0.95):
            rows = simulated.recalls(rng, 1000, groups, mean, correlation, most_gold)
            bounds = simulated.mean_intervals(rows, groups)
            assert simulated.share_holding(bounds, mean) >= 0.92, (n, mean)
            if n == 300:
                assert np.diff(bounds).mean() < 1.35 * 3.92 * rows.mean(axis=1).std(), mean


def test_a_difference_is_not_certain_when_nothing_or_everything_changed():
    assert difference([0] * 10).interval == pytest.approx((-0.231, 0.231), abs=0.001)
    assert difference([-1] * 10).interval == pytest.approx((-1, -0.521), abs=0.001)
    low, high = difference([0.5] * 10).interval
    assert 0 < low < 0.5 < high


@pytest.mark.extras
def test_the_interval_of_a_difference_is_bonett_and_prices():
    from scipy import stats

    rose, fell = (30 + 1) / 102, (10 + 1) / 102
    error = ((rose + fell - (rose - fell) ** 2) / 102) ** 0.5
    assert difference([1] * 30 + [-1] * 10 + [0] * 60).interval == pytest.approx(
        stats.norm.interval(0.95, rose - fell, error)
    )


@pytest.mark.extras
@pytest.mark.parametrize("n", [10, 16, pytest.param(30, marks=pytest.mark.slow)])
def test_exact_coverage_of_a_difference(n):
    chances = [(fall / 100, rise / 100) for fall in range(0, 70, 2) for rise in range(0, 30, 5)]
    assert simulated.exact_difference_coverage(n, chances).min() >= 0.92


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["single", "unequal", "one large"])
def test_coverage_of_a_difference_for_fractions_and_groups(kind):
    rng = np.random.default_rng(0)
    for n, fall, rise in [(12, 0.2, 0.1), (40, 0.05, 0), (100, 0.1, 0)]:
        groups = simulated.layout(kind, n)
        rows, truth = simulated.changes(rng, 1000, groups, fall, rise, most_gold=3)
        assert simulated.share_holding(simulated.difference_intervals(rows, groups), truth) >= 0.92, n


def test_small_changes_leave_room_for_a_rare_whole_loss():
    rows = np.random.default_rng(0).choice([-1, -0.1, 0, 0.1], (400, 30), p=[0.04, 0.15, 0.66, 0.15])
    assert simulated.share_holding(simulated.difference_intervals(rows, np.arange(30)), -0.04) >= 0.92


def test_the_interval_excludes_0_exactly_when_p_is_small():
    rng = np.random.default_rng(0)
    seen = set()
    for kind in ("single", "unequal", "one large"):
        groups = simulated.layout(kind, 24)
        for row in simulated.changes(rng, 150, groups, 0.35, 0.05, most_gold=2)[0]:
            found = difference(row * rng.choice([-1, 1]), groups.tolist())
            low, high = found.interval
            assert low <= found.mean <= high
            assert (low > 0 or high < 0) == (found.p < 0.05)
            seen.add(found.p < 0.05)
    assert seen == {True, False}


def test_six_losses_and_a_gain_in_22_cases():
    assert stated(difference([-1] * 6 + [1] + [0] * 15)) == "-0.227 (95% interval -0.439 to +0.022, p = 0.12)"


def test_a_significant_p_never_reads_as_the_threshold():
    assert [format_p(p) for p in (0.0499, 0.05, 0.0391, 1)] == ["0.0499", "0.05", "0.039", "1"]


@pytest.mark.extras
@pytest.mark.parametrize("changed", [0, 1])
def test_twenty_cases_are_too_small_however_few_changed(changed):
    from scipy import stats

    found = difference([-1] * changed + [0] * (20 - changed))
    # Six must fall for p to go under 0.05.
    assert power(found.changes, 0.15) == pytest.approx(stats.binom.sf(5, 20, 0.15), abs=0.02)
    assert "too small to show a change of 0.15: with 20 independent groups" in too_small(found, 0.15)
    assert too_small(found, 0.5) is None
    assert too_small(found, 0) is None


def test_a_large_cohort_is_too_small_only_for_a_tiny_change():
    found = difference([1, -1] * 5000 + [0] * 90_000)
    assert too_small(found, 0.002)
    assert too_small(found, 0.004) is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "n", "noise", "most_gold", "effects"),
    [
        ("single", 20, 0, 1, (0.15, 0.33, 0.45)),
        ("single", 200, 0, 1, (0.02, 0.033, 0.05)),
        ("fives", 200, 0, 1, (0.1, 0.16, 0.25)),
        ("single", 60, 0.1, 1, (0.15, 0.32)),
        ("single", 90, 0.1, 3, (0.07, 0.16)),
    ],
)
def test_too_small_is_said_when_the_simulated_power_is_under_80_percent(kind, n, noise, most_gold, effects):
    rng = np.random.default_rng(0)
    groups = simulated.layout(kind, n)
    # A run with no true change, in which the share `noise` of the cases fell and as many rose.
    steps = np.resize(1 / np.arange(1, most_gold + 1), round(noise * n))
    found = difference(np.concatenate([steps, -steps, np.zeros(n - 2 * len(steps))]), groups.tolist())
    said = []
    for effect in effects:
        fall = noise + effect / np.mean(1 / np.arange(1, most_gold + 1))
        rows, truth = simulated.changes(rng, 400, groups, fall, noise, most_gold)
        measured = simulated.measured_power(rows, groups)
        assert truth == pytest.approx(-effect)
        assert power(found.changes, effect) == pytest.approx(measured, abs=0.07), effect
        said.append(too_small(found, effect) is not None)
        assert said[-1] == (measured < 0.8), effect
    assert set(said) == {True, False}
