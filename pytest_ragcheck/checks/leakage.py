"""The leakage check: term lists that were tuned on the test queries."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from ..running.runner import Runner
from ..settings.values import Options
from ..text.folding import words
from ..text.wording import clip, count, first_few, first_lines
from .leaks import Leak, LeakFinder
from .verdict import Verdict, errors_in

# Under this many terms, "most" means little.
_ENOUGH_TERMS = 4


class Leakage:
    def __init__(self, runner: Runner, no_boost: Options | None) -> None:
        self._runner = runner
        self._settings = runner.settings.leakage
        self._terms = runner.terms.terms
        self._no_boost = no_boost

    @cached_property
    def _finder(self) -> LeakFinder:
        return LeakFinder(self._runner.cohorts.cases, self._runner.corpus, self._settings.min_words)

    @cached_property
    def _leaks(self) -> list[Leak]:
        # A line of synonyms is read whole and in parts; the shortest that leaks is the one to name.
        shortest_last = sorted(self._terms, key=lambda term: -len(term.text))
        found = [leak for term in shortest_last for leak in self._finder.leaks(term)]
        distinct = {(leak.term.place, leak.case.id, leak.phrase): leak for leak in found}.values()
        return sorted(distinct, key=lambda leak: (leak.term.file, leak.term.line, leak.case.id))

    def check(self, origin: str) -> Verdict:
        waived = {words(waiver.term) for waiver in self._settings.allow}
        own = [leak for leak in self._leaks if leak.case.origin == origin]
        standing = [leak for leak in own if words(leak.term.text) not in waived]
        failing = [leak for leak in standing if not leak.in_corpus]
        advice = [*first_lines(_worded(leak) for leak in standing if leak.in_corpus), *self._general_advice]
        data = {"leaks": [{"place": e.term.place, "term": e.term.text, "case": e.case.id} for e in failing]}
        if failing:
            cases = count(len({leak.case.id for leak in failing}), f"{origin} query")
            remedy = "remove these terms, or waive one under [leakage] allow with a reason"
            if self._runner.corpus is None and not all(leak.whole_query for leak in failing):
                remedy += "; with --rag-corpus, phrases of the corpus count as ordinary vocabulary"
            lines = [f"{cases} leaked into term lists", *first_lines(map(_worded, failing), 20), *self._helped(failing)]
            return Verdict("failed", "\n".join([*lines, remedy, *advice]), data)
        excused = f", {len(own) - len(standing)} waived" if len(own) > len(standing) else ""
        clean = f"no {origin} query leaked into {count(len(self._terms), 'term')}{excused}"
        return Verdict("advisory" if advice else "passed", "\n".join([*advice, clean]), data)

    def _helped(self, leaks: Sequence[Leak]) -> list[str]:
        if self._no_boost is None:
            return []
        cases = list({leak.case.id: leak.case for leak in leaks}.values())
        full, plain = self._runner.run().results(cases), self._runner.run(self._no_boost).results(cases)
        if errors := errors_in(full) or errors_in(plain):
            return [f"what the leaks gain is not known: {errors}"]
        only = [
            with_boost.case.id
            for with_boost, without in zip(full, plain, strict=True)
            if with_boost.rank and without.missed
        ]
        return [f"found only because of a leaked term (missed under no_boost): {first_few(only, 20)}"] if only else []

    @cached_property
    def _general_advice(self) -> list[str]:
        leaked = {words(leak.term.text) for leak in self._leaks}
        advice = [
            f"{waiver.place}: the waiver for {clip(waiver.term)!r} matches nothing; remove it"
            for waiver in self._settings.allow
            if words(waiver.term) not in leaked
        ]
        distinct = {(term.file, words(term.text)): term for term in self._terms}.values()
        sizes = Counter(term.file for term in distinct)
        single = Counter(term.file for term in distinct if len(self._finder.queries_with(term)) == 1)
        for file, size in sizes.items():
            if size >= _ENOUGH_TERMS and single[file] > size / 2:
                looks = "it looks written from the queries; draw terms from the documents"
                advice.append(f"{file}: {single[file]} of {size} terms each match exactly one query, so {looks}")
        return advice


def _worded(leak: Leak) -> str:
    what = "holds the whole query of" if leak.whole_query else f'shares "{clip(" ".join(leak.phrase))}" with'
    excuse = ", which is also a phrase of the corpus" if leak.in_corpus else ""
    return f'{leak.term.place}: the term "{clip(leak.term.text, 160)}" {what} case {leak.case.id}{excuse}'
