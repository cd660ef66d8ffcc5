"""Variants: other ways to run the cases, each compared with the full system.

An ablation is the retriever with something switched off, a sweep point is the retriever at another value of k or of an
option, and a rival is another retriever or another chunking. All three become a `Compared`, and share their figures.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ...settings.declarations import Declaration, Flag, Kind, Section, Setting
from .settings import Definition, merge_definitions, merge_sweeps, parse_ablations, parse_sweeps, parse_systems

if TYPE_CHECKING:
    from .sections import BestPoints, VariantReports

ABLATIONS = Setting[Mapping[str, Definition]](
    "ablations",
    {},
    parse_ablations,
    Flag(
        "--rag-ablate",
        "NAME[:KEY=VALUE,...]",
        "run again with other options: no_boost, zero_margin or your own",
        "adds",
    ),
    merge=lambda earlier, later: merge_definitions(earlier, later, add_options=False),
    needs_cases=lambda names: [f"the ablation {name} (--rag-ablate, or [ablations])" for name in names],
    takes_queries=True,
    needs_retriever=True,
    options=lambda ablations: [each.options for each in ablations.values()],
)
SYSTEMS = Setting[Mapping[str, Definition]](
    "systems",
    {},
    parse_systems,
    Flag(
        "--rag-system",
        "NAME=MODULE:NAME",
        "a rival to compare with: a retriever, NAME=URL, or NAME=FILE for a stored run",
        "adds",
    ),
    merge=lambda earlier, later: merge_definitions(earlier, later, add_options=True),
    needs_cases=lambda names: [f"the system {name} (--rag-system, or [systems])" for name in names],
    takes_queries=True,
    files=lambda systems: [path for each in systems.values() for path in (each.run, each.corpus)],
    retrievers=lambda systems: [each.retriever for each in systems.values()],
    options=lambda systems: [each.options for each in systems.values()],
)
SWEEPS = Setting[Mapping[str, tuple[Any, ...]]](
    "sweeps",
    {},
    parse_sweeps,
    Flag("--rag-sweep", "KEY=V1,V2,...", "run again at each value of k or an option, and print a table", "adds"),
    merge=merge_sweeps,
    needs_cases=lambda keys: [f"the sweep of {key} (--rag-sweep, or [sweeps])" for key in keys],
    takes_queries=True,
    needs_retriever=True,
    options=lambda sweeps: [sweeps],
)

ABLATION = Kind("ablation", "the retriever with one thing switched off", position=30)
SYSTEM = Kind("system", "a rival retriever, set beside the one under test", position=40)
SWEEP = Kind("sweep", "the cases at several values of k or an option", position=60, is_measurement=True)

VARIANTS: Section[VariantReports] = Section("variants", {}, f"{__name__}.sections:VariantReports")
BEST_POINTS: Section[BestPoints] = Section("sweeps", {}, f"{__name__}.sections:BestPoints")

DECLARATION = Declaration(
    settings=[ABLATIONS, SYSTEMS, SWEEPS],
    kinds=[ABLATION, SYSTEM, SWEEP],
    sections=[VARIANTS, BEST_POINTS],
    feature=f"{__name__}.feature:Variants",
    is_on=lambda settings: any([settings[ABLATIONS], settings[SYSTEMS], settings[SWEEPS]]),
    blocks=f"{__name__}.report:blocks",
)
