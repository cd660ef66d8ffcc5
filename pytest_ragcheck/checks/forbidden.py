"""A case's `forbidden` names, set against its hits and the corpus. What cannot be cleared fails."""

import re
from collections.abc import Iterable, Sequence

from ..gold.corpus_names import CorpusNames, names_of
from ..gold.documents import is_same_document
from ..gold.id_forms import gold_ids
from ..gold.name_forms import has_form_of, is_file_name, may_be_piece, may_be_same, may_lie_under, plain
from ..model.cases import Case
from ..model.corpus import Corpus
from ..model.hits import ALL_DOCS, Hit
from ..readers.values import listed_names
from ..running.results import Result
from ..text.wording import count, first_few, one_line

_NO_NAMES = CorpusNames({})
_NAMES_SHOWN = 5


def forbidden_faults(result: Result) -> list[str]:
    """Why the case's `forbidden` fails it: a hit is forbidden or cannot be cleared, or a name is misspelt."""
    corpus = result.corpus
    known = _NO_NAMES
    if corpus is not None:
        known = names_of(corpus)
    forbidden = list(dict.fromkeys(result.case.forbidden))
    returned = []
    others = []
    for hit in result.hits:
        if _is_the_cases_gold(hit, result.case, forbidden):
            continue
        if any(_is_named(hit, name, known) for name in forbidden):
            returned.append(hit.id)
        else:
            others.append(hit)
    found = []
    if returned:
        found.append(f"forbidden hits were returned: {first_few(returned)}")
    typos = _typos(result.case, known)
    ids = [*result.ids, *gold_ids(result.case.gold)]
    for name in forbidden:
        if name in typos:
            found.append(_typo_message(name, typos[name]))
            continue
        doubtful = [hit for hit in others if _may_be_named(hit, name, known)]
        unknown = [hit.id for hit in others if _has_unknown_document(hit, name, known)]
        if doubtful:
            found.append(_doubt_message(name, doubtful))
        elif unknown and not _is_passage_id(name, ids, known):
            found.append(_unchecked_message(name, unknown, corpus))
    return found


def misspelt_forbidden(case: Case, corpus: Corpus | None) -> list[str]:
    """A failure for each forbidden name that the corpus lacks, and plainly has under another spelling."""
    if corpus is None or not case.forbidden:
        return []
    return [_typo_message(name, meant) for name, meant in _typos(case, names_of(corpus)).items()]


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
    known = names_of(corpus)
    lacking: dict[str, Case] = {}
    for case in cases:
        for name in case.forbidden:
            if name not in lacking and not known.has(name):
                lacking[name] = case
    if not lacking:
        return []
    entries = list(lacking)
    for index, name in enumerate(entries[:_NAMES_SHOWN]):
        entries[index] = f"{name} in {lacking[name].id}"
        nearest = known.nearest(name)
        if nearest:
            entries[index] += f" (the nearest is {nearest})"
    what = f"the corpus lacks {count(len(lacking), 'forbidden name')}: {first_few(entries, _NAMES_SHOWN)}"
    return [f"{what}; what was deleted still fails its case if it comes back, but a misspelt name checks nothing"]


def _is_the_cases_gold(hit: Hit, case: Case, forbidden: Sequence[str]) -> bool:
    """Whether the gold names the hit exactly, and nothing forbidden does: v2/install.md may replace install.md."""
    if hit.id in forbidden or hit.doc in forbidden:
        return False
    for entry in case.relevant:
        for leaf in entry.leaves():
            if leaf.doc is not None and leaf.doc in (hit.doc, hit.id):
                return True
            if leaf.id == hit.id and hit.doc in (None, hit.id):
                return True
    return False


def _is_named(hit: Hit, name: str, known: CorpusNames) -> bool:
    if hit.id == name or is_same_document(name, hit.doc):
        return True
    passage = known.by_id.get(hit.id)
    if passage is not None and is_same_document(name, passage.doc):
        return True
    return is_same_document(name, hit.id) and not _is_another_passage(hit, name, known)


def _is_another_passage(hit: Hit, name: str, known: CorpusNames) -> bool:
    return name in known.by_id and hit.id in known.by_id and hit.id != name


def _may_be_named(hit: Hit, name: str, known: CorpusNames) -> bool:
    """Whether a hit that does not have the name could still be what it means."""
    if may_lie_under(hit.doc or hit.id, name):
        return True
    if not known.has(name) and any(_is_named(hit, part, known) for part in _names_inside(name, known)):
        return True
    if hit.id in known.by_id and known.is_passage(name):
        return False
    if not hit.doc:
        is_path = is_file_name(name) or is_file_name(hit.id) or "/" in plain(name)
        return may_be_piece(hit.id, name) or (is_path and may_be_same(name, hit.id))
    passage = known.by_id.get(hit.id)
    if passage is not None and passage.doc and known.documents(name):
        # The corpus has both documents, and they are two.
        return False
    if may_be_same(name, hit.doc):
        return True
    # The doc may be a title or a key, while the id has the file's name.
    return is_file_name(name) and not is_file_name(hit.doc) and may_be_piece(hit.id, name)


def _names_inside(name: str, known: CorpusNames) -> list[str]:
    """The names that a text would be as a list. Spaces part them only if the corpus has every one."""
    if all(map(known.has, name.split())):
        return name.split()
    return listed_names(name)


def _has_unknown_document(hit: Hit, name: str, known: CorpusNames) -> bool:
    if hit.doc and not _has_only_a_source(hit, name):
        return False
    # A corpus that says which passages the document has also says which it has not.
    return not (hit.id in known.by_id and known.documents(name))


def _has_only_a_source(hit: Hit, name: str) -> bool:
    """Whether a file is forbidden, and the hit's doc was taken from a field that names none, as "source": "wiki"."""
    if ALL_DOCS not in hit.metadata or not is_file_name(name):
        return False
    return not any(re.search(r"[./\\]", doc) for doc in hit.metadata[ALL_DOCS])


def _is_passage_id(name: str, ids: Sequence[str], known: CorpusNames) -> bool:
    if known.has(name):
        return known.is_passage(name)
    return has_form_of(name, ids)


def _typos(case: Case, known: CorpusNames) -> dict[str, str]:
    typos = {}
    for name in case.forbidden:
        if known.has(name):
            continue
        meant = known.respelt(name)
        if meant and not _is_spoken_for(meant, case, known):
            typos[name] = meant
    return typos


def _is_spoken_for(meant: str, case: Case, known: CorpusNames) -> bool:
    """Whether the case names this too, so that the other spelling is on purpose: pay.md replaced a deleted pay.pdf."""
    if any(is_same_document(name, meant) for name in case.forbidden):
        return True
    for entry in case.relevant:
        for leaf in entry.leaves():
            passage = known.by_id.get(leaf.id or "")
            if passage is not None and meant in (passage.id, passage.doc):
                return True
            if leaf.doc and is_same_document(leaf.doc, meant):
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
