"""The lifecycle checks: an application's own ingest and search, through adds, edits, deletes and reopens."""

from __future__ import annotations

from typing import Any

from ...settings.declarations import Declaration, Flag, Kind, Setting

INDEX_CLASS = Setting[Any](
    "lifecycle",
    None,
    lambda given: given.value if callable(given.value) else given.filled_text(),
    Flag(
        "--rag-lifecycle",
        "MODULE:CLASS",
        "a class with upsert, delete and search, to test through many writes",
        "is refused",
        starts_a_run=True,
    ),
)
STEPS = Setting(
    "lifecycle_steps",
    120,
    lambda given: given.whole_number(1),
    Flag("--rag-lifecycle-steps", "N", "the most writes and reopens to try (default 120)"),
    needs=INDEX_CLASS,
)
SEED = Setting(
    "lifecycle_seed",
    0,
    lambda given: given.whole_number(0),
    Flag("--rag-lifecycle-seed", "N", "draws other sequences of steps (default 0)"),
    needs=INDEX_CLASS,
)

LIFECYCLE = Kind("lifecycle", "a fault that shows after an add, an edit, a delete or a reopen", position=90)

DECLARATION = Declaration(
    settings=[INDEX_CLASS, STEPS, SEED],
    kinds=[LIFECYCLE],
    feature=f"{__name__}.feature:Lifecycle",
    is_on=lambda settings: settings[INDEX_CLASS],
    can_run_alone=True,
    blocks=f"{__name__}.report:blocks",
)
