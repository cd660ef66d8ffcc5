"""How many labels rag-cases decide needs for each pair of the six public runs of ClapNQ, and how often it is wrong."""

import argparse
import os
import sys
from pathlib import Path
from statistics import fmean, median

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "tests" / "support"))

import deciding  # noqa: E402


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=40, help="runs of each pair; each tie has half as many")
    parser.add_argument("--errs", type=float, default=0, help="the share of labels that the judge gets wrong")
    arguments = parser.parse_args()
    runs, relevant = deciding.read_runs(Path(os.environ.get("RAGCHECK_DATA", ROOT.parent / "shared" / "data")))

    every, ties = [], []
    for gap, worse, better in deciding.pairs(runs, relevant):
        rows = deciding.rows_of(runs[worse], runs[better], relevant)
        found = []
        for seed in range(arguments.seeds):
            decision = deciding.decide(rows, relevant, seed, arguments.errs)
            found.append((gap, decision.test.labels, decision.disputes.total, decision.winner))
        rows = deciding.rows_of(runs[worse], runs[better], relevant, as_a_tie=True)
        ties += [deciding.decide(rows, relevant, seed, arguments.errs).winner for seed in range(arguments.seeds // 2)]
        every += found
        winners = [winner for *_, winner in found]
        labels = f"{median(labels for _, labels, *_ in found):5.0f} of {found[0][2]} labels"
        right, wrong = winners.count("rival"), winners.count("current")
        print(f"{worse:15} {better:15} {gap:.3f} {labels}; right {right}, wrong {wrong}", flush=True)

    print(f"gap >= 0.10: a median of {median(labels for gap, labels, *_ in every if gap >= 0.1):.0f} labels")
    shares = [labels / total for gap, labels, total, _ in every if gap >= 0.04]
    print(f"gap >= 0.04: a median of {median(shares):.1%} of the disagreements, and a mean of {fmean(shares):.1%}")
    undecided = sum(winner is None for gap, *_, winner in every if gap >= 0.04)
    print(f"no winner where gap >= 0.04: {undecided} of {len(shares)}")
    print(f"a wrong winner: {sum(winner == 'current' for *_, winner in every)} of {len(every)}")
    print(f"a winner of a true tie: {sum(winner is not None for winner in ties)} of {len(ties)}")


if __name__ == "__main__":
    main()
