"""Checks one retriever or index class with no cases, and writes the JSON report. running.py starts this program."""

import random
import sys
from importlib.metadata import version
from pathlib import Path

from pytest_ragcheck import evaluate
from pytest_ragcheck.readers.corpus import read_corpus

from shipped import indexes, retrievers
from shipped.bugs import BUGS, WRITE_BUGS

PASSAGES = 1500


def passages_of(public_data):
    """The same sample of SciFact each time, in four collections and a shuffled order."""
    passages = read_corpus(public_data / "scifact" / "corpus.jsonl").partitioned(4).passages
    return random.Random(0).sample(list(passages), PASSAGES)


def main(name, release, seed, public_data, report):
    bug, fixed = (BUGS | WRITE_BUGS)[name], release == "fixed"
    for pin in bug.pins(fixed):
        package, pinned = pin.split("==")
        assert version(package) == pinned, f"{package} {version(package)} is on the path before {pinned}"
    if name in WRITE_BUGS:
        evaluate(lifecycle=getattr(indexes, name)(remedy=fixed), lifecycle_seed=int(seed)).write(report)
        return
    passages = passages_of(Path(public_data))
    retriever = getattr(retrievers, name)(passages, Path.cwd(), remedy=fixed)
    evaluate(None, retriever, corpus=passages, health={"seed": int(seed)}).write(report)


if __name__ == "__main__":
    main(*sys.argv[1:])
