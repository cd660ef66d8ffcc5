"""An index that is still settling is no fault. Answers that keep changing are."""

import itertools
import random

import pytest

from library import CASES, CORPUS, engine, examined, sound

filling = engine([each for n, each in enumerate(CORPUS) if n % 7 == 0 or n % 2])


def changing(first, later):
    calls = itertools.count()
    return lambda query, k: (first if next(calls) < len(CASES) else later)(query, k)


def test_an_index_that_settles_is_advised():
    report, checks = examined(changing(filling, sound))
    assert (report.passed, checks["repeatable"].status) == (True, "advisory")
    assert "still settling" in checks["repeatable"].message


def sampling(query, k, rng=random.Random(0)):  # noqa: B008
    first, *rest = sound(query, 2 * k)
    return [hit["id"] for hit in (first, *rng.sample(rest, min(len(rest), k - 1)))]


@pytest.mark.parametrize(
    ("first", "later"),
    [
        (sampling, sampling),
        (sound, lambda query, k: sound(query, k + 1)[1:]),
        (sound, lambda query, k: []),
        (lambda query, k: sound(CORPUS[1]["text"][:90], k), sound),
    ],
    ids=["sampling", "the gold goes", "nothing comes again", "the first answers were another query's"],
)
def test_other_changes_fail(first, later):
    assert examined(changing(first, later))[1]["repeatable"].status == "failed"


def test_a_cache_that_changes_each_answer_once_is_not_settling():
    asked = set()

    def search(query, k):
        hits = [hit["id"] for hit in sound(query, k)]
        if query in asked:
            return hits[:1] + sorted(hits[1:])
        asked.add(query)
        return hits

    assert examined(search)[1]["repeatable"].status == "failed"
