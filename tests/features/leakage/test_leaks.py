"""The leaks that the index finds are those that comparing every term with every query finds."""

import random

import pytest

from pytest_ragcheck.core.cases import Case
from pytest_ragcheck.core.corpus import Corpus, Passage
from pytest_ragcheck.core.dataset import Term
from pytest_ragcheck.core.words import word_count, words
from pytest_ragcheck.features.leakage.leaks import LeakFinder


def runs_of(tokens):
    return {tokens[start:end] for start in range(len(tokens)) for end in range(start + 1, len(tokens) + 1)}


def longest_runs(term, query):
    for start in range(len(term)):
        for other in range(len(query)):
            if start and other and term[start - 1] == query[other - 1]:
                continue
            size = 0
            while start + size < len(term) and term[start : start + size + 1] == query[other : other + size + 1]:
                size += 1
            yield term[start : start + size]


def plain_leak(term, query, ordinary, min_words):
    if word_count(query) >= min(3, min_words) and "".join(query) in map("".join, runs_of(term)):
        return query, True, query in ordinary
    for run in longest_runs(term, query):
        if (word_count(run) >= max(min_words, 2) or (min_words == 1 and run == term)) and run not in ordinary:
            return run, False, False
    return None


@pytest.mark.parametrize("min_words", [1, 2, 3, 5])
def test_every_term_against_every_query(min_words):
    rng = random.Random(min_words)

    def text(most):
        return rng.choice(["how do I ", ""]) + " ".join(rng.choices(["a", "b", "ab", "退"], k=rng.randint(1, most)))

    cases = [Case(f"q{n}", text(7)) for n in range(40)]
    terms = [Term(text(8), "terms.txt", line) for line in range(60)]
    corpus = Corpus(Passage(f"p{n}", text(12)) for n in range(10))
    ordinary = set()
    if min_words > 1:
        ordinary = set().union(*(runs_of(words(passage.text)) for passage in corpus))
    expected = {}
    for term in terms:
        for case in cases:
            leak = plain_leak(words(term.text), words(case.query), ordinary, min_words)
            if leak:
                expected[term.line, case.id] = leak

    finder = LeakFinder(cases, corpus, min_words)
    found = {
        (each.term.line, each.case.id): (each.phrase, each.whole_query, each.in_corpus) for each in finder.leaks(terms)
    }
    assert found == expected
    assert len(found) > 20
    for term in terms:
        holders = {words(case.query) for case in cases if words(term.text) in runs_of(words(case.query))}
        assert finder.is_in_one_query(term) == (len(holders) == 1)
