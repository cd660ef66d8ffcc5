"""The search for improvements, and each branch's recall beside plain BM25's. Neither can fail a run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from ...core.cases import ALL
from ...core.dataset import Dataset
from ...core.hits import Response
from ...core.verdicts import NotChecked, Status, Verdict
from ...core.wording import as_lines, count
from ...evaluation.evaluation import Evaluation
from ...evaluation.feature import Check, Feature, ReportParts
from ...evaluation.inputs import SystemMaker
from ...evaluation.outcomes import Outcomes
from ...evaluation.results import Result, answerable, errors_in, groups_of, mean_of
from ...evaluation.rules import faults
from ...gold.matching import judge
from ...measures.measures import TOKENS, Measure, headline
from ...measures.moves import Move
from ...measures.statistics import FEWEST_GROUPS
from ...report.data import CaseReport
from ...settings.values import Settings
from ..health.feature import plain_bm25
from ..variants.comparison import move_of
from . import BRANCH_RECALL, IMPROVEMENTS, SEARCH
from .changes import Candidates, Change
from .choice import Choice, choose
from .report import BranchRecall, Improvement
from .sources import trial_of


class Improve(Feature):
    """One measurement, on the cohort `all`."""

    def __init__(self, settings: Settings, dataset: Dataset) -> None:
        self.checks = [Check(SEARCH, ALL, self._search)]

    def load(self, maker: SystemMaker, object_is_tested: bool) -> None:
        """Keep the maker, for any embedder to try."""
        self._maker = maker

    def report(self, evaluation: Evaluation, outcomes: Outcomes, cases: Sequence[CaseReport]) -> ReportParts:
        """The recall of each branch, as far as its hits are known."""
        return ReportParts({BRANCH_RECALL: tuple(_branch_recalls(evaluation))})

    def _search(self, evaluation: Evaluation) -> Verdict:
        every = evaluation.run.cohort(ALL)
        if errors := errors_in(every):
            raise NotChecked(f"no change was tried, as {errors}")
        groups = groups_of(answerable(every))
        if len(set(groups)) < FEWEST_GROUPS:
            raise NotChecked(f"needs at least {FEWEST_GROUPS} independent cases that have gold, and better a hundred")
        trial = trial_of(evaluation, every, self._maker)
        measure = Measure("nDCG", evaluation.run.k)
        scored = [known for known in trial.known if not known.result.case.unanswerable]
        if not trial.changes:
            raise NotChecked(as_lines(["nothing could be tried", *(f"not tried: {part}" for part in trial.missing)]))
        gains = np.array([_gains(known, trial.changes, measure) for known in scored]).T
        if trial.deeper_request is not None and gains[trial.deeper_request].sum() > 0:
            gains[[change.adds_to_depth for change in trial.changes]] -= gains[trial.deeper_request]
        held, smallest = choose([change.name for change in trial.changes], gains, groups)
        found = tuple(
            _improvement(evaluation, trial.changes[each.position], each, trial.known, measure) for each in held
        )

        tried = int(gains.any(axis=1).sum())
        summary = f"{count(len(found), 'change')} found" if found else "nothing found"
        summary += f" among {count(tried, 'setting')} that moved some gold, on {count(len(scored), 'case')}"
        if smallest is not None:
            summary += f"; a gain of under about {smallest:.3f} in {measure} might not have shown"
        lines = [summary, *(f"not tried: {part}" for part in trial.missing)]
        data = {"tried": tried, "smallest_gain": smallest, "missing": trial.missing}
        return Verdict(Status.PASSED, as_lines(lines), data, sections={IMPROVEMENTS.key: found})


def _gains(known: Candidates, changes: Sequence[Change], measure: Measure) -> list[float]:
    """How far each change moves one case. Many give the same hits, which are judged once."""
    result = known.result
    before = result.value_of(measure)
    by_hits: dict[tuple[int, ...], float] = {}
    gains = []
    for change in changes:
        cutoff = change.times_k * result.k
        hits = change.apply(known)[:cutoff]
        key = (cutoff, *(hash((hit.id, hit.text)) for hit in hits))
        if key not in by_hits:
            by_hits[key] = replace(measure, cutoff=cutoff)(judge(result.case.gold, hits, result.corpus)) - before
        gains.append(by_hits[key])
    return gains


def _improvement(
    evaluation: Evaluation, change: Change, choice: Choice, known: Sequence[Candidates], measure: Measure
) -> Improvement:
    """A change that holds up, with what it does to each case, to the tokens and to the cases' rules."""
    k = change.times_k * measure.cutoff
    before = [each.result for each in known]
    after = []
    for each in known:
        response = Response(tuple(change.apply(each)[:k]))
        after.append(Result.of(each.result.case, response, k, each.result.corpus, evaluation.plan.tokenizer))
    # At the larger k, so that gold which only that reaches counts as won.
    moves = {new.case.id: move_of(replace(old, k=k), new) for old, new in zip(before, after, strict=True)}
    how = change.how
    if change.times_k > 1:
        recalls = [mean_of(Measure("R", results[0].k), answerable(results)) for results in (before, after)]
        how += f", which takes recall from {recalls[0]:.3f} to {recalls[1]:.3f}"
    broken = sum(len(faults(new)) > len(faults(old)) for old, new in zip(before, after, strict=True))
    if broken:
        how += f"; as it stands, it would break a rule of {count(broken, 'case')}"
    return Improvement(
        name=change.name,
        measure=str(replace(measure, cutoff=k)),
        gain=choice.gain,
        interval=choice.interval,
        won=tuple(id for id, move in moves.items() if move is Move.WON),
        lost=tuple(id for id, move in moves.items() if move is Move.LOST),
        tokens=_times_the_tokens(before, after),
        how=how,
        setting=change.setting,
    )


def _times_the_tokens(before: Sequence[Result], after: Sequence[Result]) -> float | None:
    """The tokens after, as a multiple of those before. Where they are not known, hits stand in."""
    if all(result.judged.tokens is not None for result in (*before, *after)):
        old, new = (mean_of(Measure(TOKENS, results[0].k), results) for results in (before, after))
    else:
        old, new = (fmean(len(result.hits) for result in results) for results in (before, after))
    return new / old if old else None


def _branch_recalls(evaluation: Evaluation) -> Iterator[BranchRecall]:
    """The full system, each branch, and plain BM25. A branch that options run has only the cases that it was asked."""
    results = [
        each for each in answerable(evaluation.run.known_results(evaluation.dataset.cohort(ALL))) if not each.error
    ]
    measure = headline(evaluation.run.k)
    of_bm25 = {}
    if results and evaluation.dataset.corpus is not None and not evaluation.settings.passed:
        bm25 = plain_bm25(evaluation)
        for result in results:
            hits = bm25.hits(result.case.query, result.k + 1, result.case.scope)
            of_bm25[result.case.id] = result.with_hits(hits)

    sides: dict[str, list[Result]] = {}
    for result in results:
        for name, ranking in result.branches.items():
            sides.setdefault(name, []).append(result.with_hits(ranking))
    for name, branch in evaluation.branches.items():
        if name not in sides:
            sides[name] = evaluation.run_with(f"the branch {name}", branch.options).known_results(
                [each.case for each in results]
            )
    for name, some in {"full system": results, **sides}.items():
        some = [result for result in some if not result.error]
        if some and (sides or of_bm25):
            plain = mean_of(measure, [of_bm25[result.case.id] for result in some]) if of_bm25 else None
            yield BranchRecall(name, len(some), str(measure), mean_of(measure, some), plain)
