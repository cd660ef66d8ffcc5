"""Whether a rival can be compared: its figures must be its own, and not those of labels or limits that do not fit."""

from collections.abc import Sequence

from ..model.corpus import Passage
from ..model.hits import GUESSED_TEXT, Hit
from ..running.results import Result, answerable
from ..running.runs import Run
from ..scoring.id_forms import gold_ids, id_mismatch
from ..scoring.lacking import lacking_field
from ..text.folding import words
from ..text.wording import count, first_few
from .health.recognizing import is_that_passage

_SAME_WORDS = 0.8
# An older run may well return a few passages that have since been removed.
_SOME_HITS = 0.2
_OWN_IDS = 'an id belongs to one chunking; write the gold as a {"quote": ...} or a {"doc": ...}'

# One case's result under the full system, and under the rival.
_Pair = tuple[Result, Result]


def why_incomparable(full: Run, run: Run) -> str | None:
    """What stands in the way, as far as both have run; None if nothing does."""
    of_full = {result.case.id: result for result in full.known_results(run.dataset.cases)}
    pairs = []
    for result in answerable(run.known_results(run.dataset.cases)):
        if result.case.id in of_full:
            pairs.append((of_full[result.case.id], result))
    for find in (_foreign_ids, _other_chunks, _lacking_fields, _other_form_of_ids):
        obstacle = find(pairs)
        if obstacle:
            return obstacle
    return _own_limit(full, run)


def _own_limit(full: Run, run: Run) -> str | None:
    """A library's object is asked for k hits on a copy, which is not what it would return in production."""
    if run.variant.system is full.variant.system:
        return None
    for limit in run.variant.system.profile.limits:
        if limit.value < run.k and not limit.is_everything:
            remedy = f"raise that, or compare what it returns with set = {{ k = {limit.value} }}"
            return f"{limit.place} is {limit.value}, which is under k={run.k}\n{remedy}"
    return None


def _other_chunks(pairs: Sequence[_Pair]) -> str | None:
    """Whether the full system's corpus gives the rival's hits a text that is not theirs."""
    of_full = _share_unlike([old for old, _ in pairs])
    of_rival = _share_unlike([new for old, new in pairs if new.corpus is old.corpus])
    if of_rival <= of_full + _SOME_HITS:
        return None
    return (
        f"{of_rival:.0%} of its hits are not the passages that the corpus has under their ids\ngive it its own corpus"
    )


def _share_unlike(results: Sequence[Result]) -> float:
    """Of the hits whose text is taken from the corpus, those that it lacks or that came with other words."""
    unlike = []
    for result in results:
        for hit in result.response.hits:
            if result.corpus is None or (hit.text is not None and GUESSED_TEXT not in hit.metadata):
                continue
            passage = result.corpus.by_id.get(hit.id)
            if passage is None:
                unlike.append(hit.text is None and any(entry.id is None for entry in result.case.relevant))
            else:
                unlike.append(not is_that_passage(hit, passage))
    return sum(unlike) / max(1, len(unlike))


def _foreign_ids(pairs: Sequence[_Pair]) -> str | None:
    foreign = []
    for old, new in pairs:
        if any(_is_foreign(id, old, new) for id in gold_ids(new.case.relevant)):
            foreign.append(new.case.id)
    if not foreign:
        return None
    cases = f"{count(len(foreign), 'case')} ({first_few(foreign)})"
    return f"the gold ids of {cases} name other text in it, or none\n{_OWN_IDS}"


def _is_foreign(id: str, old: Result, new: Result) -> bool:
    """Whether the id means one passage to the full system, and another to the rival."""
    old_hit = _hit_of(id, old)
    old_passage = _passage_of(id, old)
    if old_hit is None and old_passage is None:
        return False
    if new.corpus is not old.corpus:
        new_passage = _passage_of(id, new)
        if new_passage is None:
            return True
        if old_passage is not None:
            return not _is_alike(old_passage.text, new_passage.text)
        return old_hit is not None and not is_that_passage(old_hit, new_passage)
    new_hit = _hit_of(id, new)
    if new_hit is None or (old_hit is not None and old_hit.text == new_hit.text):
        return False
    if old_passage is not None:
        return not is_that_passage(new_hit, old_passage)
    return old_hit is not None and not _one_holds_the_other(old_hit.text, new_hit.text)


def _hit_of(id: str, result: Result) -> Hit | None:
    return next((hit for hit in result.hits if hit.id == id), None)


def _passage_of(id: str, result: Result) -> Passage | None:
    if result.corpus is None:
        return None
    return result.corpus.by_id.get(id)


def _is_alike(one: str, other: str) -> bool:
    """A passage that was cleaned up is still that passage. One that was cut elsewhere is not."""
    first, second = set(words(one)), set(words(other))
    return len(first & second) >= _SAME_WORDS * max(len(first), len(second))


def _one_holds_the_other(one: str | None, other: str | None) -> bool:
    """Either may be a snippet, or absent."""
    first, second = set(words(one or "")), set(words(other or ""))
    return len(first & second) >= _SAME_WORDS * min(len(first), len(second))


def _lacking_fields(pairs: Sequence[_Pair]) -> str | None:
    """Doc gold is also met by ids, so a field is only missed if no case did without it."""
    by_field: dict[str, list[Result]] = {}
    for old, new in pairs:
        lacking = lacking_field(new.case.relevant, new.hits)
        if lacking and not lacking_field(old.case.relevant, old.hits):
            by_field.setdefault(lacking, []).append(new)
    for lacking, results in by_field.items():
        if all(result.missed for result in results):
            return f"{lacking} ({first_few([result.case.id for result in results])})\nreturn it, or give it a corpus"
    return None


def _other_form_of_ids(pairs: Sequence[_Pair]) -> str | None:
    if not all(new.missed for _, new in pairs):
        return None
    for _, new in pairs[:50]:
        hint = id_mismatch(new.case.relevant, new.hits)
        if hint:
            return f"it finds no gold at all: {hint}\n{_OWN_IDS}"
    return None
