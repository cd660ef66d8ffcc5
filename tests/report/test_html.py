"""The HTML report in headless Chromium."""

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from project import case

pytestmark = pytest.mark.extras

HOSTILE = "</script><img src=x onerror=\"document.title='run'\">"
SEARCH = """
    import os
    def search(query, k, boost=1):
        n = int(query.split()[1])
        found = n % 10 and (boost or n % 3) and not (n == 7 and os.path.exists("worse"))
        return [{"id": f"x{n}", "text": query}] + [{"id": "a", "text": "the gold text"}] * bool(found)
"""


def test_ten_thousand_cases_can_be_searched_filtered_and_opened(project, browser):
    def all_of(selector):
        return browser.find_elements(By.CSS_SELECTOR, selector)

    def tally():
        return all_of("#tally")[0].text

    cases = [case(f"c{n}", origin="expert") | {"query": f"query {n} {HOSTILE}"} for n in range(10_000)]
    project.suite(cases, code=SEARCH, settings='baseline = "b.jsonl"')
    project.run("--rag-gates-only", "--rag-update-baseline")
    project.write("worse", "")
    project.run("--rag-gates-only", "--rag-report=r.html", "--rag-ablate=no_boost", "--rag-sweep=k=5,10")
    browser.get((project.path / "r.html").as_uri())

    assert all_of("h1")[0].text == "Retrieval failed"
    assert [each.get_attribute("id") for each in all_of("section")] == [
        "verdicts",
        "recall",
        "causes",
        "variants",
        "cases",
    ]
    assert "lost c7" in all_of(".verdict")[0].text
    assert (len(all_of("#recall polygon")), len(all_of("#variants svg"))) == (1, 2)
    assert (tally(), len(all_of(".case"))) == ("10000 of 10000", 100)
    all_of("#more")[0].click()
    assert len(all_of(".case")) == 200
    for status, expected in (("missed", 1001), ("lost", 1), ("all cases", 10_000)):
        Select(all_of("#status")[0]).select_by_visible_text(status)
        assert tally() == f"{expected} of 10000"
    all_of("#search")[0].send_keys("QUERY 9999")
    (row,) = all_of(".case summary")
    row.click()
    browser.implicitly_wait(10)
    first, gold = all_of(".case li")
    browser.implicitly_wait(0)
    assert HOSTILE in first.text
    assert (gold.get_attribute("class"), "the gold text" in gold.text) == ("gold", True)

    backgrounds = set()
    for scheme in ("light", "dark"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        backgrounds.add(all_of("body")[0].value_of_css_property("background-color"))
    assert len(backgrounds) == 2
    assert (all_of("img"), browser.title, browser.get_log("browser")) == ([], "Retrieval report", [])
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0


def test_a_run_with_no_cases_shows_its_checks_alone(project, browser):
    project.write("corpus.jsonl", [{"id": "a", "text": "the gold text"}])
    project.write("app.py", "def search(query, k): return ['a']")
    project.run("--rag-retriever=app:search", "--rag-corpus=corpus.jsonl", "--rag-report=r.html", cases=None)
    browser.get((project.path / "r.html").as_uri())
    assert [each.get_attribute("id") for each in browser.find_elements(By.CSS_SELECTOR, "section")] == ["verdicts"]
    text = browser.find_element(By.CSS_SELECTOR, "main").text
    assert "This report holds no cases." in text
    assert "health index_coverage" in text
    assert browser.get_log("browser") == []


def test_a_miss_is_found_by_its_cause_and_shows_its_gold_beside_the_hits(project, browser):
    corpus = [{"id": "a", "text": f"Returns are free. {HOSTILE}"}, {"id": "x", "text": "Another passage."}]
    project.write("corpus.jsonl", corpus)
    code = "def search(query, k): return {'hits': ['x'], 'stages': {'fused': ['a'], '<b>': ['x']}}"
    project.suite([case("q1", {"quote": "are free"}), case("q2", "gone"), case("q3", "x")], code=code)
    project.run("--rag-corpus=corpus.jsonl", "--rag-report=r.html", "-m", "rag_case")
    browser.get((project.path / "r.html").as_uri())
    Select(browser.find_element(By.ID, "cause")).select_by_visible_text("dropped at <b>")
    (row,) = browser.find_elements(By.CSS_SELECTOR, ".case summary")
    row.click()
    browser.implicitly_wait(10)
    gold, hit = browser.find_elements(By.CSS_SELECTOR, ".case .passage, .case li")
    browser.implicitly_wait(0)
    assert (HOSTILE in gold.text, gold.find_element(By.TAG_NAME, "mark").text) == (True, "are free")
    assert gold.location["x"] + gold.size["width"] <= hit.location["x"]
    assert "fused 1, <b> -" in browser.find_element(By.CSS_SELECTOR, ".why").text
    assert browser.get_log("browser") == []


def test_the_documents_that_no_gold_reaches_have_a_table(project, browser):
    project.write(
        "corpus.jsonl", [{"id": "a", "doc": "a.md", "text": "Gold."}, {"id": "x", "doc": HOSTILE, "text": "No."}]
    )
    project.suite([case("q1")], {"q1": ["a"]})
    project.run("--rag-corpus=corpus.jsonl", "--rag-report=r.html", "-m", "rag_case")
    browser.get((project.path / "r.html").as_uri())
    assert [cell.text for cell in browser.find_elements(By.CSS_SELECTOR, "#coverage td")] == [
        f"document {HOSTILE}",
        "1",
        "50%",
        "3",
    ]
    assert browser.get_log("browser") == []
