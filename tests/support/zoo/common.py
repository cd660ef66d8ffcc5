"""What retrievers on every engine share: reading a query, finding a passage, and the form of a hit."""

import re
from dataclasses import replace
from functools import cache

from .specimen import Built

COLLECTIONS = ("c0", "c1", "c2", "c3")
# Both give 384 dimensions, as the default model does, so no store objects to them.
SIBLING_MODEL = "sentence-transformers/all-MiniLM-L12-v2"
UNRELATED_MODEL = "intfloat/e5-small-v2"

_STOP_WORDS = """
a about also an and are as at be been but by can did do does for from had has have he her his how i if in into is it
its me no not of on or s she such than that the their then there these they this to was we were what when where which
who why will with you
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())


def words_of(text):
    return re.findall(r"[^\W_]+", text)


def keywords_of(text):
    """The distinct words in lower case, less stop words unless there are no others."""
    words = list(dict.fromkeys(word.lower() for word in words_of(text)))
    return [word for word in words if word not in STOP_WORDS] or words


@cache
def rows_by_id(data):
    return {passage.id: row for row, passage in enumerate(data.passages)}


def passage_of(data, passage_id):
    return data.passages[rows_by_id(data)[passage_id]]


def vectors_of(data, passages):
    """The vectors that the data's passages with these ids have."""
    return data.vectors[[rows_by_id(data)[passage.id] for passage in passages]]


def ids_of(pairs):
    return [passage_id for passage_id, _ in pairs]


def best_first(pairs):
    return sorted(pairs, key=lambda pair: (-pair[1], pair[0]))


def as_mappings(data, pairs):
    """Hits with their text and collection, from (id, score) pairs."""
    hits = []
    for passage_id, score in pairs:
        passage = passage_of(data, passage_id)
        hits.append({"id": passage_id, "score": score, "text": passage.text, "collection": passage.collection})
    return hits


def with_scoped_cases(data, search):
    """The retriever, with cases that are each scoped to the collections of their gold."""
    cases = []
    for case in data.cases:
        scope = {passage_of(data, entry.id).collection for entry in case.relevant}
        cases.append(replace(case, scope=tuple(sorted(scope))))
    return Built(search, cases=tuple(cases))
