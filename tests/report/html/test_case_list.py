"""The HTML report's list of cases: filters, search, order, and the state in the address."""

import pytest
from selenium.webdriver import ActionChains, Keys

from pytest_ragcheck import evaluate

from project import case
from report_page import at_rank, regression

pytestmark = pytest.mark.extras

WORST_FIRST = ["strict", "gone", "lower", "never", "higher", "same"]


def test_every_status_and_cause_has_a_filter_with_its_count(page):
    def search(query, k):
        if query == "error":
            raise ValueError("no")
        return {"unanswerable": [], "missed": {"hits": ["x"], "stages": {"fused": ["a"], "<b>": ["x"]}}}.get(
            query, ["a"]
        )

    cases = [case("found"), case("missed"), case("stale", "gone"), case("error"), case("failed", "x", forbidden=["a"])]
    cases.append({"id": "unanswerable", "query": "unanswerable", "unanswerable": True})
    report = evaluate(cases, search, corpus=[{"id": "a", "text": "Gold."}, {"id": "x", "text": "Other."}])
    page.show(report)
    for each in cases:
        page.click(".chip", f"{each['id']} 1")
        assert page.queries == [each["id"]]
    page.click(".chip", "fails the run")
    assert set(page.queries) == {each.id for each in report.cases if each.fails} >= {"error", "failed"}
    page.click(".shown a", "Clear filters")
    page.choose("cause", "dropped at <b>")
    assert page.queries == ["missed"]
    page.click(".case .row")
    assert "fused 1, <b> -" in page.one(".why").text


def test_filters_combine_and_each_count_allows_for_the_others(page, tmp_path):
    page.show(regression(tmp_path))
    page.choose("tag", "billing")
    assert page.queries == ["gone", "lower"]
    assert page.texts("[name=origin] option") == ["Any origin", "expert (1)", "logs (1)"]
    assert {"all 2", "lost 1", "slipped 1", "won 0"} <= set(page.texts(".chip"))
    page.choose("origin", "logs")
    assert (page.queries, page.texts(".case .rank")) == (["lower"], ["baseline 1", "this run 4", "other 4"])


def test_all_the_cases_that_a_variant_lost_can_be_found(page):
    def search(query, k, worse=False):
        return at_rank(None if worse and int(query[1:]) < 134 else 1)

    cases = [case(f"q{n}") for n in range(300)]
    page.show(evaluate(cases, search, systems={"a:b": {"set": {"worse": True}}}, sweeps={"worse": [True]}))
    for name in ("a:b", "worse=true"):
        assert f"{name} lost (134)" in page.texts("[name=variant] option")
        page.choose("variant", f"lost:{name}")
        page.click(".more", "Show 100 more of 114")
        page.click(".more", "Show 14 more")
        assert (page.queries, page.one(".more").is_displayed()) == ([f"q{n}" for n in range(134)], False)
        page.click(".case .row")
        assert f"{name}not found" in page.texts(".ranks div")


def test_each_order(page, tmp_path):
    assert page.show(regression(tmp_path)).queries == WORST_FIRST
    firsts = {
        "fall": ["lower", "gone"],
        "rise": ["higher"],
        "rank": ["same", "higher", "strict", "lower"],
        "-rank": ["gone", "never", "lower"],
        "query": sorted(WORST_FIRST),
        "id": sorted(WORST_FIRST),
        "file": ["same", "gone", "lower"],
    }
    for order, first in firsts.items():
        page.choose("sort", order)
        assert page.queries[: len(first)] == first


def test_search_covers_the_text_the_title_and_the_quotes_of_the_gold(page):
    corpus = [{"id": "a", "title": "Café hours", "text": "We open at nine."}, {"id": "b", "text": "Returns are free."}]
    cases = [case("found"), case("missed", "b"), case("either", {"any": [{"quote": "no such words"}, "a"]})]
    page.show(evaluate(cases, lambda query, k: ["a"], corpus=corpus))
    wanted = {"FREE returns": ["missed"], "cafe": ["found", "either"], "such": ["either"], "nine free": []}
    for words, queries in wanted.items():
        page.one("[name=search]").send_keys(Keys.CONTROL, "a", Keys.NULL, words)
        assert page.queries == queries


def test_the_address_restores_a_view_on_reload_and_on_going_back(page, browser, tmp_path):
    def view():
        page.settled()
        values = [page.one(f"[name={name}]").get_attribute("value") for name in ("search", "tag", "sort")]
        return values, page.texts(".chip[aria-pressed=true]"), page.queries, page.texts("#open-case .query")

    page.show(regression(tmp_path))
    views = [view()]
    steps = [
        lambda: page.choose("tag", "billing"),
        lambda: page.choose("sort", "rank"),
        lambda: page.one("[name=search]").send_keys("gone"),
        lambda: page.click(".chip", "lost"),
        lambda: page.click(".case .row"),
    ]
    for step in steps:
        step()
        views.append(view())
    assert page.hash == "#tag=billing&sort=rank&search=gone&status=lost&case=gone"
    browser.refresh()
    assert view() == views[-1] == (["gone", "billing", "rank"], ["lost 1"], ["gone"], ["gone"])
    for earlier in reversed(views[:-1]):
        browser.back()
        assert view() == earlier
    browser.forward()
    assert view() == views[1]
    page.click("nav a", "Recall")
    assert (view(), page.is_in_view(page.one("#recall h2"))) == (views[1], True)


def test_a_link_opens_a_case_far_down_the_list(page):
    report = evaluate([case(f"q&{n}#") for n in range(300)], lambda query, k: ["a"])
    page.show(report, "#case=q%26250%23")
    assert page.texts("#open-case .query") == ["q&250#"]
    assert page.is_in_view(page.one("#open-case .row"))


def test_nonsense_in_the_address_is_ignored(page, tmp_path):
    page.show(regression(tmp_path))
    for hash in ("#%E0%A4%A", "#status=x&sort=constructor&case=none&variant=lost:&at=data&__proto__=1&tag=", "#=&="):
        assert (page.open(hash).queries, page.all("#open-case")) == (WORST_FIRST, [])
    assert page.open("#status=lost&origin=nobody").queries == ["gone"]


def test_a_keyboard_reaches_a_case_and_opens_it(page, browser, tmp_path):
    def press_on(text):
        for _ in range(60):
            ActionChains(browser).send_keys(Keys.TAB).perform()
            if browser.switch_to.active_element.text.startswith(text):
                break
        assert browser.switch_to.active_element.value_of_css_property("outline-style") == "solid"
        ActionChains(browser).send_keys(Keys.ENTER).perform()
        page.settled()

    page.show(regression(tmp_path))
    press_on("1 of 6 cases")
    press_on("gone")
    assert (page.hash, browser.switch_to.active_element.get_attribute("aria-expanded")) == (
        "#status=lost&case=gone",
        "true",
    )
    ActionChains(browser).send_keys(Keys.SPACE).perform()
    assert not page.all(".detail")
