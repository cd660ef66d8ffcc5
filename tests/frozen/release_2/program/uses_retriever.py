"""A user's script, with the documented names of the reference retriever and of the properties."""

from hypothesis import find

from pytest_ragcheck import Passage, TermList, properties
from ragcheck_retriever import Retriever, collection_of

assert [collection_of(title, 4) for title in ("Invoices", "Returns", "Battery")] == [0, 3, 1]

passages = [
    Passage(id="a", text="We send a credit note.", title="Credit", doc="credit", collection="billing"),
    Passage(id="b", text="A note is left at the door.", title="Door", doc="door", collection="shipping"),
    {"id": "c", "text": "The battery lasts all day."},
]
lists = [TermList("money", ("credit note",), collection="billing"), TermList("door", ("front door",), docs=("door",))]
retriever = Retriever.from_passages(passages, embedder="none", lists=lists)
options = {"mode": "fts", "fusion": "rrf", "weight": 0.5, "depth": 10, "merge": "global", "boost": 0.5, "margin": 1}
(hit,) = retriever.search("Where is my credit note?", 5, scope=["billing"], rerank=False, rerank_depth=20, **options)
assert (hit.id, hit.doc, hit.collection, hit.text) == ("a", "credit", "billing", "We send a credit note.")
assert hit.explanation == {"ranks": {"fts": 1}, "list": "money", "lead": 2, "won": True, "boosted": True}
batch = retriever.search_batch(["note", "battery"], k=1, scopes=[["shipping"], None], mode="bm25")
assert [[hit.id for hit in hits] for hits in batch] == [["b"], ["c"]]
assert Retriever.from_index("index-1").search("prepaid return label", k=1)[0].id == "returns#2"


def build(passages):
    def search(query, k, scope=None, weight=None):
        inside = [each for each in passages if scope is None or each.collection in scope]
        scored = [(each.id, weight * len(set(query.split()) & set(each.text.split()))) for each in inside]
        return sorted(scored, key=lambda hit: (-hit[1], hit[0]))[:k]

    return search


ties = {properties.order_never_matters, properties.ties_go_by_id, properties.top_k_is_a_prefix}
scopes = {properties.hits_stay_in_scope, properties.scope_is_filled}
assert ties <= set(properties.TIE_PROPERTIES)
assert scopes <= set(properties.SCOPE_PROPERTIES)
assert ties | scopes <= set(properties.PROPERTIES)
for check in ties | scopes:
    check(build, examples=3, shrink=False, weight=2)
corpus = find(properties.corpora(), bool)
assert all(isinstance(each, Passage) for each in corpus)
assert isinstance(find(properties.queries(), bool), str)
assert set(find(properties.scopes(corpus), bool)) <= {each.collection for each in corpus}
assert isinstance(find(properties.term_lists(corpus), bool)[0], TermList)
