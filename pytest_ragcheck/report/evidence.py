"""What a case asked, what it should have found, and what came instead."""

from typing import NamedTuple

from ..core.cases import Gold
from ..core.hits import Hit
from ..core.wording import clip, first_few
from ..gold.mismatches import id_mismatch, lacking_field, near_miss
from .data import CaseReport

_SHOWN_HITS = 5


def evidence(case: CaseReport) -> list[str]:
    """The lines that stand under a missed or failed case."""
    lines = [f"query: {clip(case.query, 200)}", f"gold:  {first_few(case.relevant, 5) or 'none (unanswerable)'}"]
    if case.error:
        return lines
    lead = "got:"
    for rank, hit in enumerate(case.hits[:_SHOWN_HITS], 1):
        name = clip(hit.id, 200)
        if hit.score is not None:
            name += f" ({hit.score:.3g})"
        lines.append(f"{lead:<7}{rank}. {name}  {clip(hit.text or '', 70)}".rstrip())
        lead = ""
    if not case.hits:
        lines.append("got:   nothing")
    if case.repeats:
        lines.append(f"repeated hits, which earn nothing: {first_few(case.repeats)}")
    if case.why is not None:
        lines += [f"why:   {case.why}", f"       {case.why.message}"]
    if case.missed:
        hint = hint_for(case)
        if hint:
            lines.append(hint)
    return lines


class LackingGold(NamedTuple):
    """A relevant entry that was not found: how messages name it, and as much of its text as the report has."""

    name: str
    text: str | None
    # Where that text stands: its passage's id or, failing that, the entry's document.
    place: str | None


def lacking_gold(case: CaseReport) -> list[LackingGold]:
    """The gold that is not among the hits, with the entry that showed the cause first."""
    ranks = case.gold_ranks or [case.rank] * len(case.relevant)
    passages = case.gold_passages or [None] * len(case.relevant)
    lacking = []
    for entry, rank, passage in zip(case.relevant, ranks, passages, strict=True):
        if rank is None:
            place = entry.doc if passage is None else passage.id
            lacking.append(LackingGold(str(entry), gold_text(entry, passage), place))
    if case.why is not None:
        shown_first = case.why.gold
        lacking.sort(key=lambda gold: gold.name != shown_first)
    return lacking


def gold_text(entry: Gold, passage: Hit | None) -> str | None:
    """The entry's quote, which is the very answer, or else its passage."""
    for leaf in entry.leaves():
        if leaf.quote:
            return leaf.quote
    if passage is None:
        return None
    return passage.text


def hint_for(case: CaseReport) -> str | None:
    """For a miss, what the form of its hits and gold suggests."""
    hint = id_mismatch(case.relevant, case.hits)
    # A report of the first release kept the ids of its hits and nothing else, whatever they had.
    if hint or not case.hits or case.judged is None:
        return hint
    hint = near_miss(case.relevant, case.hits)
    lacking = lacking_field(case.relevant, case.hits)
    if hint is None and lacking:
        return f"{lacking}; return it, or give --rag-corpus"
    return hint
