import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_ragcheck.model.corpus import Corpus, Passage
from pytest_ragcheck.model.gold import Gold
from pytest_ragcheck.scoring.locating import Locator
from pytest_ragcheck.scoring.quotes import holds_quote

QUOTE = "refunds reach the café card within thirty working days"
TEXT = f"Read this first. Most {QUOTE} of the return. Ask us otherwise."


@pytest.mark.parametrize(
    "text",
    [
        TEXT.upper(),
        TEXT.replace(" ", " \n\u00a0"),
        unicodedata.normalize("NFD", TEXT),
        TEXT.replace("working", "work-\ning"),
        TEXT.replace("thirty", "ｔｈｉｒｔｙ"),
        "Most refunds reach the café card within thir",
        "the café card within thirty working days of the return.",
        "Refund policy\nthe café card within thirty working days of the return.",
        "reach the café card within thirty work",
    ],
)
def test_a_quote_matches(text):
    assert holds_quote(text, QUOTE)


@pytest.mark.parametrize(
    "text",
    [TEXT.replace("thirty", "sixty"), TEXT.replace("refunds", "parcels"), "Most refunds reach", "working days of", ""],
)
def test_another_fact_or_a_small_part_does_not_match(text):
    assert not holds_quote(text, QUOTE)


@pytest.mark.parametrize(("text", "quote"), [("we concatenate them", "cat"), ("it takes 15 days", "1.5 days")])
def test_words_and_numbers_match_whole(text, quote):
    assert not holds_quote(text, quote)


@given(st.integers(0, len(TEXT)))
def test_wherever_a_boundary_cuts_a_quote_one_side_holds_it(cut):
    corpus = Corpus([Passage("left", TEXT[:cut]), Passage("right", TEXT[cut:])])
    assert Locator(corpus)(Gold(quote=QUOTE))
