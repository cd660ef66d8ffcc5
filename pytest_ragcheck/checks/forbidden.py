"""A case's `forbidden` names, set against its hits and the corpus. What cannot be cleared fails."""

import difflib
from collections.abc import Iterable, Sequence

from ..gold.documents import Documents, documents_of
from ..gold.forbidden import ForbiddenName, has_form_of
from ..gold.mismatches import gold_ids
from ..gold.names import as_path, is_same_document, is_whole_name
from ..model.cases import Case
from ..model.corpus import Corpus
from ..model.hits import Hit
from ..running.results import Result
from ..text.wording import count, first_few, one_line

_NAMES_SHOWN = 5


def forbidden_faults(result: Result) -> list[str]:
    """Why the case's `forbidden` fails it: a hit is forbidden or cannot be cleared, or a name is misspelt."""
    case = result.case
    forbidden = [ForbiddenName(name, result.corpus) for name in dict.fromkeys(case.forbidden)]
    returned = []
    others = []
    for hit in result.hits:
        if _is_the_cases_gold(hit, case):
            continue
        if any(each.names(hit) for each in forbidden):
            returned.append(hit.id)
        else:
            others.append(hit)
    found = []
    if returned:
        found.append(f"forbidden hits were returned: {first_few(returned)}")
    typos = _typos(case, result.corpus)
    ids = [*result.ids, *gold_ids(case.gold)]
    for each in forbidden:
        doubtful = [hit for hit in others if each.may_name(hit)]
        unknown = [hit.id for hit in others if each.needs_document_of(hit)]
        if each.name in typos:
            found.append(_typo_message(each.name, typos[each.name]))
        elif doubtful:
            found.append(_doubt_message(each.name, doubtful))
        elif unknown and not (each.is_passage if each.is_known else has_form_of(each.name, ids)):
            found.append(_unchecked_message(each.name, unknown, result.corpus))
    return found


def misspelt_forbidden(case: Case, corpus: Corpus | None) -> list[str]:
    """A failure for each forbidden name that the corpus lacks, and plainly has under another spelling."""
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
            by_id_alone.append(result.case.id)
    if not by_id_alone:
        return []
    cases = f"{count(len(by_id_alone), 'case')} ({first_few(by_id_alone)})"
    remedy = "to check documents and find misspelt names, return doc with each hit, or give --rag-corpus"
    return [f"forbidden was checked against ids alone in {cases}, because hits have no doc; {remedy}"]


def lacking_forbidden(cases: Iterable[Case], corpus: Corpus) -> list[str]:
    """A line on the forbidden names that the corpus lacks, if there are any: deleted, or else misspelt."""
    documents = documents_of(corpus)
    lacking: dict[str, Case] = {}
    for case in cases:
        for name in case.forbidden:
            if name not in lacking and not ForbiddenName(name, corpus).is_known:
                lacking[name] = case
    if not lacking:
        return []
    entries = list(lacking)
    for index, name in enumerate(entries[:_NAMES_SHOWN]):
        entries[index] = f"{name} in {lacking[name].id}"
        nearest = difflib.get_close_matches(name, documents.paths.nearest(name) + documents.ids.nearest(name), 1)
        if nearest:
            entries[index] += f" (the nearest is {nearest[0]})"
    what = f"the corpus lacks {count(len(lacking), 'forbidden name')}: {first_few(entries, _NAMES_SHOWN)}"
    return [f"{what}; what was deleted still fails its case if it comes back, but a misspelt name checks nothing"]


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
    typos = {}
    for name in case.forbidden:
        meant = ForbiddenName(name, corpus).respelt()
        if meant and not _is_spoken_for(meant, case, documents_of(corpus)):
            typos[name] = meant
    return typos


def _is_spoken_for(meant: str, case: Case, documents: Documents) -> bool:
    """Whether the case names this too, so that the other spelling is on purpose: pay.md replaced a deleted pay.pdf."""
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
    lacks = f"the forbidden {one_line(name)} checks nothing: the corpus lacks it, and has {one_line(meant)}"
    return f"{lacks}; spell it as the corpus does"


def _doubt_message(name: str, hits: Sequence[Hit]) -> str:
    shown = []
    for hit in hits:
        if hit.doc:
            shown.append(f"{hit.id} (in {hit.doc})")
        else:
            shown.append(hit.id)
    remedy = "if it is another document, return its whole name as doc, or give --rag-corpus"
    return f"the forbidden {one_line(name)} may have been returned, as {first_few(shown)}; {remedy}"


def _unchecked_message(name: str, ids: Sequence[str], corpus: Corpus | None) -> str:
    remedy = "return doc with each hit, or give --rag-corpus"
    if corpus is not None:
        remedy = "return doc with each hit, or give --rag-corpus a corpus that has these passages, each with its doc"
    return f"the forbidden {one_line(name)} cannot be checked, as {first_few(ids)} came with no doc; {remedy}"
