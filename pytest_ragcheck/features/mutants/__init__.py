"""Mutants: a run's own results, damaged as retrieval really breaks, to see whether its gates would notice."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...settings.declarations import Declaration, Flag, Kind, Section, Setting
from ...settings.values import Placed

if TYPE_CHECKING:
    from .report import MutantReports

_TRIAL = ["the trial of mutants (--rag-mutate, mutate, or [mutants] must_notice)"]

MUTATE = Setting(
    "mutate",
    False,
    lambda given: given.switch(),
    Flag("--rag-mutate", None, "damage the results as retrieval breaks, and see whether the gates would notice"),
    needs_cases=lambda _: _TRIAL,
)
MUST_NOTICE = Setting[tuple[Placed, ...]](
    "mutants.must_notice", (), lambda given: given.placed_texts(), needs_cases=lambda _: _TRIAL
)

TRIAL = Kind("mutants", "whether the gates, the baseline and the cases notice damaged results", position=80)

# The mutants that changed some hit.
MUTANTS: Section[MutantReports] = Section("mutants", (), f"{__name__}.report:MutantReports")

DECLARATION = Declaration(
    settings=[MUTATE, MUST_NOTICE],
    kinds=[TRIAL],
    sections=[MUTANTS],
    feature=f"{__name__}.feature:Mutants",
    is_on=lambda settings: settings[MUTATE] or settings[MUST_NOTICE],
    blocks=f"{__name__}.report:blocks",
)
