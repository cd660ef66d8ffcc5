"""Suite quality: cases that make a retriever look better than it is, and passages that no case reaches.

All of this is advice, which fails nothing.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...settings.declarations import Declaration, Section

if TYPE_CHECKING:
    from .coverage import Coverage

# It is None without a corpus or cases, or if some cases did not run.
COVERAGE: Section[Coverage | None] = Section("coverage", None, f"{__name__}.coverage:Coverage")

DECLARATION = Declaration(
    sections=[COVERAGE], feature=f"{__name__}.feature:SuiteQuality", blocks=f"{__name__}.report:blocks"
)
