"""The evidence for a missed or failed case: what it asked, what it should have found, and what came instead.

The terminal, Markdown and HTML reports each show it in their own form.
"""

from typing import NamedTuple

from ..core.cases import Gold
from ..core.wording import clip, first_few
from ..gold.mismatches import id_mismatch, lacking_field, near_miss
from .data import CaseReport

_SHOWN_HITS = 5


class MissingGold(NamedTuple):
    """A relevant entry that was not found: how messages name it, and as much of its text as the report has."""

    name: str
    text: str | None
    # Where that text is: its passage's id or, failing that, the entry's document.
    place: str | None


def evidence(case: CaseReport) -> list[str]:
    """The lines that the terminal shows under a missed or failed case."""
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
    hint = hint_for(case)
    if hint:
        lines.append(hint)
    return lines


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
