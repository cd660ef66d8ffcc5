"""Whether one case passes.

A case fails if its search met an error, or if its hits break one of its rules: `within`, `forbidden`, `every_hit` or
`scope`. A rule that cannot be checked, because the hits come without the field that it needs, fails too. A miss fails
the case only if no gate or baseline answers for it.
"""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..core.cases import Case, Gold
from ..core.corpus import Corpus, Passage
from ..core.hits import Hit
from ..core.naming import case_name, case_names, passage_name, passage_names
from ..core.wording import count, excerpt, first_few, one_line
from ..gold.documents import Documents, documents_of
from ..gold.forbidden import ForbiddenName, has_form_of
from ..gold.locating import Locator
from ..gold.mismatches import gold_ids
from ..gold.names import as_path, is_same_document, is_whole_name
from ..readers.values import comparable_values
from .results import Result

_OWN_FIELDS = ("id", "doc", "collection", "page", "title")
_NAMES_SHOWN = 3


def why_it_fails(result: Result, locator: Locator | None, covered: bool, shrinkage: str | None) -> str | None:
    """Why the case fails, or None if it passes. A miss is `covered` if a gate or the baseline answers for it."""
    found = faults(result)
    if found:
        return "\n".join(found)
    if covered or not result.missed:
        return None
    stale = stale_gold(result.case, locator)
    if len(stale) == len(result.case.relevant):
        if shrinkage:
            return f"the corpus is missing {first_few(stale)}\n{shrinkage}"
        return f"stale label: the corpus is missing {first_few(stale)}; correct the gold"
    return f"no gold in the top {result.k}"


def stale_gold(case: Case, locator: Locator | None) -> list[Gold]:
    """The case's relevant gold that is not in the corpus; none if there is no corpus to look in."""
    if locator is None:
        return []
    return [entry for entry in case.relevant if not locator(entry)]


def faults(result: Result) -> list[str]:
    """What fails the case whatever gates there are: an error, or a rule that its hits break."""
    if result.error:
        return [result.error]
    case = result.case
    found = []
    if case.within and result.rank is None:
        found.append(f"gold must be within rank {case.within}, and is not in the top {result.k}")
    elif case.within and result.rank and result.rank > case.within:
        found.append(f"gold must be within rank {case.within}, and is at rank {result.rank}")
    if case.forbidden:
        found += _forbidden_faults(result)
    if case.every_hit:
        found += _every_hit_faults(result)
    if case.scope:
        found += _scope_faults(result, case.scope)
    return found


def misspelt_forbidden(case: Case, corpus: Corpus | None) -> list[str]:
    """A failure for each forbidden name that is not in the corpus, and has a near match there."""
    if corpus is None or not case.forbidden:
        return []
    return [_typo_message(name, meant) for name, meant in _typos(case, corpus).items()]


def forbidden_notes(results: Sequence[Result], corpus: Corpus | None) -> list[str]:
    """Lines for the report on how far `forbidden` was checked."""
    if corpus is not None:
        return lacking_forbidden([result.case for result in results], corpus)
    by_id_alone = []
    for result in results:
        if not result.case.forbidden:
            continue
        ids = [*result.ids, *gold_ids(result.case.gold)]
        if any(has_form_of(name, ids) for name in result.case.forbidden) and not all(hit.doc for hit in result.hits):
            by_id_alone.append(result.case)
    if not by_id_alone:
        return []
    cases = f"{count(len(by_id_alone), 'case')} ({case_names(by_id_alone)})"
    remedy = "to check documents and find misspelt names, return doc with each hit, or give --rag-corpus"
    return [f"forbidden was checked against ids alone in {cases}, because hits have no doc; {remedy}"]


def lacking_forbidden(cases: Iterable[Case], corpus: Corpus) -> list[str]:
    """A line on the forbidden names that are not in the corpus, and so were deleted or are misspelt, if any are."""
    documents = documents_of(corpus)
    absent: dict[str, Case] = {}
    for case in cases:
        for name in case.forbidden:
            if name not in absent and not ForbiddenName(name, corpus).is_known:
                absent[name] = case
    if not absent:
        return []
    entries = list(absent)
    for index, name in enumerate(entries[:_NAMES_SHOWN]):
        entries[index] = f"{name} in {case_name(absent[name])}"
        nearest = difflib.get_close_matches(name, documents.paths.nearest(name) + documents.ids.nearest(name), 1)
        if nearest:
            entries[index] += f" (the nearest is {nearest[0]})"
    what = f"the corpus is missing {count(len(absent), 'forbidden name')}: {first_few(entries, _NAMES_SHOWN)}"
    return [f"{what}; what was deleted still fails its case if it comes back, but a misspelt name checks nothing"]


def how_to_give_collections(corpus: Corpus | None) -> str:
    """What to do about hits that have no collection."""
    return f"give hits a collection, or {_from_the_corpus(corpus)}"


def value_of(item: Hit | Passage, key: str) -> Any:
    """What a hit or a passage has under a key, which may be a dotted path; None if it has nothing."""
    if key in item.metadata:
        return item.metadata[key]
    if key in _OWN_FIELDS:
        return getattr(item, key, None)
    value: Any = item.metadata
    for step in key.removeprefix("metadata.").split("."):
        if not isinstance(value, Mapping):
            return None
        value = value.get(step)
    return value


def _every_hit_faults(result: Result) -> list[str]:
    """Why `every_hit` fails the case: some hit has another value, or none is known for it."""
    found = []
    for key, allowed in result.case.every_hit.items():
        differing = []
        unknown = []
        for hit in result.hits:
            statements = _stated_values(hit, result, key)
            wrong = [values for values in statements if set(values).isdisjoint(allowed)]
            if wrong:
                differing.append((hit, excerpt(first_few(wrong[0]), 40) or "none"))
            elif not statements:
                unknown.append(hit)
        rule = f"every hit must have {one_line(key)} = {one_line(' or '.join(allowed))}"
        if differing:
            found.append(f"{rule}, and these do not: {_hits_with(differing, result)}{_unpassed_hint(result)}")
        if unknown:
            remedy = f"return it with each hit, or {_from_the_corpus(result.corpus)}"
            found.append(f"{rule}, which cannot be checked for {passage_names(unknown, result.corpus)}; {remedy}")
    return found


def _hits_with(remarks: Sequence[tuple[Hit, str]], result: Result) -> str:
    """The names of the first few hits, each with its remark in brackets."""
    return first_few(remarks, 3, lambda pair: f"{passage_name(pair[0], result.corpus)} ({pair[1]})")


def _from_the_corpus(corpus: Corpus | None) -> str:
    """How the corpus could supply a field that some hits are missing."""
    return "give --rag-corpus" if corpus is None else "put it in the corpus, under the hits' ids"


def _stated_values(hit: Hit, result: Result, key: str) -> list[Sequence[str]]:
    """The values that the hit and its passage give for a key. Either may be the right one, so both must pass."""
    values = [value_of(hit, key), hit.metadata.get(f"metadata.{key}")]
    if result.corpus is not None and hit.id in result.corpus.by_id:
        values.append(value_of(result.corpus.by_id[hit.id], key))
    return [comparable_values(value) for value in values if value is not None]


def _unpassed_hint(result: Result) -> str:
    if result.case.passed or not result.case.meta:
        return ""
    return f"; the retriever was given none of the case's fields ({first_few(result.case.meta)}): see --rag-pass"


def _forbidden_faults(result: Result) -> list[str]:
    """Why the case's `forbidden` fails it: a hit is forbidden or cannot be cleared, or a name is misspelt."""
    case = result.case
    forbidden = [ForbiddenName(name, result.corpus) for name in dict.fromkeys(case.forbidden)]
    returned = []
    others = []
    for hit in result.hits:
        if _is_the_cases_gold(hit, case):
            continue
        if any(each.names(hit) for each in forbidden):
            returned.append(hit)
        else:
            others.append(hit)
    found = []
    if returned:
        found.append(f"forbidden hits were returned: {passage_names(returned, result.corpus)}")
    typos = _typos(case, result.corpus)
    ids = [*result.ids, *gold_ids(case.gold)]
    for each in forbidden:
        doubtful = [hit for hit in others if each.may_name(hit)]
        unknown = [hit for hit in others if each.needs_document_of(hit)]
        if each.name in typos:
            found.append(_typo_message(each.name, typos[each.name]))
        elif doubtful:
            found.append(_doubt_message(each.name, doubtful, result.corpus))
        elif unknown and not (each.is_passage if each.is_known else has_form_of(each.name, ids)):
            found.append(_unchecked_message(each.name, unknown, result.corpus))
    return found


def _is_the_cases_gold(hit: Hit, case: Case) -> bool:
    """Whether the gold names the hit exactly, and nothing forbidden does: v2/install.md may replace install.md."""
    own_names = [name for name in (hit.doc, hit.id) if name]
    if any(is_whole_name(name, own) for name in case.forbidden for own in own_names):
        return False
    for entry in case.relevant:
        for leaf in entry.leaves():
            if leaf.doc is not None and any(is_whole_name(leaf.doc, own) for own in own_names):
                return True
            if leaf.id == hit.id and hit.doc in (None, hit.id):
                return True
    return False


def _typos(case: Case, corpus: Corpus | None) -> dict[str, str]:
    """The name in the corpus that each misspelt forbidden name was meant to be."""
    typos = {}
    for name in case.forbidden:
        meant = ForbiddenName(name, corpus).near_match()
        if meant and not _is_also_named(meant, case, documents_of(corpus)):
            typos[name] = meant
    return typos


def _is_also_named(meant: str, case: Case, documents: Documents) -> bool:
    """Whether the case also names the near match, and so means both: pay.md replaced a deleted pay.pdf."""
    if any(is_same_document(name, meant) for name in case.forbidden):
        return True
    for entry in case.relevant:
        for leaf in entry.leaves():
            passage = documents.by_id.get(leaf.id or "")
            if passage is not None and meant in (passage.id, passage.doc):
                return True
            if leaf.doc and (is_same_document(leaf.doc, meant) or documents.fitting(leaf.doc) == [as_path(meant)]):
                return True
    return False


def _typo_message(name: str, meant: str) -> str:
    problem = f"the forbidden {one_line(name)} checks nothing: it is not in the corpus, which has {one_line(meant)}"
    return f"{problem}; spell it as the corpus does"


def _doubt_message(name: str, hits: Sequence[Hit], corpus: Corpus | None) -> str:
    # The evidence is the name that looks like the forbidden one: the hit's document, or else its id.
    shown = dict.fromkeys(hit.doc or hit.id for hit in hits)
    remedy = f"if it is another document, return its whole name as doc, or {_from_the_corpus(corpus)}"
    return f"the forbidden {one_line(name)} may have been returned, as {first_few(shown)}; {remedy}"


def _unchecked_message(name: str, hits: Sequence[Hit], corpus: Corpus | None) -> str:
    problem = f"the forbidden {one_line(name)} cannot be checked, as {passage_names(hits, corpus)} came with no doc"
    return f"{problem}; return doc with each hit, or {_from_the_corpus(corpus)}"


def _scope_faults(result: Result, scope: Sequence[str]) -> list[str]:
    outside = []
    unknown = []
    for hit in result.hits:
        if not hit.collection:
            unknown.append(hit)
        elif hit.collection not in scope:
            outside.append((hit, f"in {hit.collection}"))
    names = first_few(scope, len(scope))
    found = []
    if outside:
        remedy = "the retriever must take scope and filter by it"
        found.append(f"hits outside the scope ({names}): {_hits_with(outside, result)}; {remedy}")
    if unknown:
        reason = f"{passage_names(unknown, result.corpus)} came with no collection"
        found.append(f"the scope ({names}) cannot be checked, as {reason}; {how_to_give_collections(result.corpus)}")
    return found
