"""An open case in the HTML report: its ranks, its hits, and what is marked in them."""

import pytest
from selenium.webdriver.support.select import Select

from pytest_ragcheck import evaluate

from project import case
from report_page import at_rank, ranking_by, regression

pytestmark = pytest.mark.extras

FILLER = "Nothing of note is said in this sentence. " * 12


def show(page, query, gold, *passages, **settings):
    """Open the one case of a run whose retriever returns these passages, of which the first has the id "a"."""
    corpus = [{"text": each} if isinstance(each, str) else each for each in passages]
    corpus = [{"id": "a" * number, **each} for number, each in enumerate(corpus, 1)]
    cases = [case("q", gold) | {"query": query}]
    report = evaluate(cases, lambda query, k: [each["id"] for each in corpus][:k], corpus=corpus, **settings)
    page.show(report, "#case=q")


def test_old_and_new_rank_and_the_hits_of_both_systems(page, tmp_path):
    page.show(regression(tmp_path), "#case=gone")
    ranks = dict(zip(page.texts(".ranks dt"), page.texts(".ranks dd"), strict=True))
    assert ranks == {"baseline": "rank 2", "this run": "not found", "other": "rank 3"}
    assert page.texts(".hit h4") == at_rank(None) + at_rank(3)
    assert page.texts(".hit.gold .place") == ["3gold"]
    own, rival = (each.rect for each in page.all(".hits"))
    assert (own["y"], own["x"] + own["width"] < rival["x"]) == (rival["y"], True)


def test_one_of_several_rivals_is_chosen_and_deep_hits_are_shown_on_request(page):
    rivals = {"second": ranking_by({"q": 2}), "deep": ranking_by({"q": 14})}
    page.show(evaluate([case("q")], ranking_by({"q": 1}), k=15, systems=rivals), "#variant=lost:deep&case=q")
    assert page.texts(".hit.gold .place") == ["1gold"]
    page.click(".ranking:last-child button", "Show all 15 hits")
    assert page.texts(".hit.gold .place") == ["1gold", "14gold"]
    Select(page.one(".ranking select")).select_by_visible_text("second")
    assert page.texts(".hit.gold .place") == ["1gold", "2gold"]


def test_a_hit_has_its_title_document_and_page_and_is_short_until_expanded(page):
    text = f"A kiln is hot. {FILLER}The Kiln cools for two days. {FILLER}The end."
    show(page, "kiln cools", "a", {"title": "Kiln care", "doc": "kiln.pdf", "page": 14, "text": text})
    assert (page.texts(".hit h4"), page.texts(".hit .facts")) == (["Kiln care"], ["kiln.pdf · page 14 · a"])
    assert page.texts(".hit mark.word") == ["Kiln", "Kiln", "cools"]
    (excerpt,) = page.texts(".hit .text span")
    assert (excerpt[0], excerpt[-1], len(excerpt) < 250) == ("…", "…", True)
    page.click(".hit .expand", "more")
    assert page.texts(".hit .text span") == [text]
    page.click(".hit .expand", "less")
    assert page.texts(".hit .text span") == [excerpt]


def test_words_that_are_common_in_the_report_are_not_marked(page):
    others = [f"Der Raum {n} ist im Keller." for n in range(8)]
    show(page, "Wo ist der Schlüssel?", "a", "Der Schlussel ist im Büro.", *others)
    assert page.texts(".hit mark") == ["Schlussel"]


@pytest.mark.parametrize(
    ("query", "text", "marked"),
    [
        ("退货期限", "我们的退货期限是三十天。", "退货期限"),
        ("返品の期限", "期限までに返品してください。", "期限返品"),
        ("الفاتورة", "تصدر الفَاتُورَة اليوم", "الفَاتُورَة"),
        ("art", "The start of 😀 art.", "art"),
    ],
)
def test_words_are_marked_in_any_script(page, query, text, marked):
    show(page, query, "a", text)
    assert ("".join(page.texts(".hit mark")), page.texts(".hit .text")) == (marked, [text])


@pytest.mark.parametrize(
    ("quote", "text", "marked"),
    [
        ("cools for two days", f"{FILLER}It COOLS for\n  two days. {FILLER}", "COOLS for\n  two days"),
        ("5 days", "Not 15 days, but 5 Days.", "5 Days"),
        ("it's free (C++)", "Yes, it’s free (C++) today.", "it’s free (C++)"),
        ("期限是三十天", "我们的退货期限是三十天左右。", "期限是三十天"),
    ],
    ids=["case and space", "inside a number", "signs", "no spaces"],
)
def test_the_excerpt_marks_the_quote_as_the_passage_spells_it(page, quote, text, marked):
    show(page, "zzz", {"quote": quote}, text)
    assert page.texts(".wanted mark.quote") == page.texts(".hit.gold mark.quote") == [marked]


def test_an_any_entry_marks_the_quote_that_each_system_found(page):
    gold = {"any": [{"quote": "costs nothing"}, {"quote": "are free"}]}
    rival = {"other": lambda query, k: ["aa"]}
    show(page, "zzz", gold, "Returns are free.", "A return costs nothing.", systems=rival)
    assert page.texts(".wanted mark.quote") == ["are free"]
    assert page.texts(".hit.gold mark.quote") == ["are free", "costs nothing"]


def test_a_quote_in_pieces_stands_above_its_passage(page):
    quote = "the kiln cools for two whole days before anybody may unload it"
    show(page, "zzz", {"quote": quote}, "Then the kiln cools for two whole days", "before anybody may unload it.")
    assert (page.texts(".wanted mark.quote"), len(page.all(".hit.gold"))) == ([quote], 2)


def test_right_to_left_text_is_laid_out_so(page):
    arabic = {"title": "الفواتير", "text": "PDF تصدر الفاتورة في يوم الشحن."}
    show(page, "איך מחזירים מוצר?", "a", arabic, {"title": "Invoices", "text": "שלום means peace in Hebrew."})
    directions = [each.value_of_css_property("direction") for each in page.all(".query, .hit h4, .hit .text")]
    assert directions == ["rtl", "rtl", "rtl", "ltr", "ltr"]
    heading, title = page.all(".hit h4")[0].rect, page.all(".hit h4 bdi")[0].rect
    assert title["x"] + title["width"] == pytest.approx(heading["x"] + heading["width"], abs=1)


def test_nothing_of_a_passage_is_in_a_report_without_passages(page):
    passage = {"title": "Secretive", "doc": "kiln.pdf", "text": "The kiln cools overnight."}
    rival = {"other": lambda query, k: ["a"]}
    gold = {"any": [{"quote": "cools overnight"}, {"quote": "cools slowly"}]}
    show(page, "when", gold, passage, systems=rival, passages_in_reports=False)
    assert (page.texts(".hit.gold h4"), page.texts(".hit .facts")) == (["a", "a"], ["kiln.pdf"] * 2)
    assert not page.all(".text, mark")
    assert not [word for word in ("Secretive", "overnight", "slowly") if word in page.path.read_text()]
