import hashlib
import unicodedata
from collections import Counter

import pytest

from pytest_ragcheck.core.corpus import Corpus, Passage
from pytest_ragcheck.core.dataset import TermList
from pytest_ragcheck.core.errors import BadValueError, ConflictError, UnknownNameError
from pytest_ragcheck.readers.corpus import read_corpus
from ragcheck_retriever import Retriever
from ragcheck_retriever.ranking import Booster, boosted, fuse_minmax, fuse_rrf

HASH = hashlib.sha256(b"x").hexdigest()
# Each passage, and a query that finds it.
LANGUAGES = {
    "french": (unicodedata.normalize("NFD", "Le café est fermé en été pour les congés annuels."), "CAFÉ est fermé"),
    "russian": ("Возврат товара возможен в течение тридцати дней после покупки.", "возврат товара"),
    "arabic": ("يُمْكِنُ إرجاع المنتج خلال ثلاثين يوما من تاريخ الشراء", "يمكن إرجاع"),
    "chinese": ("您可以在收到商品后的三十天内申请退款并获得发票。", "申请退款"),
    "japanese": ("商品の到着から三十日以内であれば返品できます。", "返品できます"),
    "thai": ("ลูกค้าสามารถขอคืนเงินได้ภายในสามสิบวันหลังจากได้รับสินค้า", "ขอคืนเงินได้"),
    "hindi": ("आप तीस दिनों के भीतर उत्पाद वापस कर सकते हैं", "उत्पाद वापस"),
    "hash": (f"The build with the digest {HASH} was withdrawn.", f"digest {HASH}"),
    "operators": (
        "O'Brien wrote the C++ guide to signed and unsigned types.",
        '"o\'brien" AND (c++ OR -guide*) title:"',
    ),
}


@pytest.fixture(scope="module")
def polyglot(tmp_path_factory):
    """A full-text retriever over one passage in each language."""
    passages = [Passage(id, text) for id, (text, _) in LANGUAGES.items()]
    return Retriever.from_passages(passages, tmp_path_factory.mktemp("index"), embedder="none")


@pytest.mark.extras
@pytest.mark.parametrize("mode", ["fts", "bm25"])
@pytest.mark.parametrize("language", LANGUAGES)
def test_full_text_search_in_any_language(polyglot, language, mode):
    assert polyglot.search(LANGUAGES[language][1], 1, mode=mode)[0].id == language


@pytest.mark.extras
def test_a_long_identifier_alone(polyglot):
    assert [hit.id for hit in polyglot.search(HASH)] == ["hash"]


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_boost_in_any_language(language):
    text, query = LANGUAGES[language]
    booster = Booster([TermList("list", (query,), docs=("p",))], Corpus([Passage("p", text)]))
    if language == "operators":
        # This passage does not hold the words of its query in a row.
        text = query
    assert booster.match(text, None, 1).won


@pytest.mark.slow
def test_quotes_and_health_checks_in_any_language(project):
    project.write("corpus.jsonl", [{"id": id, "text": text} for id, (text, _) in LANGUAGES.items()])
    cases = []
    for language, (_, query) in LANGUAGES.items():
        if language != "operators":
            cases.append({"query": query, "gold": {"quote": query}})
    project.write("cases.jsonl", cases)
    result = project.run("--rag-corpus=corpus.jsonl", "--rag-embedder=none", "--rag-k=1", apart=True)
    assert (result.code, result.check("self_retrieval")["message"]) == (
        0,
        "the retriever finds 9 of 9 passages from their own words",
    )


@pytest.mark.parametrize(
    ("query", "margin", "expected"),
    [
        ("my credit note, and the NOTE", 1, ("billing", 3, True)),
        ("an invoice", 1, ("billing", 1, False)),
        ("an invoice", 0, ("billing", 1, True)),
        ("invoice for a parcel", 0, ("billing", 0, False)),
        ("invoices and parcels", 0, None),
    ],
)
def test_strength_counts_covered_words_and_the_lead_must_pass_the_margin(query, margin, expected):
    lists = [TermList("billing", ("credit note", "note", "invoice"), docs=("T",)), TermList("post", ("parcel",), "c")]
    match = Booster(lists, Corpus([Passage("p", "", "T", collection="c")])).match(query, None, margin)
    if expected is None:
        assert match is None
    else:
        assert (match.strongest.name, match.lead, match.won) == expected


def test_fusions_and_the_boost_by_hand():
    vector, text = [("a", 0.9), ("b", 0.7), ("c", 0.5)], [("c", 8.0), ("d", 2.0)]
    assert dict(fuse_minmax(vector, text, 0.6)) == pytest.approx({"a": 0.6, "c": 0.4, "b": 0.3, "d": 0})
    assert fuse_rrf(vector, text) == [("c", 1 / 63 + 1 / 61), ("a", 1 / 61), ("b", 1 / 62), ("d", 1 / 62)]
    assert boosted([("a", 4.0), ("b", 3.5)], {"b"}, 0.25) == [("b", 1.125), ("a", 1.0)]
    assert boosted([("a", -0.1), ("b", -0.4)], {"b"}, 0.25)[0][0] == "a"


@pytest.mark.parametrize(
    ("options", "error", "evidence"),
    [
        ({"mode": "vector"}, ConflictError, "mode=vector"),
        ({"fusion": "rff"}, UnknownNameError, "'rrf'"),
        ({"dept": 1}, UnknownNameError, "'depth'"),
        ({"boost": -1}, BadValueError, "boost .* 0 or more"),
    ],
)
def test_bad_options(polyglot, options, error, evidence):
    with pytest.raises(error, match=evidence):
        polyglot.search("q", **options)


@pytest.fixture(scope="module")
def shop(handbook):
    """A hybrid retriever over the handbook, with one term list."""
    lists = [TermList("money", ("credit note",), "billing")]
    return Retriever.from_passages(read_corpus(handbook / "corpus.jsonl"), lists=lists)


@pytest.mark.model
def test_a_hit_explains_itself(shop):
    (hit,) = shop.search("cancel an invoice with a credit note", 1)
    assert hit.explanation == {
        "ranks": {"vector": 1, "fts": 1},
        "list": "money",
        "lead": 2,
        "won": True,
        "boosted": True,
    }


@pytest.mark.model
def test_merges(shop):
    def collections(merge, k):
        return [hit.collection for hit in shop.search("VAT and sales tax", k, merge=merge)]

    assert collections("global", 4) == ["billing"] * 4
    assert collections("cosine", 3) == ["billing"] * 3
    assert len(set(collections("interleave", 4))) == 4
    assert sorted(Counter(collections("quota", 10)).values()) == [2, 2, 3, 3]


@pytest.mark.model
@pytest.mark.parametrize("fusion", ["minmax", "rrf", "native"])
@pytest.mark.parametrize("query", ["", "the", '"credit note"', "it's (a OR"])
def test_awkward_queries_raise_nothing(shop, query, fusion):
    assert len(shop.search(query, 3, fusion=fusion)) == 3


@pytest.mark.model
def test_shared_branch_results_equal_fresh_ones(shop):
    queries = ["refund to my card", "battery", "leave"]
    shop.search_batch(queries, 140)
    shared = shop.search_batch(queries, 5, depth=7)
    shop.rag_describe({}).forget(False)
    assert [shop.search(query, 5, depth=7) for query in queries] == shared


@pytest.mark.parametrize("scope", [[""], ["", "nowhere"]])
def test_a_blank_collection_is_unknown_like_any_other(tmp_path, scope):
    retriever = Retriever.from_passages([Passage("a", "some text", collection="hr")], tmp_path, embedder="none")
    with pytest.raises(UnknownNameError, match="collection ''"):
        retriever.search("text", scope=scope)
