"""What health checks work with: the run, the corpus, and a counted way to ask the retriever more."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec
from typing import TypeVar

from ...model.corpus import Corpus
from ...running.answers import Answer, Question
from ...running.control import Bm25
from ...running.runner import Runner
from ...running.runs import Result, completed
from ...settings.values import Options
from ..verdict import Verdict, errors_in

# The most cases that a check runs again.
SAMPLE = 200

Item = TypeVar("Item")


class NotChecked(Exception):
    """What a check lacks, and what would enable it."""


def fault(*lines: str | None) -> Verdict:
    return Verdict("failed", "\n".join(filter(None, lines)))


def advice(*lines: str | None) -> Verdict:
    return Verdict("advisory", "\n".join(filter(None, lines)))


def fine(message: str) -> Verdict:
    return Verdict("passed", message)


def question_of(result: Result) -> Question:
    return Question(result.case.query, result.case.scope)


class Lab:
    def __init__(self, runner: Runner, seed: int = 0) -> None:
        self.runner = runner
        self.seed = seed
        self.k = runner.base.k
        self.deep_k = max(100, 2 * self.k)
        # A short hash of each extra call that the current check needed, so that shared ones are counted once.
        self.probes: set[str] = set()

    @cached_property
    def results(self) -> list[Result]:
        """The run's results, less those that met an error."""
        every = self.runner.run().cohort()
        if not (sound := [result for result in every if not result.error]):
            raise NotChecked(f"there is no ranking to look at: {errors_in(every)}")
        return sound

    @cached_property
    def sample(self) -> list[Result]:
        """A seeded sample of the results, each with another question."""
        distinct = {
            question_of(result): result for result in sorted(self.results, key=lambda r: not r.case.unanswerable)
        }
        return self.shuffled(distinct.values(), lambda result: result.case.id)[:SAMPLE]

    @property
    def corpus(self) -> Corpus:
        if self.runner.corpus is None:
            raise NotChecked("needs the passages; give --rag-corpus")
        return self.runner.corpus

    @cached_property
    def control(self) -> Bm25 | None:
        return Bm25(self.corpus.passages) if self.runner.corpus and find_spec("rank_bm25") else None

    @cached_property
    def known_ids(self) -> int:
        """How many passages there are at least."""
        return len(self.runner.corpus or {hit.id for result in self.results for hit in result.hits})

    def need_retriever(self) -> None:
        if self.runner.stored:
            raise NotChecked("needs to ask more than a stored run holds; give a retriever")

    def shuffled(self, items: Iterable[Item], name: Callable[[Item], str] = str) -> list[Item]:
        return sorted(items, key=lambda item: hashlib.sha256(ascii((self.seed, name(item))).encode()).digest())

    def ask(self, questions: Sequence[Question], options: Options) -> list[Answer]:
        """Answers under these options, which may include k. An error is returned, not raised."""
        self.need_retriever()
        variant = self.runner.base.changed(options)
        free = self._asked if variant == self.runner.base else ()
        self._count((question, variant.key) for question in questions if question not in free)
        answers, corpus = self.runner.fetcher.ask(questions, variant), self.runner.corpus
        return (
            [replace(a, hits=tuple(completed(hit, corpus) for hit in a.hits)) for a in answers] if corpus else answers
        )

    def probe(self, questions: Sequence[Question], options: Options) -> list[Answer]:
        """As `ask`, for checks that an error leaves with nothing to say. One goes first, in case all would fail."""
        for some in (questions[:1], questions):
            answers = self.ask(some, options)
            if error := next((answer.error for answer in answers if answer.error), None):
                raise NotChecked(f"a probe met an error, so let the retriever take any query and k: {error}")
        return answers

    def rerun(self, results: Sequence[Result], options: Options) -> list[Result]:
        answers = self.probe([question_of(result) for result in results], options)
        k = options.get("k", self.k)
        return [Result.of(result.case, answer, k) for result, answer in zip(results, answers, strict=True)]

    def repeat(self, result: Result) -> Answer:
        self.need_retriever()
        self._count([(question_of(result), "again")])
        return self.runner.fetcher.ask_again(question_of(result), self.runner.base)

    @cached_property
    def _asked(self) -> set[Question]:
        return {Question(case.query, case.scope) for case in self.runner.cohorts.cases}

    def _count(self, calls: Iterable[object]) -> None:
        self.probes.update(hashlib.sha256(ascii(call).encode()).hexdigest()[:10] for call in calls)
