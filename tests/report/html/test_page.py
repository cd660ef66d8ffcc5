"""The HTML report as a whole: offline, safe with any text, narrow, light and dark, large, and from old reports."""

import re
from pathlib import Path

import pytest

from pytest_ragcheck import Report, evaluate

from project import case
from report_page import at_rank, regression

pytestmark = pytest.mark.extras

FROZEN = Path(__file__).parents[2] / "frozen"
HOSTILE = "</script><img src=x onerror=\"document.title='run'\">"
UNFOLD = "document.querySelectorAll('details').forEach((fold) => (fold.open = true))"
# For each element with text of its own: that text, its colour, and the colour behind it.
COLOURS = """
const behind = (node) => {
  const colour = getComputedStyle(node).backgroundColor;
  return colour === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : colour;
};
return [...document.querySelectorAll("nav *, main *")]
  .filter((node) => [...node.childNodes].some((child) => child.nodeType === Node.TEXT_NODE))
  .map((node) => [node.textContent, getComputedStyle(node)[node.matches("text") ? "fill" : "color"], behind(node)]);
"""


def report_with(text):
    """A report that has this text wherever a user's text can be."""

    def search(query, k, mode=None):
        return ["x", text] if mode == "other" else [text, "x"]

    corpus = [{"id": text, "title": text, "doc": text, "text": f"Gold. {text}"}, {"id": "x", "doc": "x", "text": text}]
    cases = [{"id": "q", "query": text, "gold": text, "forbidden": ["x"]}]
    variants = {"systems": {"rival": {"set": {"mode": "other"}}}, "sweeps": {"mode": ["other", text]}}
    return evaluate(cases, search, corpus=corpus, options={"mode": text}, **variants)


def luminance(colour):
    shares = [int(part) / 255 for part in re.findall(r"\d+", colour)]
    red, green, blue = (each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in shares)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def test_users_text_stays_text_and_nothing_is_requested(page, browser):
    page.show(report_with(HOSTILE), "#case=q")
    assert page.queries == page.texts(".wanted h4") == [HOSTILE]
    assert f"mode={HOSTILE}" in page.texts(".run a")
    assert page.texts("#coverage td")[0] == "document x"
    assert (page.all("img"), browser.title) == ([], "Retrieval report")
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert all(link.get_dom_attribute("href").startswith("#") for link in page.all("a"))
    policy = page.one("meta[http-equiv]").get_attribute("content")
    assert re.fullmatch(r"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-\S+'", policy)


def test_a_phone_has_no_sideways_scroll(page, browser, tmp_path):
    for report, hash in ((report_with("long" * 40), "#case=q"), (regression(tmp_path), "#case=gone")):
        page.show(report, hash, width=390)
        browser.execute_script(UNFOLD)
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 390
        boxes = [each.rect for each in page.all(".query, .rank, .passage, .plot, .ranks div, .words, select")]
        assert max(box["x"] + box["width"] for box in boxes) <= 390


def test_all_text_has_the_contrast_that_wcag_asks_in_light_and_dark(page, browser, tmp_path):
    backgrounds = set()
    for report, hash in ((report_with("some words"), "#case=q"), (regression(tmp_path), "#case=gone")):
        for scheme in ("light", "dark"):
            page.show(report, hash, scheme=scheme)
            backgrounds.add(page.one("body").value_of_css_property("background-color"))
            for text, *colours in browser.execute_script(COLOURS):
                darker, lighter = sorted(map(luminance, colours))
                assert (lighter + 0.05) / (darker + 0.05) >= 4.5, (scheme, text)
    assert len(backgrounds) == 2


def test_ten_thousand_cases_draw_few_rows_and_can_be_searched(page):
    cases = [case(f"q{n}") for n in range(10_000)]
    rival = {"other": lambda query, k: at_rank(2)}
    page.show(evaluate(cases, lambda query, k: at_rank(1), systems=rival))
    assert (page.one(".shown").text, len(page.queries)) == ("10,000 of 10,000 cases", 20)
    page.one("[name=search]").send_keys("Q9999")
    page.click(".case .row")
    assert (page.queries, page.texts(".hit.gold .place")) == (["q9999"], ["1gold", "2gold"])


@pytest.mark.parametrize("release", ["release_1", "release_2"])
def test_every_case_of_an_earlier_release_can_be_read(page, release):
    report = Report.read(FROZEN / release / "reports" / "suite.json")
    page.show(report, "#sort=file")
    assert page.queries == [each.query for each in report.cases]
    for each in report.cases:
        page.click(".case .row", each.query)
        assert len(page.all(".hit")) == len(each.hits)
        assert bool(page.all(".hit.gold")) == bool(each.rank)
        assert not re.search("undefined|null|NaN|object", page.one("main").text)
    name, variant = next((name, each) for name, each in report.variants.items() if each.cohorts["all"].lost)
    page.choose("variant", f"lost:{name}")
    assert len(page.queries) == len(variant.cohorts["all"].lost)
