"""What to try next: changes that are not built yet, tried from outside, and offered only if their gain holds up."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...settings.declarations import Declaration, Flag, Kind, Section, Setting

if TYPE_CHECKING:
    from .report import BranchRecalls, Improvements

IMPROVE = Setting(
    "improve",
    False,
    lambda given: given.switch(),
    Flag("--rag-improve", None, "try changes that are not built yet, and offer those whose gain holds up"),
    needs_cases=lambda _: ["the search for improvements (--rag-improve, or improve)"],
)
RERANKER = Setting[str | None](
    "improve_reranker",
    None,
    lambda given: given.filled_text(),
    Flag("--rag-improve-reranker", "MODEL", "a cross-encoder for --rag-improve to try on the first hits"),
    needs=IMPROVE,
)
EMBEDDER = Setting[str | None](
    "improve_embedder",
    None,
    lambda given: given.filled_text(),
    Flag("--rag-improve-embedder", "MODEL", "an embedding model for --rag-improve to try as a further branch"),
    needs=IMPROVE,
)

SEARCH = Kind("improve", "the search for changes that would help", position=85, is_measurement=True)

IMPROVEMENTS: Section[Improvements] = Section("improvements", (), f"{__name__}.report:Improvements")
BRANCH_RECALL: Section[BranchRecalls] = Section("branch_recall", (), f"{__name__}.report:BranchRecalls")

DECLARATION = Declaration(
    settings=[IMPROVE, RERANKER, EMBEDDER],
    kinds=[SEARCH],
    sections=[IMPROVEMENTS, BRANCH_RECALL],
    feature=f"{__name__}.feature:Improve",
    is_on=lambda settings: settings[IMPROVE],
    blocks=f"{__name__}.report:blocks",
)
