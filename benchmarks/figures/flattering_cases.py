"""What the advice on flattering cases flags in a suite, and how many planted repeats and copies it catches.

The arguments are suites' folders, each with a corpus.
"""

import random
import re
import sys
from dataclasses import replace
from pathlib import Path

from pytest_ragcheck.evaluation.inputs import read_dataset
from pytest_ragcheck.features.suite_quality.copies import copied_cases
from pytest_ragcheck.features.suite_quality.repeats import later_repeats, sets_of_repeats
from pytest_ragcheck.features.suite_quality.solved import solved_without_a_run
from pytest_ragcheck.gold.locating import Locator
from pytest_ragcheck.settings.files import find_suite

RNG = random.Random(0)


def with_others(text, number):
    """So many of its words give way to others, as they would to synonyms."""
    parts = text.split()
    for position in RNG.sample(range(len(parts)), min(number, len(parts))):
        parts[position] = "".join(RNG.sample("bcdfghjklmn", 6))
    return " ".join(parts)


def shuffled(text):
    return " ".join(RNG.sample(text.split(), len(text.split())))


REPEATS = {
    "as it is": str,
    "in capitals, without punctuation": lambda query: re.sub(r"[?.,]", " ", query.upper()),
    "with a number added": lambda query: f"{query} ({RNG.randrange(100)})",
    "in another order": shuffled,
    "with a word added": lambda query: f"Quickly: {query}",
    "with a word replaced": lambda query: with_others(query, 1),
    "with half its words replaced": lambda query: with_others(query, len(query.split()) // 2),
}
COPIES = {
    "12 words of the gold": str,
    "as a question": lambda text: f"Is it true that {text}?",
    "with a word replaced": lambda text: with_others(text, 1),
    "with three words replaced": lambda text: with_others(text, 3),
    "in another order": shuffled,
}


def excerpt(case, locator):
    parts = locator(case.relevant[0])[0].text.split()
    start = RNG.randrange(max(1, len(parts) - 12))
    return " ".join(parts[start : start + 12])


def measure(folder):
    settings = find_suite([folder], None)
    dataset = read_dataset(settings)
    locator = Locator(dataset.corpus)
    cases = dataset.cases
    print(f"{folder}: {len(cases)} cases")
    print(f"  flagged: {len(later_repeats(cases))} repeats, {len(copied_cases(cases, locator))} copies")
    print(f"  BM25: {solved_without_a_run(cases, dataset.corpus, settings.k)}")
    answerable = [replace(case, group=None) for case in cases if case.relevant]
    for name, reword in REPEATS.items():
        caught = 0
        for case in answerable:
            caught += len(sets_of_repeats([case, replace(case, id="planted", query=reword(case.query))]))
        print(f"  repeat {name}: {caught} of {len(answerable)}, {caught / len(answerable):.0%}")
    for name, reword in COPIES.items():
        planted = [replace(case, query=reword(excerpt(case, locator))) for case in answerable]
        caught = len(copied_cases(planted, locator))
        print(f"  copy {name}: {caught} of {len(planted)}, {caught / len(planted):.0%}")
    planted = [replace(case, query=excerpt(case, locator), gold=case.relevant[:1]) for case in answerable]
    print(f"  BM25 on copies: {solved_without_a_run(planted, dataset.corpus, settings.k)}")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        measure(Path(argument))
