"""Whether a variant can be compared with the full system.

A variant that chunks the corpus in another way may give the gold's ids to other text, or have ids of its own. It would
then score low for its labels and not for its ranking, so its check fails with the reason, and it gets no figures. The
same goes for a rival that omits a field which the gold needs, has a limit under k, or takes no scope.
"""

from collections.abc import Sequence

from ...core.cases import Case, Gold
from ...core.corpus import Passage
from ...core.hits import Hit
from ...core.naming import case_names
from ...core.wording import clip, count
from ...core.words import HTML_TAG, words
from ...evaluation.results import Result, answerable
from ...evaluation.runs import Run
from ...gold.documents import documents_of
from ...gold.mismatches import gold_ids, lacking_field

# One case's result under the full system, and under the variant.
_Pair = tuple[Result, Result]

# An older run may well return a few passages that have since been edited or removed.
_SOME_HITS = 0.2

_SAME_WORDS = 0.8
_REMEDY = 'an id belongs to one chunking; write the gold as a {"quote": ...} or a {"doc": ...}'


def why_incomparable(full: Run, run: Run) -> str | None:
    """Why a rival cannot be set beside the full system, as far as both have run; None if it can."""
    pairs = _pairs(full, run, run.dataset.cases)
    return _misfit(pairs) or _unknown_ids(pairs) or why_asked_otherwise(full, run, run.dataset.cases)


def why_asked_otherwise(full: Run, run: Run, cases: Sequence[Case]) -> str | None:
    """Why a rival would not be given these cases as the full system is, whatever their gold; None if it would."""
    if run.variant.system is full.variant.system:
        return None
    return _own_limit(run) or _unheeded_scopes(full, run, cases)


def why_gold_does_not_fit(full: Run, run: Run, cases: Sequence[Case]) -> str | None:
    """Why the gold cannot score a rival, an ablation or a sweep point, as with another chunking; None if it can."""
    return _misfit(_pairs(full, run, cases))


def _misfit(pairs: Sequence[_Pair]) -> str | None:
    return _foreign_ids(pairs) or _reused_ids(pairs) or _other_chunks(pairs) or _missing_fields(pairs)


def _pairs(full: Run, run: Run, cases: Sequence[Case]) -> list[_Pair]:
    """Both results of each answerable case that both have answered."""
    of_full = {result.case.id: result for result in full.known_results(cases)}
    pairs = []
    for result in answerable(run.known_results(cases)):
        if result.case.id in of_full:
            pairs.append((of_full[result.case.id], result))
    return pairs


def _foreign_ids(pairs: Sequence[_Pair]) -> str | None:
    """What to say if some gold id names other text in the rival, or is absent from its corpus."""
    foreign = []
    for old, new in pairs:
        if any(_is_foreign(entry, old, new) for entry in new.case.relevant):
            foreign.append(new.case)
    if not foreign:
        return None
    cases = f"{count(len(foreign), 'case')} ({case_names(foreign)})"
    return f"the gold ids of {cases} name other text in it, or none\n{_REMEDY}"


def _reused_ids(pairs: Sequence[_Pair]) -> str | None:
    """What to say if the rival has our ids for other text. Its hits show that, even if no gold id is among them."""
    of_full = []
    of_rival = []
    for old, new in pairs:
        if new.corpus is not old.corpus or not any(_needs_an_id(entry) for entry in new.case.relevant):
            continue
        for hit in old.hits:
            of_full.append(_returns_other_text(hit, None, _passage_of(hit.id, old)))
        for hit in new.hits:
            old_hit = _hit_of(hit.id, old)
            old_passage = _passage_of(hit.id, old)
            if old_hit is not None or old_passage is not None:
                of_rival.append(_returns_other_text(hit, old_hit, old_passage))
    if _share(of_rival) <= _share(of_full) + _SOME_HITS:
        return None
    return f"{_share(of_rival):.0%} of its hits with an id that the full system knows have other text\n{_REMEDY}"


def _share(flags: Sequence[bool]) -> float:
    """The share that are true; 0 of none."""
    return sum(flags) / max(1, len(flags))


def _unknown_ids(pairs: Sequence[_Pair]) -> str | None:
    """What to say if the rival has ids of its own, such as the UUIDs that libraries make, and some gold needs ours."""
    wanted = [entry for _, new in pairs for entry in new.case.relevant if _needs_an_id(entry)]
    ours = set(gold_ids(wanted))
    theirs: set[str] = set()
    for old, new in pairs:
        ours.update(old.ids)
        theirs.update(new.ids)
    if not wanted or not theirs or not theirs.isdisjoint(ours):
        return None
    corpus = pairs[0][0].corpus
    if corpus is not None and any(id in corpus.by_id for id in theirs):
        return None
    example = f"{clip(min(theirs), 60)}, and the gold {clip(str(wanted[0]), 60)}"
    return f"none of its hits has an id that the full system knows (it has {example})\n{_REMEDY}"


def _is_that_text(text: str | None, original: str | None) -> bool:
    """Whether a hit's text is the original, a snippet of it, or it with more around it. Absent text may be any."""
    return _contains(text or "", original or "") or _contains(original or "", text or "")


def _needs_an_id(entry: Gold) -> bool:
    return all(leaf.id for leaf in entry.leaves())


def _is_foreign(entry: Gold, old: Result, new: Result) -> bool:
    for id in gold_ids([entry]):
        old_hit = _hit_of(id, old)
        old_passage = _passage_of(id, old)
        if old_hit is None and old_passage is None:
            continue
        passage = _passage_of(id, new)
        if new.corpus is old.corpus:
            is_foreign = _returns_other_text(_hit_of(id, new), old_hit, old_passage)
        elif passage is None:
            # A corpus from which a copy was removed still has the alternative.
            is_foreign = _needs_an_id(entry) and not any(_passage_of(each, new) for each in gold_ids([entry]))
        else:
            is_foreign = _has_other_text(passage, old_hit, old_passage)
        if is_foreign:
            return True
    return False


def _returns_other_text(hit: Hit | None, old_hit: Hit | None, old_passage: Passage | None) -> bool:
    # Both may give a summary in place of the passage.
    if hit is None or (old_hit is not None and old_hit.text == hit.text):
        return False
    if old_passage is not None:
        if hit.text == old_passage.text:
            return False
        return not _is_that_text(hit.text, old_passage.content) and not _is_that_text(hit.text, old_passage.text)
    return old_hit is not None and not _is_that_text(hit.text, old_hit.text)


def _has_other_text(passage: Passage, old_hit: Hit | None, old_passage: Passage | None) -> bool:
    """Whether a passage is no longer the old one. It still is if cleaned up or extended, and is not if cut."""
    if old_passage is not None:
        return not _contains(passage.content, old_passage.text)
    return old_hit is not None and not _contains(passage.content, old_hit.text or "")


def _contains(text: str, part: str) -> bool:
    """Whether the text has most of the part's words, apart from markup."""
    wanted = set(words(HTML_TAG.sub(" ", part)))
    return len(wanted.intersection(words(text))) >= _SAME_WORDS * len(wanted)


def _hit_of(id: str, result: Result) -> Hit | None:
    return next((hit for hit in result.hits if hit.id == id), None)


def _passage_of(id: str, result: Result) -> Passage | None:
    if result.corpus is None:
        return None
    return result.corpus.by_id.get(id)


def _unheeded_scopes(full: Run, run: Run, cases: Sequence[Case]) -> str | None:
    """What to say if some cases have a scope that the full system takes, and the rival does not."""
    system = run.variant.system
    if full.variant.system.can_search and not full.variant.system.profile.takes_scope:
        return None
    scoped = [case.id for case in cases if case.scope]
    if not scoped or not system.can_search or system.profile.takes_scope:
        return None
    remedy = "call it from a function that takes scope, and filters by it"
    return f"it takes no scope, and would search everything for {count(len(scoped), 'case')} that have one\n{remedy}"


def _own_limit(run: Run) -> str | None:
    """What to say if the rival's own limit is under k. It was raised on a copy, which production would not do."""
    for limit in run.variant.system.profile.limits:
        if limit.value < run.k and not limit.is_everything:
            remedy = f"raise that, or compare what it returns with set = {{ k = {limit.value} }}"
            return f"{limit.place} is {limit.value}, which is under k={run.k}\n{remedy}"
    return None


def _other_chunks(pairs: Sequence[_Pair]) -> str | None:
    """What to say if the full system's corpus gives the rival's hits a text that is not theirs."""
    of_full = _share_unlike([old for old, _ in pairs])
    of_rival = _share_unlike([new for old, new in pairs if new.corpus is old.corpus])
    if of_rival <= of_full + _SOME_HITS:
        return None
    remedy = "return each hit's text, or give it its own corpus under [systems.NAME]"
    return f"{of_rival:.0%} of its hits are not the passages that the corpus has under their ids\n{remedy}"


def _share_unlike(results: Sequence[Result]) -> float:
    """Of the hits with no text of their own, the share that need the corpus's and are not in it."""
    unlike = []
    for result in results:
        for hit in result.response.hits:
            if result.corpus is None or hit.text is not None:
                continue
            is_known = hit.id in result.corpus.by_id or bool(documents_of(result.corpus).fitting(hit.id))
            unlike.append(not is_known and lacking_field(result.case.relevant, [hit]) is not None)
    return _share(unlike)


def _missing_fields(pairs: Sequence[_Pair]) -> str | None:
    """What to say if the rival's hits omit a field that the gold needs. Ids may meet doc gold without it."""
    unmet: dict[str, list[Case]] = {}
    not_needed = set()
    for old, new in pairs:
        for entry, rank in new.gold_ranks.items():
            missing = lacking_field([entry], new.hits)
            if missing is None or lacking_field([entry], old.hits) or any(leaf.id for leaf in entry.leaves()):
                continue
            if rank is None:
                unmet.setdefault(missing, []).append(new.case)
            else:
                not_needed.add(missing)
    for missing, cases in unmet.items():
        if missing not in not_needed:
            return f"{missing} ({case_names(dict.fromkeys(cases))})\nreturn it, or give it a corpus"
    return None
