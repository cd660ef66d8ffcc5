"""One case in the Markdown report, with what a reviewer needs to judge it."""

from ..text.wording import clip
from .contents import CaseReport
from .evidence import hint_for, lacking_gold
from .markdown_text import escaped

_MOST_GOLD = 2
_MOST_HITS = 2


def case_entry(case: CaseReport) -> str:
    """Its query, what failed it, the gold that it lacks, the cause, and what came instead."""
    items = []
    if case.fails and (case.faults or case.why is None):
        items.append(("fails", clip(case.fails, 300)))
    if not case.error:
        items += _gold(case)
        items += _why(case)
        items += _hits(case)
    lines = [f"**{escaped(clip(case.id, 100))}** ({escaped(case.origin)}): {escaped(clip(case.query, 300))}", ""]
    for label, text in items:
        lines.append(f"- {label}: {escaped(text)}")
    return "\n".join(lines).rstrip()


def case_row(case: CaseReport) -> list[str]:
    """The same in brief: its id, query, first lacking gold, and cause."""
    gold = ""
    lacking = lacking_gold(case)
    if lacking:
        gold = lacking[0].text or lacking[0].name
    why = case.fails or str(case.status)
    if case.why is not None:
        why = f"{case.why.heading}; {case.why.steps}".removesuffix("; ")
    return [case.id, case.query, gold, why]


def _gold(case: CaseReport) -> list[tuple[str, str]]:
    if not case.relevant:
        return [("gold", "none; the case is unanswerable")]
    lacking = lacking_gold(case)
    items = []
    for name, text, place in lacking[:_MOST_GOLD]:
        shown = clip(name, 160)
        if text:
            shown = f"“{clip(text, 400)}”"
        if text and place:
            shown = f"{clip(place, 160)}: {shown}"
        items.append(("gold", shown))
    if len(lacking) > _MOST_GOLD:
        items.append(("gold", f"and {len(lacking) - _MOST_GOLD:,} more that the hits lack"))
    return items


def _why(case: CaseReport) -> list[tuple[str, str]]:
    items = []
    if case.why is not None:
        items.append((f"**{escaped(clip(case.why.heading, 80))}**", clip(case.why.message, 300)))
        if case.why.ranks:
            items.append(("ranks", clip(case.why.steps, 300)))
        if case.why.baseline_rank:
            items.append(("in the baseline", f"rank {case.why.baseline_rank}"))
    if case.missed:
        hint = hint_for(case)
        if hint:
            items.append(("hint", clip(hint, 300)))
    return items


def _hits(case: CaseReport) -> list[tuple[str, str]]:
    if not case.hits:
        return [("got", "nothing")]
    items = []
    for rank, hit in enumerate(case.hits[:_MOST_HITS], 1):
        shown = clip(hit.id, 100)
        if hit.score is not None:
            shown += f" ({hit.score:.3g})"
        if hit.text:
            shown += f": “{clip(hit.text, 160)}”"
        items.append((f"hit {rank}", shown))
    return items
