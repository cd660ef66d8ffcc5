"""A user's script, with every released name. Its argument is the folder of the frozen index."""

import sys

from hypothesis import find

from pytest_ragcheck import Case, Hit, InputError, Passage, Result, Run, TermList, properties
from ragcheck_retriever import Retriever, collection_of

case = Case("id", "a query", (), "model_labelled", ("tag",), ("billing",), "group", 3, ("x",), False, {"own": 1})
assert (case.id, case.query, case.origin, case.within, case.meta) == ("id", "a query", "model_labelled", 3, {"own": 1})
assert Case(id="id", query="q", unanswerable=True).origin == "unspecified"
assert Hit("a", 0.5, "text", "doc", "billing") == Hit(id="a", score=0.5, text="text", doc="doc", collection="billing")
assert Hit("a", None, None, None, None, {"why": 1}).explanation == {"why": 1}
assert issubclass(InputError, ValueError)
assert isinstance(Result, type)
assert isinstance(Run, type)
assert [collection_of(title, 4) for title in ("Invoices", "Returns", "Battery")] == [0, 3, 1]

passages = [
    Passage("a", "We send a credit note.", "Credit", "credit", "billing"),
    Passage(id="b", text="A note is left at the door.", title="Door", doc="door", collection="shipping"),
    {"id": "c", "text": "The battery lasts all day."},
]
lists = [TermList("money", ("credit note",), "billing"), TermList(name="door", terms=("front door",), docs=("door",))]
retriever = Retriever.from_passages(passages, "own-index", embedder="none", lists=lists)
options = {"mode": "fts", "fusion": "rrf", "weight": 0.5, "depth": 10, "merge": "global", "boost": 0.5, "margin": 1}
(hit,) = retriever.search("Where is my credit note?", 5, scope=["billing"], **options)
assert (hit.id, hit.doc, hit.collection, hit.text) == ("a", "credit", "billing", "We send a credit note.")
assert hit.explanation == {"ranks": {"fts": 1}, "list": "money", "lead": 2, "won": True, "boosted": True}
batch = retriever.search_batch(["note", "battery"], k=1, scopes=[["shipping"], None], mode="bm25")
assert [[hit.id for hit in hits] for hits in batch] == [["b"], ["c"]]
try:
    retriever.search("note", mode="no such mode")
except InputError:
    pass
else:
    raise AssertionError("an unknown mode was taken")

assert Retriever.from_index(sys.argv[1], lists=[]).search("prepaid return label", k=1)[0].id == "returns#2"


def build(passages):
    def search(query, k, scope=None, weight=None):
        inside = [each for each in passages if scope is None or each.collection in scope]
        scored = [(each.id, weight * len(set(query.split()) & set(each.text.split()))) for each in inside]
        return sorted(scored, key=lambda hit: (-hit[1], hit[0]))[:k]

    return search


assert [*properties.TIE_PROPERTIES, *properties.SCOPE_PROPERTIES] == list(properties.PROPERTIES[:5])
for check in (
    properties.order_never_matters,
    properties.ties_go_by_id,
    properties.top_k_is_a_prefix,
    properties.hits_stay_in_scope,
    properties.scope_is_filled,
):
    check(build, examples=3, shrink=False, weight=2)
corpus = find(properties.corpora(most=5), bool)
assert all(isinstance(each, Passage) for each in corpus)
assert isinstance(find(properties.queries(most_words=2), bool), str)
assert find(properties.scopes(corpus), bool) == [corpus[0].collection]
assert isinstance(find(properties.term_lists(corpus), bool)[0], TermList)
