"""The plots of the HTML report, as they are drawn."""

import re

import pytest

from pytest_ragcheck import evaluate

from project import case
from report_page import at_rank, regression

pytestmark = pytest.mark.extras

CASES = [case(f"q{n}") for n in range(100)]


def sweep(page, values, **settings):
    """Show a sweep in which R@5 is 0.80 for the first value, and 0.01 more for each later one."""

    def search(query, k, weight=values[1]):
        place = values.index(weight) if weight in values else len(values)
        return at_rank(1 if int(query[1:]) < 80 + place else None)

    page.show(evaluate(CASES, search, sweeps={"weight": values}, **settings))


def positions(page):
    """Where each point of the variants' plot is, from 0 for the first to 1 for the last."""
    xs = [each.rect["x"] + each.rect["width"] / 2 for each in page.all("#variants .point circle")]
    return pytest.approx([(x - xs[0]) / (xs[-1] - xs[0]) for x in xs], abs=0.01)


def test_recall_has_a_plot_with_intervals_for_each_origin_and_one_with_the_rival(page, tmp_path):
    report = regression(tmp_path)
    page.show(report)
    assert page.texts("#recall figcaption") == ["expert, 5 cases", "logs, 1 case"]
    low, high = report.cohorts["expert"].intervals["R@3"]
    assert f"recall at 3: 0.600 ({low:.3f} to {high:.3f})" in page.texts("#recall .point title")
    assert page.all("#recall .plot:first-child polygon")
    assert page.texts("#variants .plot:first-child .legend li") == ["full system", "other"]
    assert {"full system at 1: 0.400", "other at 1: 0.200"} <= set(page.texts("#variants .point title"))
    lines = page.all("#variants .plot:first-child > svg polyline")
    assert len({line.value_of_css_property("stroke-dasharray") for line in lines}) == 2


def test_the_baseline_and_this_run_are_plotted_over_the_same_cases_and_gold(page, tmp_path):
    baseline = tmp_path / "baseline.jsonl"
    evaluate([case("q1"), case("q2")], lambda query, k: at_rank(2), baseline=baseline, update_baseline=True)
    cases = [case("q1", ["a", "added"]), case("q2"), case("new", "unseen")]
    page.show(evaluate(cases, lambda query, k: at_rank(3 if query == "q2" else 1), baseline=baseline))
    assert page.texts("#baseline figcaption") == ["unspecified: recall by rank, 2 cases"]
    assert [text for text in page.texts("#baseline .point title") if re.search(" at [123]:", text)] == [
        *("baseline at 1: 0.000", "baseline at 2: 1.000", "baseline at 3: 1.000"),
        *("this run at 1: 0.500", "this run at 2: 0.500", "this run at 3: 1.000"),
    ]


def test_a_sweep_is_in_order_at_true_positions_with_the_present_setting_marked(page):
    sweep(page, [10, 0, 2], options={"weight": 5})
    assert page.texts("#variants .x-tick") == ["0", "2", "5", "10"]
    assert positions(page) == [0, 0.2, 0.5, 1]
    assert page.texts("#variants .y-tick") == ["0.80", "0.81", "0.82", "0.83"]
    assert page.texts("#variants .vertical") == ["present: 5"]
    assert page.texts("#variants .point:has(.ring)") == ["R@5 at 5: 0.830; the present setting"]
    ring = page.one(".ring").rect
    assert page.one(".vertical line").rect["x"] == pytest.approx(ring["x"] + ring["width"] / 2, abs=1)


@pytest.mark.parametrize(
    ("values", "title", "expected"),
    [
        ([0.01, 0.1, 10, 100], "weight (log scale)", [0, 0.25, 0.75, 1]),
        ([0, 1, 10, 1000], "weight (0, then log scale)", [0, 0.25, 0.5, 1]),
        ([-1000, 1, 1000], "weight", [0, 0.5, 1]),
    ],
)
def test_values_that_span_orders_of_magnitude_have_a_log_axis(page, values, title, expected):
    sweep(page, values, options={"weight": values[1]})
    assert (page.texts("#variants .x-title"), positions(page)) == ([title], expected)


def test_other_values_are_categories_that_no_line_joins(page):
    sweep(page, ["rrf", 100, True], options={"weight": "max"})
    assert (page.texts("#variants .x-tick"), positions(page)) == (["rrf", "100", "true", "max"], [0, 1 / 3, 2 / 3, 1])
    assert (page.texts("#variants .vertical"), page.all("#variants polyline")) == (["present: max"], [])


def test_a_default_that_is_not_known_is_a_level_line(page):
    sweep(page, [1, 2, 3])
    assert (page.texts("#variants .level"), page.all(".vertical, .ring")) == (["full system: 0.810"], [])
    assert page.one(".plot .note").text.endswith("the same as weight=2.")


def test_a_sweep_of_k_marks_the_k_of_the_run(page):
    page.show(evaluate(CASES, lambda query, k: at_rank(int(query[1:]) % 20 + 1, k), sweeps={"k": [20, 5]}))
    expected = ["R@k at 5: 0.250", "R@k at 10: 0.500; the present setting", "R@k at 20: 1.000"]
    assert page.texts("#variants .point title") == expected
