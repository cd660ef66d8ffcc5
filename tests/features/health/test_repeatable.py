"""An index that is still settling is no fault. Answers that keep changing are."""

import itertools
import random
import time

import pytest

from pytest_ragcheck import Description
from pytest_ragcheck.features.health.feature import CHECKS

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


class Crowded:
    """Knows how many calls are in flight, and may answer otherwise when there are several."""

    def __init__(self, in_a_crowd):
        self.in_a_crowd = in_a_crowd
        self.in_flight = []
        self.asked = set()
        self.most_repeats_in_flight = 0

    def search(self, query, k):
        is_repeat = (query, k) in self.asked
        self.asked.add((query, k))
        self.in_flight.append(query)
        before = len(self.in_flight)
        time.sleep(0.02)
        crowd = max(before, len(self.in_flight))
        self.in_flight.remove(query)
        if is_repeat:
            self.most_repeats_in_flight = max(self.most_repeats_in_flight, crowd)
        if crowd > 1:
            return self.in_a_crowd(query, k)
        return sound(query, k)


def repeated(retriever):
    others = [name for name in CHECKS if name != "repeatable"]
    return examined(retriever, concurrency=8, health={"off": others})[1]["repeatable"]


def test_repeats_run_side_by_side():
    retriever = Crowded(sound)
    assert repeated(retriever).status == "passed"
    assert 1 < retriever.most_repeats_in_flight <= 8


def test_calls_that_always_disturb_each_other_in_one_way_fail():
    check = repeated(Crowded(lambda query, k: sound(CORPUS[1]["text"][:90], k)))
    assert check.status == "failed"
    assert int(check.message.split()[0]) > 10


def test_a_retriever_is_never_told_to_forget_during_a_call():
    retriever = Crowded(sound)
    in_flight = []
    retriever.rag_describe = lambda options: Description(forget=lambda _: in_flight.append(len(retriever.in_flight)))
    assert repeated(retriever).status == "passed"
    assert in_flight == [0] * 16
