"""Health checks: faults that leave a retriever returning believable results. They run unasked, and need no cases."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...settings.declarations import Declaration, Flag, Kind, Section, Setting
from ...settings.values import Options, Placed

if TYPE_CHECKING:
    from ...settings.parsing import Given
    from .report import Diagnoses


def _extra_checks(given: Given) -> tuple[Any, ...]:
    checks: list[Any] = []
    for item in given.items():
        if callable(item.value):
            checks.append(item.value)
        else:
            checks.append(item.placed_text())
    return tuple(checks)


def _probe_options(given: Given) -> Options:
    options = given.called("the set of [health]").table()
    if "k" in options:
        remedy = "remove it from [health] set"
        raise given.bad_value(f"k cannot be set for probes, since each check chooses its own; {remedy}")
    return options


LANCEDB = Setting[tuple[Path, ...]](
    "lancedb",
    (),
    lambda given: given.paths(),
    Flag("--rag-lancedb", "DIR", "a LanceDB database whose indexes are checked, read-only", "adds", starts_a_run=True),
)
SOURCES = Setting[tuple[Path, ...]](
    "sources",
    (),
    lambda given: given.paths(),
    Flag("--rag-sources", "DIR", "the documents that the corpus was made from", "adds", starts_a_run=True),
)
ADVISORY_CHECKS = Setting[tuple[Placed, ...]]("health.advisory", (), lambda given: given.placed_texts())
OFF = Setting[tuple[Placed, ...]]("health.off", (), lambda given: given.placed_texts())
# The user's own checks, each as module:name or as the function itself.
EXTRA_CHECKS = Setting[tuple[Any, ...]]("health.extra", (), _extra_checks)
SEED = Setting("health.seed", 0, lambda given: given.whole_number(0))
# The most probes that the built-in checks may send. With None, each observation gets its full share.
CALLS = Setting[int | None]("health.calls", None, lambda given: given.whole_number(0))
# The most hits that a probe, --rag-why or a mutant may ask for.
MAX_K = Setting[int | None]("health.max_k", None, lambda given: given.whole_number(1))
PROBE_OPTIONS = Setting[Options]("health.set", {}, _probe_options, options=lambda options: [options])

HEALTH = Kind("health", "a silent fault in the retriever or the cases", position=70, is_unasked=True)

# An entry for each distinct fault, the gravest first.
DIAGNOSIS: Section[Diagnoses] = Section("diagnosis", (), f"{__name__}.report:Diagnoses")

DECLARATION = Declaration(
    settings=[LANCEDB, SOURCES, ADVISORY_CHECKS, OFF, EXTRA_CHECKS, SEED, CALLS, MAX_K, PROBE_OPTIONS],
    kinds=[HEALTH],
    sections=[DIAGNOSIS],
    feature=f"{__name__}.feature:Health",
    blocks=f"{__name__}.report:blocks",
)
