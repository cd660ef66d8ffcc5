"""What the page shows of a case and its passages, as plain data. No id, score or rank of a hit is in it."""

from typing import Any

from ..model.cases import Case
from ..model.gold import Gold
from ..text.folding import words
from ..text.wording import clip
from .labels import Labeller
from .pool import Candidate
from .sentences import highlighted, sentences


def case_facts(case: Case, times: int) -> list[str]:
    """What a person must know of a case to judge its passages."""
    facts = []
    if times > 1:
        facts.append(f"asked {times:,} times")
    if case.scope:
        facts.append(f"scope: {', '.join(case.scope)}")
    for name, value in case.request.arguments().items():
        facts.append(f"{name}: {clip(str(value), 300)}")
    for name, values in case.every_hit.items():
        facts.append(f"every hit's {name}: {', '.join(values)}")
    return facts


def answers_view(case: Case) -> list[list[dict[str, str]]]:
    """For each relevant entry, the ways to meet it."""
    answers = []
    for entry in case.relevant:
        ways = []
        for leaf in entry.leaves():
            ways.append({"place": leaf.id or _place(leaf.doc, leaf.page), "quote": clip(leaf.quote or "", 64)})
        answers.append(ways)
    return answers


def card_view(candidate: Candidate, case: Case, labeller: Labeller, wanted: set[str]) -> dict[str, Any]:
    """A passage, and which of the case's answers it gives."""
    shown = candidate.shown
    numbers = []
    quotes = []
    for number, entry in enumerate(case.relevant, 1):
        leaves = [leaf for leaf in entry.leaves() if labeller.holds(leaf, candidate)]
        if leaves:
            numbers.append(number)
        quotes += [_spaced(leaf.quote) for leaf in leaves if leaf.quote]
    parts = []
    for sentence in sentences(shown.text):
        own = _spaced(sentence)
        is_quoted = any(own in quote or quote in own for quote in quotes)
        parts.append({"runs": highlighted(sentence, wanted), "quoted": is_quoted})
    note = ""
    if not shown.text.strip():
        note = f"There is no text for {shown.id}. Give the corpus that the retriever searches, or return text."
    elif not numbers and any(labeller.is_met(entry, candidate) for entry in case.gold):
        note = "Judged not relevant before."
    return {
        "key": candidate.key,
        "title": highlighted(shown.title or "", wanted),
        "place": _place(shown.doc, shown.page),
        "sentences": parts,
        "answers": numbers,
        "spans": [[start, end] for _, start, end in labeller.label_spans(candidate, case)],
        "note": note,
    }


def unseen_card_view(key: str, leaf: Gold, number: int, is_stale: bool) -> dict[str, Any]:
    """A label for which no passage can be shown."""
    note = "There is no corpus to show this label's passage from."
    if is_stale:
        note = "Stale label: the corpus lacks this. Mark the right passage, then remove this mark."
    parts = [{"runs": [leaf.quote or ""], "quoted": False}]
    return {
        "key": key,
        "title": [""],
        "place": leaf.id or _place(leaf.doc, leaf.page),
        "sentences": parts,
        "answers": [number],
        "spans": [],
        "note": note,
    }


def _place(doc: str | None, page: int | None) -> str:
    if page is None:
        return doc or ""
    return f"{doc or ''} · page {page}"


def _spaced(text: str) -> str:
    return f" {' '.join(words(text))} "
