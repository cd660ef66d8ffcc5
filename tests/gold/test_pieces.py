import random

import pytest

from pytest_ragcheck.core.cases import Gold
from pytest_ragcheck.core.corpus import Corpus, Passage
from pytest_ragcheck.core.hits import Hit, Response
from pytest_ragcheck.evaluation.results import Result
from pytest_ragcheck.gold.locating import Locator
from pytest_ragcheck.gold.matching import judge
from pytest_ragcheck.measures.measures import reported_measures
from pytest_ragcheck.readers.in_memory import cases_from

QUOTE = "a laptop can be returned within 30 days of its delivery"
HEAD, MIDDLE, TAIL = "Note that a laptop can be", "returned within 30", "days of its delivery. Ask us."


def rank(quote, *hits, corpus=None):
    ranking = [Hit(f"h{n}", text=hit) if isinstance(hit, str) else hit for n, hit in enumerate(hits)]
    return judge([Gold(quote=quote)], ranking, corpus).rank


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([HEAD, MIDDLE, TAIL], 3),
        ([TAIL, "Other.", HEAD, MIDDLE, QUOTE], 4),
        ([HEAD, TAIL, QUOTE, MIDDLE], 3),
        ([f"{HEAD} {MIDDLE}", f"within 30 {TAIL}"], 2),
        ([f"{HEAD} retur", f"ned within 30 {TAIL}"], 2),
        ([f"Returns\n{HEAD}", f"Returns\n{MIDDLE}", f"Returns\n{TAIL}"], 3),
        ([f"file: r.md\npage: 2\n\n{HEAD} {MIDDLE}", f"file: r.md\npage: 2\n\n{TAIL}"], 2),
        ([HEAD, TAIL], None),
        ([f"{HEAD} sold", MIDDLE, TAIL], None),
        ([HEAD, f"never {MIDDLE}", TAIL], None),
        ([HEAD, f"sold, but never\n{MIDDLE}", TAIL], None),
        (["We ordered pizza", QUOTE[2:]], None),
    ],
)
def test_a_quote_is_met_at_the_rank_of_its_last_piece(texts, expected):
    assert rank(QUOTE, *texts) == expected


@pytest.mark.parametrize(
    ("first", "second", "joins"),
    [
        ({"doc": "a.md"}, {"doc": "a.md"}, True),
        ({"doc": "a.md"}, {}, True),
        ({"doc": "a.md"}, {"doc": "b.md"}, False),
        ({"doc": "a.md"}, {"doc": "old/a.md"}, False),
        ({"collection": "hr"}, {"collection": "shop"}, False),
        ({"page": 3}, {"page": 4}, True),
        ({"page": 3}, {"page": 9}, False),
        ({"id": "a#1"}, {"id": "a#2"}, True),
        ({"id": "a#1"}, {"id": "b#2"}, False),
        ({"id": "a#1"}, {"id": "a#7"}, False),
        ({"id": "a#2"}, {"id": "a#1"}, False),
    ],
)
def test_pieces_that_are_known_not_to_be_neighbours_do_not_join(first, second, joins):
    head = Hit(**{"id": "x", "text": "Send it back within"} | first)
    tail = Hit(**{"id": "y", "text": "30 days of paid leave"} | second)
    assert (rank("within 30 days", head, tail) == 2) is joins


@pytest.mark.parametrize(
    ("quote", "left", "right"),
    [
        ("the laptop can be returned", "Shelf four holds the", "laptop can be returned today"),
        ("de la garantie est de deux ans", "Voici le prix de la", "garantie est de deux ans"),
        ("a laptop can be returned or not", "So a laptop can be returned", "or not at all in May"),
    ],
)
def test_common_words_alone_join_only_a_known_neighbour(quote, left, right):
    assert rank(quote, left, right) is None
    assert rank(quote, Hit("a#0", text=left), Hit("a#1", text=right)) == 2
    assert rank(quote, left, right, corpus=Corpus([Passage("h0", left), Passage("h1", right)])) == 2


def test_a_piece_of_unknown_document_is_no_bridge_between_two():
    assert rank(QUOTE, Hit("x", text=HEAD, doc="a"), MIDDLE, Hit("z", text=TAIL, doc="b")) is None


def test_the_corpus_shows_which_chunk_goes_on():
    texts = {"x": "Send it back within", "y": "30 days, or keep it.", "z": "30 days of paid leave"}
    corpus = Corpus(Passage(id, text, doc="handbook") for id, text in texts.items())
    x, y, z = (Hit(id, text=text, doc="handbook") for id, text in texts.items())
    assert rank("within 30 days", x, z, y, corpus=corpus) == 3


@pytest.mark.parametrize(
    ("left", "right", "quote", "of_strangers", "of_neighbours"),
    [
        ("it takes 1", "5 days", "takes 15 days", None, 2),
        ("it takes 1.", "5 days", "takes 1.5 days", None, 2),
        ("it takes 1.", "5 days", "takes 15 days", None, None),
        ("it takes 1", "5 days", "takes 1.5 days", None, None),
        ("it takes 1", ".5 days", "it takes 1 5 days", None, None),
        ("it takes 1.5", "takes 15 days", "it takes 15 days", None, None),
        ("it fell to", "-5 degrees", "fell to 5 degrees", None, None),
        ("it rose by", "5% in May", "rose by 5", None, None),
        ("it costs $", "5 a day", "costs $5 a day", 2, 2),
        ("it costs €", "5 a day", "costs $5 a day", None, None),
        ("from 1990", "- 1995 on", "from 1990-1995 on", 2, 2),
        ("while count ==", "limit holds", "while count == limit holds", 2, 2),
        ("while count ==", "limit holds", "while count != limit holds", None, None),
    ],
)
def test_a_join_does_not_change_a_number_or_a_symbol(left, right, quote, of_strangers, of_neighbours):
    assert rank(quote, left, right) == of_strangers
    assert rank(quote, Hit("a#0", text=left), Hit("a#1", text=right)) == of_neighbours


def test_a_quote_may_hold_a_heading_that_the_corpus_keeps_as_a_title():
    corpus = Corpus([Passage("r#0", "Send it back.", title="Shop > Returns")])
    hit = Hit("r#0", text="Send it back.")
    assert rank("## Returns\n\nSend it back.", hit, corpus=corpus) == 1
    assert rank("Returns", hit, corpus=corpus) is None


def test_wherever_a_boundary_cuts_a_quote_the_label_is_not_stale():
    text = "Read this. The café charges $1,200.50 (-5%) for 1½ to 10-20 days. Ask us otherwise."
    for cut in range(len(text)):
        corpus = Corpus([Passage("left", text[:cut]), Passage("right", text[cut:])])
        assert Locator(corpus)(Gold(quote=text[11:64])), text[:cut]


@pytest.mark.parametrize("seed", range(40))
def test_ranks_equal_those_that_offsets_give(seed):
    draw = random.Random(seed)
    words = ["".join(draw.choices("abcdefghijklmnopqrstuvwxyz", k=draw.randint(5, 9))) for _ in range(120)]
    size = draw.randint(3, 40)
    step = size - draw.randint(0, size // 3)
    spans = {f"d#{n}": range(start, start + size) for n, start in enumerate(range(0, 120, step))}
    passages = [Passage(id, " ".join(words[span.start : span.stop])) for id, span in spans.items()]
    corpus = Corpus(draw.sample(passages, len(passages)))
    ids = draw.sample(list(spans), draw.randint(len(spans) // 2, len(spans)))
    expected = {}
    for start in draw.sample(range(100), 4):
        wanted = range(start, start + draw.randint(1, 20))
        entry = Gold(quote=" ".join(words[wanted.start : wanted.stop]), grade=draw.randint(1, 3))
        expected[entry] = None
        lacking = set(wanted)
        for position, id in enumerate(ids, 1):
            lacking.difference_update(spans[id])
            if not lacking:
                expected[entry] = position
                break

    (case,) = cases_from([{"query": "q", "gold": [entry.to_json() for entry in expected]}])
    result = Result.of(case, Response(tuple(map(Hit, ids))), 40, corpus)
    assert result.gold_ranks == expected
    assert {at for at, _ in result.judged.credits} == set(expected.values()) - {None}
    assert all(0 <= measure(result.judged) <= 1 for measure in reported_measures(40))
    locate = Locator(corpus)
    for entry in expected:
        assert judge([entry], [Hit(each.id, text=each.text) for each in locate(entry)], corpus).rank


def test_chunks_that_touch_join_though_one_that_overlaps_both_lies_between():
    words = f"Please note well that {QUOTE} and we then pay for the label as well".split()
    corpus = Corpus(Passage(f"d#{n}", " ".join(words[7 * n : 7 * n + 14])) for n in range(3))
    first, _, last = (Hit(passage.id, text=passage.text) for passage in corpus)
    assert rank(QUOTE, first, last, corpus=corpus) == 2
