"""How many misses, planted in a hybrid retriever on ClapNQ, get their cause: by cause and by set-up."""

import argparse
import os
import sys
import tempfile
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "tests" / "support"))
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1")

from pytest_ragcheck.tools.main import main as rag_cases  # noqa: E402

from planted.faults import plant_all  # noqa: E402
from planted.measuring import CAUSES, HITS_ALONE, TRACED, can_be_seen, measure  # noqa: E402

COLUMNS = ((TRACED, True), (HITS_ALONE, True), (TRACED, False), (HITS_ALONE, False))


def cell(namings):
    """How many are right, and what the others were named."""
    others = Counter(naming.named for naming in namings if not naming.right)
    text = f"{len(namings) - others.total()}/{len(namings)}"
    if others:
        text += f" ({', '.join(f'{count} {name}' for name, count in others.most_common())})"
    return text


def share(namings, setup):
    right = [naming.right for naming in namings if can_be_seen(naming.cause, setup)]
    return f"{sum(right)}/{len(right)} = {sum(right) / len(right):.1%}"


def print_row(cells):
    print(f"| {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--misnamed", action="store_true", help="also list each case that why=True misnames")
    arguments = parser.parse_args()
    source = Path(os.environ.get("RAGCHECK_DATA", ROOT.parent / "shared" / "data")) / "mtrag"
    if not source.is_dir():
        parser.error("the public data sets are needed; see CONTRIBUTING.md")

    with tempfile.TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        assert rag_cases(["clapnq", "--out", folder, "--source", str(source)]) == 0
        scenes = plant_all(Path(folder), source)
    columns = {(setup, why): measure(scenes, setup, why) for setup, why in COLUMNS}

    print_row(["Cause", *(f"{setup}, why={why}" for setup, why in COLUMNS)])
    print_row(["---"] * (len(COLUMNS) + 1))
    for cause in CAUSES:
        cells = [cause]
        for namings in columns.values():
            cells.append(cell([naming for naming in namings if naming.cause == cause]))
        print_row(cells)
    print_row(["all", *(share(namings, setup) for (setup, _), namings in columns.items())])
    print("\nHits alone cannot show dropped, so it is left out of that share.")

    if arguments.misnamed:
        for setup in (TRACED, HITS_ALONE):
            for naming in columns[setup, True]:
                if can_be_seen(naming.cause, setup) and not naming.right:
                    print(f"\n{setup}: {naming}")


if __name__ == "__main__":
    main()
