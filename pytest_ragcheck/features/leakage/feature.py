"""The leakage check: term lists that were tuned on the test queries.

A leak fails its origin's check unless it is waived, or its phrase is also in the corpus. A list in which most terms
match exactly one query gets advice.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, partial

from ...core.dataset import Dataset
from ...core.naming import case_name, case_names
from ...core.verdicts import Status, Verdict
from ...core.wording import as_lines, count, excerpt
from ...core.words import words
from ...evaluation.evaluation import Evaluation
from ...evaluation.feature import Check, Feature
from ...evaluation.results import errors_in
from ...evaluation.runs import Run
from ...settings.values import Settings
from ..variants import ABLATIONS
from ..variants.settings import options_of_ablation
from . import LEAKAGE, MIN_WORDS, WAIVERS
from .leaks import Leak, LeakFinder

# Under this many terms, "most" means little.
_ENOUGH_TERMS = 4


class Leakage(Feature):
    """One check for each origin, of its queries against the term lists."""

    def __init__(self, settings: Settings, dataset: Dataset) -> None:
        self.checks = [Check(LEAKAGE, origin, partial(_check, origin), origin) for origin in dataset.origins]


class Leaks:
    """The leaks of a dataset's queries into its terms. They are looked for once, for all origins."""

    def __init__(self, settings: Settings, dataset: Dataset) -> None:
        self._dataset = dataset
        self._settings = settings
        self._terms = dataset.terms.terms

    def check(self, origin: str, with_and_without_boost: tuple[Run, Run] | None = None) -> Verdict:
        """The verdict on one origin. Given the two runs, it also names the cases that a leak helped."""
        waived_terms = {words(waiver.term) for waiver in self._settings[WAIVERS]}
        waived = 0
        failing = []
        ordinary = []
        for leak in self._leaks:
            if leak.case.origin != origin:
                continue
            if words(leak.term.text) in waived_terms:
                waived += 1
            elif leak.in_corpus:
                ordinary.append(leak)
            else:
                failing.append(leak)
        advice = [*_described(ordinary, 10), *self._general_advice]
        data = {"leaks": [{"place": leak.term.place, "term": leak.term.text, "case": leak.case.id} for leak in failing]}

        if failing:
            queries = count(len({leak.case.id for leak in failing}), f"{origin} query")
            lines = [f"{queries} leaked into term lists", *_described(failing, 20)]
            if with_and_without_boost is not None:
                lines += _helped(failing, *with_and_without_boost)
            return Verdict(Status.FAILED, as_lines([*lines, self._remedy(failing), *advice]), data)
        clean = f"no {origin} query leaked into {count(len(self._terms), 'term')}"
        if waived:
            clean += f", {waived} waived"
        if advice:
            return Verdict(Status.ADVISORY, as_lines([*advice, clean]), data)
        return Verdict(Status.PASSED, clean, data)

    @cached_property
    def _finder(self) -> LeakFinder:
        return LeakFinder(self._dataset.cases, self._dataset.corpus, self._settings[MIN_WORDS])

    @cached_property
    def _leaks(self) -> list[Leak]:
        # A line of synonyms is read whole and in parts; the shortest that leaks is the one to name.
        distinct = {}
        for leak in self._finder.leaks(sorted(self._terms, key=lambda term: -len(term.text))):
            distinct[leak.term.place, leak.case.id, leak.phrase] = leak
        return sorted(distinct.values(), key=lambda leak: (leak.term.file, leak.term.line, leak.case.id))

    def _remedy(self, leaks: Sequence[Leak]) -> str:
        remedy = "remove these terms, or waive one under [leakage] allow with a reason"
        if self._dataset.corpus is None and not all(leak.whole_query for leak in leaks):
            remedy += "; with --rag-corpus, phrases of the corpus count as ordinary vocabulary"
        return remedy

    @cached_property
    def _general_advice(self) -> list[str]:
        advice = []
        leaked = {words(leak.term.text) for leak in self._leaks}
        for waiver in self._settings[WAIVERS]:
            if words(waiver.term) not in leaked:
                advice.append(f"{waiver.place}: the waiver for {excerpt(waiver.term)!r} matches nothing; remove it")
        distinct = {(term.file, words(term.text)): term for term in self._terms}
        sizes: Counter[str] = Counter()
        single: Counter[str] = Counter()
        for term in distinct.values():
            sizes[term.file] += 1
            if self._finder.is_in_one_query(term):
                single[term.file] += 1
        for file, size in sizes.items():
            if size >= _ENOUGH_TERMS and single[file] > size / 2:
                looks = "it looks written from the queries; draw terms from the documents"
                advice.append(f"{file}: {single[file]} of {size} terms each match exactly one query, so {looks}")
        return advice


def _check(origin: str, evaluation: Evaluation) -> Verdict:
    """The verdict on one origin. If the ablation no_boost is run anyway, it also shows what the leaks gain."""
    leaks = evaluation.shared(_leaks_of)
    ablations = evaluation.settings[ABLATIONS]
    if "no_boost" not in ablations or not evaluation.system.can_search:
        return leaks.check(origin)
    no_boost = evaluation.run_with("the ablation no_boost", options_of_ablation("no_boost", ablations))
    return leaks.check(origin, (evaluation.run, no_boost))


def _leaks_of(evaluation: Evaluation) -> Leaks:
    return Leaks(evaluation.settings, evaluation.dataset)


def _helped(leaks: Sequence[Leak], full: Run, no_boost: Run) -> list[str]:
    """A line on the leaked cases that miss without the boost, if there are any."""
    cases = list(dict.fromkeys(leak.case for leak in leaks))
    boosted = full.results(cases)
    plain = no_boost.results(cases)
    errors = errors_in(boosted) or errors_in(plain)
    if errors:
        return [f"what the leaks gain is not known: {errors}"]
    helped = []
    for with_boost, without in zip(boosted, plain, strict=True):
        if with_boost.rank and without.missed:
            helped.append(with_boost.case)
    if not helped:
        return []
    return [f"found only because of a leaked term (missed under no_boost): {case_names(helped)}"]


def _described(leaks: Sequence[Leak], limit: int) -> list[str]:
    """A line for each of the first leaks, and one that counts the others."""
    lines = [_describe(leak) for leak in leaks[:limit]]
    if len(leaks) > limit:
        lines.append(f"... and {len(leaks) - limit:,} more")
    return lines


def _describe(leak: Leak) -> str:
    term = f'{leak.term.place}: the term "{excerpt(leak.term.text, 160)}"'
    if leak.whole_query:
        text = f"{term} contains the whole query of case {case_name(leak.case)}"
    else:
        text = f'{term} shares "{excerpt(" ".join(leak.phrase))}" with case {case_name(leak.case)}'
    if leak.in_corpus:
        text += ", which is also a phrase of the corpus"
    return text
