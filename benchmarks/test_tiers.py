import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_quick_tier(benchmark, compare):
    """The README's test command. This is a time and no ratio, since it is a contributor's wait that matters."""
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    benchmark.pedantic(lambda: subprocess.run(command, cwd=ROOT, check=True), rounds=1)
    seconds = benchmark.stats["median"]
    compare.record(f"{seconds:.0f} s, target 180 s", seconds < 180)
