from pytest_ragcheck.core.cases import Gold
from pytest_ragcheck.core.corpus import Corpus, Passage
from pytest_ragcheck.gold.locating import Locator
from pytest_ragcheck.tools.draft.choice import choose
from pytest_ragcheck.tools.draft.drafter import MOST_WORDS, gold_for, prompt_for

TEXT = "The kiln cools for twelve hours with the lid shut and the vent open."


def passages_of(doc, number, collection=None):
    return [Passage(f"{doc}#{n}", f"{TEXT} See {doc} {n}.", None, doc, collection) for n in range(number)]


def test_each_document_has_a_turn_before_any_has_two_and_collections_alternate():
    passages = passages_of("long", 50, "big") + passages_of("only", 2, "small")
    for n in range(8):
        passages += passages_of(f"short{n}", 2, "big")
    for seed in range(5):
        order = choose(passages, seed).passages
        assert {each.collection for each in order[:2]} == {"big", "small"}
        assert len({each.doc for each in order[:10]}) == 10
        assert set(order) == set(passages)


def test_the_seed_alone_decides_the_order():
    passages = passages_of("a", 10) + passages_of("b", 10)
    assert choose(passages, 1) == choose(set(passages), 1) == choose(passages[::-1], 1) != choose(passages, 2)


def test_stubs_link_lists_and_duplicates_are_passed_over():
    texts = {
        "prose": f"{TEXT} See [the guide](https://example.org/a/very/long/path/of/many/more/words/than/prose).",
        "code": "heat = 900\nhold = 10\nramp = 60\nvent = 1\ncone = 6\nlid = 0",
        "stub": "Coming soon: https://example.org/a/very/long/path/of/many/words",
        "links": "See also:\n" + "* [Firing the big kiln](kiln.md)\n" * 4,
        "menu": "Home\nOur kilns\nClay and glazes\nOpening hours\nContact us\nTerms of sale",
        "first": TEXT,
        "second": TEXT.upper(),
    }
    choice = choose([Passage(id, text) for id, text in texts.items()], 0)
    assert choice.passed_over == {"stub": 1, "link list": 2, "duplicate": 1}
    assert {"prose", "code"} < {each.id for each in choice.passages}


def gold_of_first(*passages):
    return gold_for(passages[0], Locator(Corpus(passages)))


def test_gold_is_a_quote_with_the_document_unless_another_has_a_copy():
    first = Passage("a#0", TEXT, doc="a.md")
    assert gold_of_first(first) == Gold(doc="a.md", quote=TEXT)
    assert gold_of_first(first, Passage("b#0", f"{TEXT} Not so.", doc="b.md")) == Gold(doc="a.md", quote=TEXT)
    assert gold_of_first(first, Passage("b#0", TEXT, doc="b.md")) == Gold(quote=TEXT)
    assert gold_of_first(Passage("a", TEXT)) == Gold(quote=TEXT)


def test_gold_is_an_id_where_an_overlapping_chunk_would_meet_the_quote():
    tokens = [f"word{n}" for n in range(100)]
    first = Passage("a#0", " ".join(tokens[:70]), doc="a.md")
    assert gold_of_first(first, Passage("a#1", " ".join(tokens[20:]), doc="a.md")) == Gold("a#0")


def test_the_quote_of_a_long_passage_is_what_the_model_was_shown():
    passage = Passage("a", " ".join(f"word{n}" for n in range(1000)), title="Words")
    quote = gold_of_first(passage).quote
    assert len(quote.split()) == MOST_WORDS
    assert prompt_for(passage, '{"a": 1} {passage}') == f'{{"a": 1}} Words\n{quote}'
