"""The cause of each miss, from what the run already knows and, with --rag-why, from a few more searches."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...settings.declarations import Declaration, Flag, Section, Setting

if TYPE_CHECKING:
    from .report import MissesReport

WHY = Setting(
    "why",
    False,
    lambda given: given.switch(),
    Flag("--rag-why", None, "spend a few more calls on each miss, to find its cause"),
)

MISSES: Section[MissesReport | None] = Section("misses", None, f"{__name__}.report:MissesReport")

DECLARATION = Declaration(
    settings=[WHY], sections=[MISSES], feature=f"{__name__}.feature:Misses", blocks=f"{__name__}.report:blocks"
)
