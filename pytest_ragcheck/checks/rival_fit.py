"""Whether a variant can be compared: its figures must be its own, not those of labels or limits that do not fit."""

from collections.abc import Sequence

from ..gold.documents import documents_of
from ..gold.mismatches import lacking_field
from ..model.cases import Case
from ..running.results import Result, answerable
from ..running.runs import Run
from ..text.wording import count, first_few
from .rival_ids import SOME_HITS, ResultPair, foreign_ids, reused_ids, share, unknown_ids


def why_incomparable(full: Run, run: Run) -> str | None:
    """Why a rival cannot be set beside the full system, as far as both have run; None if it can."""
    cases = run.dataset.cases
    obstacle = why_gold_does_not_fit(full, run, cases) or unknown_ids(_pairs(full, run, cases))
    if obstacle or run.variant.system is full.variant.system:
        return obstacle
    return _own_limit(run) or _unheeded_scopes(full, run)


def why_gold_does_not_fit(full: Run, run: Run, cases: Sequence[Case]) -> str | None:
    """Why the gold cannot score a rival, an ablation or a sweep point, as with another chunking; None if it can."""
    pairs = _pairs(full, run, cases)
    for find in (foreign_ids, reused_ids, _other_chunks, _lacking_fields):
        obstacle = find(pairs)
        if obstacle:
            return obstacle
    return None


def _pairs(full: Run, run: Run, cases: Sequence[Case]) -> list[ResultPair]:
    """Both results of each answerable case that both have answered."""
    of_full = {result.case.id: result for result in full.known_results(cases)}
    pairs = []
    for result in answerable(run.known_results(cases)):
        if result.case.id in of_full:
            pairs.append((of_full[result.case.id], result))
    return pairs


def _unheeded_scopes(full: Run, run: Run) -> str | None:
    system = run.variant.system
    if full.variant.system.can_search and not full.variant.system.profile.takes_scope:
        return None
    scoped = [case.id for case in run.dataset.cases if case.scope]
    if not scoped or not system.can_search or system.profile.takes_scope:
        return None
    remedy = "call it from a function that takes scope, and filters by it"
    return f"it takes no scope, and would search everything for {count(len(scoped), 'case')} that have one\n{remedy}"


def _own_limit(run: Run) -> str | None:
    """A library's object is asked for k hits on a copy, which is not what it would return in production."""
    for limit in run.variant.system.profile.limits:
        if limit.value < run.k and not limit.is_everything:
            remedy = f"raise that, or compare what it returns with set = {{ k = {limit.value} }}"
            return f"{limit.place} is {limit.value}, which is under k={run.k}\n{remedy}"
    return None


def _other_chunks(pairs: Sequence[ResultPair]) -> str | None:
    """Whether the full system's corpus gives the rival's hits a text that is not theirs."""
    of_full = _share_unlike([old for old, _ in pairs])
    of_rival = _share_unlike([new for old, new in pairs if new.corpus is old.corpus])
    if of_rival <= of_full + SOME_HITS:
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
    return share(unlike)


def _lacking_fields(pairs: Sequence[ResultPair]) -> str | None:
    """Doc gold is also met by ids, so a field is only missed if no entry did without it."""
    unmet: dict[str, list[str]] = {}
    not_needed = set()
    for old, new in pairs:
        for entry, rank in new.gold_ranks.items():
            lacking = lacking_field([entry], new.hits)
            if lacking is None or lacking_field([entry], old.hits) or any(leaf.id for leaf in entry.leaves()):
                continue
            if rank is None:
                unmet.setdefault(lacking, []).append(new.case.id)
            else:
                not_needed.add(lacking)
    for lacking, ids in unmet.items():
        if lacking not in not_needed:
            return f"{lacking} ({first_few(dict.fromkeys(ids))})\nreturn it, or give it a corpus"
    return None
