"""The evidence for a missed or failed case: what it asked, what it should have found, and what came instead.

The terminal, Markdown and HTML reports each show it in their own form.
"""

from dataclasses import replace
from typing import NamedTuple

from ..core.cases import Gold
from ..core.hits import Hit
from ..core.naming import is_opaque, passage_name
from ..core.verdicts import MissCause
from ..core.wording import clip, first_few, first_lines
from ..gold.mismatches import id_mismatch, lacking_field, near_miss
from .data import CaseReport


class MissingGold(NamedTuple):
    """A relevant entry that was not found: how messages name it, and as much of its text as the report has."""

    name: str
    text: str | None
    # Where that text is: its passage's id or, failing that, the entry's document.
    place: str | None


class EvidenceLine(str):
    """A line of evidence. One that ends in a passage's text may be cut to the terminal's width, and is not wrapped."""

    may_be_cut = False


class _Excerpt(EvidenceLine):
    may_be_cut = True


def evidence(case: CaseReport, in_full: bool = True) -> list[EvidenceLine]:
    """The lines under a missed or failed case. Unless `in_full`, they have fewer hits, and no query or hash."""
    lines = [EvidenceLine(f"query: {clip(case.query, 200)}")] if in_full else []
    gold = [_gold_line(*each, in_full) for each in zip(case.relevant, _gold_passages(case), strict=True)]
    lines += _under("gold:", first_lines(gold, 5 if in_full else 2) or ["none (unanswerable)"])
    if case.error:
        return lines
    hits = [f"{rank}. {_passage_line(hit, in_full)}" for rank, hit in enumerate(case.hits[: 5 if in_full else 3], 1)]
    lines += _under("got:", hits or ["nothing"])
    more = []
    if case.repeats:
        more.append(f"repeated hits, which earn nothing: {first_few(case.repeats)}")
    if case.why is not None and (in_full or why_in_brief(case)):
        more += [f"why:   {case.why if in_full else why_in_brief(case)}", f"       {case.why.explanation}"]
    elif case.why is not None and case.why.next_to_gold:
        more.append(case.why.next_to_gold)
    hint = hint_for(case)
    if hint:
        more.append(hint)
    return lines + list(map(EvidenceLine, more))


def gold_names(case: CaseReport) -> list[str]:
    """What a message calls each relevant entry. An id is called as its passage is, if the report has that."""
    names = []
    for entry, passage in zip(case.relevant, _gold_passages(case), strict=True):
        names.append(passage_name(passage) if entry.id and passage else clip(str(entry), 160))
    return names


def why_in_brief(case: CaseReport) -> str | None:
    """The cause of the case's miss or loss, with its gold's ranks; None if no cause is known."""
    if case.why is None or case.why.cause is MissCause.UNKNOWN:
        return None
    return case.why.in_brief


def how_to_cover(origin: str, k: int) -> str:
    """The advice for a miss that fails by itself."""
    gate = f'--rag-gate="{origin}: R@{k} >= 0.8"'
    return f"a miss fails unless a gate or a baseline selected in this run covers it, such as {gate}"


def missing_gold(case: CaseReport) -> list[MissingGold]:
    """The gold that is not among the hits, with the entry that showed the cause first."""
    missing = []
    for entry, rank, passage in zip(case.relevant, case.gold_ranks, case.gold_passages, strict=True):
        if rank is not None:
            continue
        if passage is None:
            missing.append(MissingGold(str(entry), quote_of(entry), entry.doc))
        else:
            missing.append(MissingGold(str(entry), quote_of(entry) or passage.text, passage.id))
    if case.why is not None:
        shown_first = case.why.gold
        missing.sort(key=lambda gold: gold.name != shown_first)
    return missing


def quote_of(entry: Gold) -> str | None:
    """The entry's first quote, if it has one."""
    return next((leaf.quote for leaf in entry.leaves() if leaf.quote), None)


def hint_for(case: CaseReport) -> str | None:
    """What the form of the hits and the gold suggests went wrong; None if nothing, or if the case did not miss."""
    if not case.missed:
        return None
    hint = id_mismatch(case.relevant, case.hits)
    # The other hints go by the hits' text, doc and page.
    if hint or not case.hits or case.ids_only:
        return hint
    hint = near_miss(case.relevant, case.hits)
    missing_field = lacking_field(case.relevant, case.hits)
    if hint is None and missing_field:
        return f"{missing_field}; return it, or give --rag-corpus"
    return hint


def _gold_passages(case: CaseReport) -> list[Hit | None]:
    """The passage of each relevant entry: the hit that met it, or else the corpus's."""
    passages = list(case.gold_passages)
    for number, rank in enumerate(case.gold_ranks):
        if isinstance(rank, int) and 1 <= rank <= len(case.hits):
            passages[number] = case.hits[rank - 1]
    return passages


def _gold_line(entry: Gold, passage: Hit | None, in_full: bool) -> str:
    if entry.id and passage is not None:
        return _passage_line(replace(passage, score=None), in_full)
    return str(entry)


def _passage_line(hit: Hit, in_full: bool) -> str:
    """The hit's id, score, title or document, and first words."""
    place = hit.title or (hit.doc if is_opaque(hit.id) else None)
    parts = []
    if in_full or not (is_opaque(hit.id) and (hit.title or hit.text)):
        parts.append(clip(hit.id, 200))
    if hit.score is not None and in_full:
        parts.append(f"({hit.score:.3g})")
    words = ": ".join(filter(None, [clip(place or "", 40), clip(hit.text or "", 100)]))
    return "  ".join(filter(None, [" ".join(parts), words]))


def _under(label: str, lines: list[str]) -> list[EvidenceLine]:
    return [_Excerpt(f"{'' if number else label:<7}{line}") for number, line in enumerate(lines)]
