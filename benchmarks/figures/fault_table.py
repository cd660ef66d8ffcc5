"""The table of docs/health.md: each faulty retriever on the handbook, and the checks that fail it."""

import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "tests" / "support"))

from faulty import BRANCHES, FAULTS, examine, failed  # noqa: E402

for kind in FAULTS:
    names = sorted(failed(examine(ROOT / "cases" / "handbook", kind, branches=BRANCHES)))
    print(f"| {kind.__doc__} | {', '.join(f'`{name}`' for name in names)} |")
