"""What --rag-improve promises on half of the cases, and what its first suggestion delivers on the others once built.

Beside it stands the setting that is best on the first half, with its gain there as the promise. Then the cases' real
changes are moved to a known mean, and 300 are drawn anew for each run, to count false offers and missed gains.
"""

import argparse
import os
import random
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import numpy as np

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "tests" / "support"))
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1")

from pytest_ragcheck import evaluate  # noqa: E402
from pytest_ragcheck.features.health.feature import CHECKS  # noqa: E402
from pytest_ragcheck.features.health.probes import DEEP  # noqa: E402
from pytest_ragcheck.features.improve import feature  # noqa: E402
from pytest_ragcheck.features.improve.choice import choose  # noqa: E402

from improving import PIPELINES, Engines  # noqa: E402
from zoo.specimen import CORPORA, load  # noqa: E402

K = 10
# To switch off the one that is named after deep requests would forbid those too.
NO_CHECKS = {"off": [name for name in CHECKS if name != DEEP.switch]}
COLUMNS = ("first suggestion", "first but for raise_k", "best on the first half", "best but for raise_k")


def halves(cases, seed):
    groups = sorted({case.group or case.id for case in cases})
    chosen = set(random.Random(seed).sample(groups, len(groups) // 2))
    return [[case for case in cases if ((case.group or case.id) in chosen) is side] for side in (True, False)]


def improve(search, cases, passages):
    """The report, every setting that was tried, and a row for each with its gain on each case."""
    gains = []

    def recorded(known, changes, measure):
        gains.append(real(known, changes, measure))
        tried[:] = changes
        return gains[-1]

    real, tried = feature._gains, []
    with patch.object(feature, "_gains", recorded):
        report = evaluate(cases, search, corpus=passages, k=K, improve=True, health=NO_CHECKS)
    return report, tried, np.array(gains).T


def picks(search, cases, passages):
    """The suggestions, and then every setting by its gain on these cases, each as a name, a setting and a gain."""
    report, tried, gains = improve(search, cases, passages)
    every = [(each.name, each.setting, gain) for each, gain in zip(tried, gains.mean(axis=1), strict=True)]
    offered = [(each.name, each.setting, each.gain) for each in report.improvements]
    return offered, sorted((each for each in every if each[2] > 0), key=lambda each: -each[2])


def known_gains(pipeline, engines, seeds):
    """For each seed, whether a change is offered where all are worth 0, and whether one that is worth 0.05 is found."""
    _, tried, gains = improve(pipeline.on(engines), engines.data.cases, engines.data.passages)
    kinds = [each.name for each in tried]
    best = max((row for row, kind in enumerate(kinds) if kind != "raise_k"), key=lambda row: gains[row].mean())
    for seed in seeds:
        drawn = np.random.default_rng(seed).integers(gains.shape[1], size=300)
        changes = (gains - gains.mean(axis=1, keepdims=True))[:, drawn]
        is_offered = bool(choose(kinds, changes, range(300)).held)
        changes[best] += 0.05
        yield is_offered, kinds[best] in [kinds[each.position] for each in choose(kinds, changes, range(300)).held]


def ndcg(search, cases, k):
    return evaluate(cases, search, k=k, health=NO_CHECKS).cohorts["all"].measures[f"nDCG@{k}"]


def trial(pipeline, engines, seed):
    """For each column, the name of its pick with the gains promised and delivered, or None."""
    first, second = halves(engines.data.cases, seed)
    before = ndcg(pipeline.on(engines), second, K)
    for some in picks(pipeline.on(engines), first, engines.data.passages):
        for allowed in (some, [each for each in some if each[0] != "raise_k"]):
            if not allowed:
                yield None
                continue
            name, setting, promised = allowed[0]
            built = pipeline.with_change(name, setting).on(engines)
            yield name, promised, ndcg(built, second, setting.get("k", K)) - before


def cell(outcomes):
    made = [each for each in outcomes if each]
    if not made:
        return "none"
    promised, delivered = (fmean(each[side] for each in made) for side in (1, 2))
    return f"{len(made)} made, {promised:+.3f} promised, {delivered:+.3f} delivered, {sum(e[2] < 0 for e in made)} harm"


def print_row(name, rows, kinds, runs):
    offered, found = np.sum(runs, axis=0)
    cells = [name, *map(cell, zip(*rows, strict=True)), kinds, f"{offered} and {found} of {len(runs)}"]
    print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(200, 210), metavar=("FROM", "TO"))
    arguments = parser.parse_args()
    public_data = Path(os.environ.get("RAGCHECK_DATA", ROOT.parent / "shared" / "data"))
    every, known = [], []
    print(f"| retriever | {' | '.join(COLUMNS)} | first | offered of 0, found of 0.05 |")
    for corpus in CORPORA:
        with tempfile.TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
            engines = Engines(load(corpus, public_data, Path(folder), None))
        for name, pipeline in PIPELINES.items():
            rows = [list(trial(pipeline, engines, seed)) for seed in range(*arguments.seeds)]
            kinds = ", ".join(sorted({row[0][0] for row in rows if row[0]}))
            runs = list(
                known_gains(pipeline, engines, range(start := 1000 * arguments.seeds[0] + len(known), start + 40))
            )
            print_row(f"{corpus}, {name}", rows, kinds, runs)
            known += runs
            every += rows
    print_row(f"all {len(every)}", every, "", known)


if __name__ == "__main__":
    main()
