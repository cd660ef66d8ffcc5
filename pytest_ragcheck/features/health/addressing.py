"""What a probe must carry to reach its passage.

Some retrievers serve nobody without a scope or a passed field, such as a tenant. A few probes with and without show
whether this one is such. The cases tell which fields are known to reach each passage.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...core.cases import Case
from ...core.corpus import Corpus, Passage
from ...core.hits import PassedFields, Request, Response
from ...core.words import opening
from ...evaluation.results import Result
from ...evaluation.rules import value_of
from ...gold.locating import Locator
from ...readers.values import comparable_values
from .passages import OPENING_WORDS, is_usable
from .prober import Prober
from .probes import OWN_WORDS
from .recognition import rank_of

_TRIED_WITHOUT_SCOPE = 4
_TRIED_WITHOUT_FIELDS = 24
# A conversation changes what a query means, and hides no passage.
_CONVERSATION = re.compile("history|messages|conversation|turns|chat", re.IGNORECASE)
_JOINING_WORDS = ("and", "or", "not", "must", "must_not", "should", "operator", "conditions", "field", "value")


@dataclass(frozen=True)
class Addressing:
    """Whether a probe needs its passage's collection as its scope, and the passed fields that each passage needs."""

    needs_scope: bool = False
    fields: Mapping[Passage, PassedFields] = field(default_factory=dict)

    @property
    def is_confined(self) -> bool:
        """Whether each probe searches only a part of the corpus."""
        return self.needs_scope or bool(self.fields)

    def request(self, passage: Passage, query: str) -> Request:
        """A request with this query that can reach the passage."""
        scope = None
        if self.needs_scope and passage.collection:
            scope = (passage.collection,)
        return Request(query, scope, self.fields.get(passage, ()))


def takes_scope(prober: Prober) -> bool:
    """A retriever that takes any keyword may do nothing with a scope, so it counts only if a case has one."""
    profile = prober.profile
    return profile.names_scope or (profile.takes_scope and any(case.scope for case in prober.dataset.cases))


def learn_addressing(prober: Prober) -> Addressing:
    """What this retriever's probes must carry, and no more."""
    addressing = Addressing()
    seen = {}
    if prober.passed:
        seen = _seen_passages(prober.any_results, prober.locator or Locator(prober.passages))
        addressing = Addressing(fields=_fields_by_passage(seen, prober.passages))
    if takes_scope(prober):
        addressing = replace(addressing, needs_scope=_needs_scope(prober, addressing))
    if prober.passed and not _needs_fields(prober, addressing, seen):
        addressing = replace(addressing, fields={})
    return addressing


def _needs_scope(prober: Prober, unscoped: Addressing) -> bool:
    """Whether only a scope gets an answer or, if every case has one, whether it finds what is missed without."""
    one_of_each: dict[str, Passage] = {}
    for passage in unscoped.fields or prober.passages:
        if passage.collection and passage.collection not in one_of_each and is_usable(passage.text):
            one_of_each[passage.collection] = passage
    tried = list(one_of_each.values())[:_TRIED_WITHOUT_SCOPE]
    # An error for want of a scope is one of the answers that is looked for.
    without = prober.ask([_opening_request(unscoped, passage) for passage in tried], {})
    missed = [
        passage for passage, response in zip(tried, without, strict=False) if not _finds(prober, passage, response)
    ]
    with_scope = replace(unscoped, needs_scope=True)
    requests = [_opening_request(with_scope, passage) for passage in missed]
    if all(response.error for response in [*without, *prober.ask(requests, {})]):
        # Such probes are refused either way, which the survey reports.
        return False
    scoped = prober.answered(requests, {}, OWN_WORDS)
    if not any(response.hits for response in without):
        return any(response.hits for response in scoped.values())
    cases = prober.dataset.cases
    if not cases or not all(case.scope for case in cases):
        return False
    return any(_finds(prober, missed[position], response) for position, response in scoped.items())


def _needs_fields(prober: Prober, with_fields: Addressing, seen: Mapping[Passage, Sequence[Case]]) -> bool:
    """Whether the retriever refuses a probe with no passed fields, or finds with a case's what it misses without."""
    # The passages that the fewest cases saw are the likeliest to be private.
    passages = prober.shuffled(seen, lambda passage: passage.id)
    passages.sort(key=lambda passage: len({case.passed for case in seen[passage]}))
    most = min(_TRIED_WITHOUT_FIELDS, prober.log.room * 3 // 4)
    tried = [passage for passage in passages if with_fields.fields[passage]][:most]
    without = replace(with_fields, fields={})
    requests = [_opening_request(without, passage) for passage in tried]
    if all(response.error for response in prober.ask(requests, {})):
        return any(with_fields.fields.values())
    for position, response in prober.answered(requests, {}, OWN_WORDS).items():
        passage = tried[position]
        if _finds(prober, passage, response):
            continue
        again = prober.answered([_opening_request(with_fields, passage)], {}, OWN_WORDS)
        if again and _finds(prober, passage, again[0]):
            return True
    return False


def _opening_request(addressing: Addressing, passage: Passage) -> Request:
    return addressing.request(passage, opening(passage.content, OPENING_WORDS))


def _finds(prober: Prober, passage: Passage, response: Response) -> bool:
    query = opening(passage.content, OPENING_WORDS)
    return rank_of(prober, passage, query, prober.completed(response.hits)) is not None


def _seen_passages(results: Sequence[Result], locate: Locator) -> dict[Passage, list[Case]]:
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


def _fields_by_passage(seen: Mapping[Passage, Sequence[Case]], corpus: Corpus) -> dict[Passage, PassedFields]:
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
                values = _values_under(passage, keys)
                alike[values] = _shorter(alike.get(values), case.passed)
    for keys, alike in reached.items():
        for passage in corpus:
            values = _values_under(passage, keys)
            if values in alike:
                fields[passage] = _shorter(fields.get(passage), alike[values])
    return fields


def _sure_gold(passages: Sequence[Passage]) -> Sequence[Passage]:
    """The passages, if all are of one document. A quote that is in several may be in another tenant's too."""
    if len({passage.doc or passage.id for passage in passages}) > 1:
        return ()
    return passages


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


def _values_under(passage: Passage, keys: Sequence[str]) -> object:
    return tuple(comparable_values(value_of(passage, key)) for key in keys)


def _shorter(first: PassedFields | None, second: PassedFields) -> PassedFields:
    """The one with less of a conversation, which would draw a probe away from its passage."""
    if first is None:
        return second
    return min(first, second, key=lambda fields: (len(str(fields)), fields))
