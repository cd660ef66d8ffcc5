"""Which case's passed fields are known to reach a passage. A retriever that filters by tenant needs them in a probe."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence

from ...core.cases import Case
from ...core.corpus import Corpus, Passage
from ...core.hits import PassedFields
from ...core.words import word_count, words
from ...evaluation.results import Result
from ...evaluation.rules import value_of
from ...gold.locating import Locator
from ...readers.values import comparable_values

# A conversation changes what a query means, and hides no passage.
_CONVERSATION = re.compile("history|messages|conversation|turns|chat", re.IGNORECASE)
_JOINING_WORDS = ("and", "or", "not", "must", "must_not", "should", "operator", "conditions", "field", "value")
# Hits stand in for a corpus only if this many have a text of several words.
_FEWEST_HITS_WITH_TEXT = 12
_FEWEST_WORDS = 6


def passages_among(results: Sequence[Result]) -> Corpus | None:
    """The hits that have a text, as a corpus; None if they are too few."""
    passages = {}
    for result in results:
        for hit in result.hits:
            if hit.text and hit.id not in passages and word_count(words(hit.text)) >= _FEWEST_WORDS:
                passages[hit.id] = Passage(hit.id, hit.text, None, hit.doc, hit.collection, hit.page, hit.metadata)
    if len({passage.text for passage in passages.values()}) < _FEWEST_HITS_WITH_TEXT:
        return None
    return Corpus(passages.values())


def seen_passages(results: Sequence[Result], locate: Locator) -> dict[Passage, list[Case]]:
    """The passages that are some case's gold or hit, the gold first, each with those cases."""
    seen: dict[Passage, list[Case]] = {}
    for result in results:
        for entry in result.case.relevant:
            for passage in _sure_gold(locate(entry)):
                seen.setdefault(passage, []).append(result.case)
    for result in results:
        for id in result.ids:
            if id in locate.corpus.by_id:
                seen.setdefault(locate.corpus.by_id[id], []).append(result.case)
    return seen


def _sure_gold(passages: Sequence[Passage]) -> Sequence[Passage]:
    """A quote that stands in several documents may stand in another tenant's too."""
    if len({passage.doc or passage.id for passage in passages}) > 1:
        return ()
    return passages


def fields_by_passage(seen: Mapping[Passage, Sequence[Case]], corpus: Corpus) -> dict[Passage, PassedFields]:
    """For each passage that some case's fields are known to reach, the shortest such fields."""
    known_keys = {"doc", "collection", "page"}
    for passage in corpus:
        known_keys.update(passage.metadata)
    fields: dict[Passage, PassedFields] = {}
    keys_by_fields: dict[PassedFields, tuple[str, ...] | None] = {}
    # By the keys that decide, and then by a passage's values for them.
    reached: dict[tuple[str, ...], dict[object, PassedFields]] = {}
    for passage, cases in seen.items():
        for case in cases:
            fields[passage] = _shorter(fields.get(passage), case.passed)
            if case.passed not in keys_by_fields:
                keys_by_fields[case.passed] = _deciding_keys(case, known_keys)
            keys = keys_by_fields[case.passed]
            if keys:
                alike = reached.setdefault(keys, {})
                values = _values(passage, keys)
                alike[values] = _shorter(alike.get(values), case.passed)
    for keys, alike in reached.items():
        for passage in corpus:
            values = _values(passage, keys)
            if values in alike:
                fields[passage] = _shorter(fields.get(passage), alike[values])
    return fields


def _deciding_keys(case: Case, known_keys: set[str]) -> tuple[str, ...] | None:
    """The metadata that the case's fields name; None if some field may filter by what the corpus does not tell."""
    keys: set[str] = set()
    for name, text in case.passed:
        if _CONVERSATION.search(name):
            continue
        value = json.loads(text)
        named = known_keys.intersection([name, *re.findall(r"\w+", json.dumps(value, ensure_ascii=False))])
        if not named or not known_keys.issuperset(_filtered_keys(value)):
            return None
        keys |= named
    return tuple(sorted(keys))


def _filtered_keys(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        for key in value:
            if not key.startswith("$") and key not in _JOINING_WORDS:
                yield key


def _values(passage: Passage, keys: Sequence[str]) -> object:
    return tuple(comparable_values(value_of(passage, key)) for key in keys)


def _shorter(first: PassedFields | None, second: PassedFields) -> PassedFields:
    """The one with less of a conversation, which would draw a probe away from its passage."""
    if first is None:
        return second
    return min(first, second, key=lambda fields: (len(str(fields)), fields))
