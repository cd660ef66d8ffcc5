"""A branch that returns nothing, the same for every query, or next to no gold."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ...core.description import BranchKind
from ...core.verdicts import NotChecked, Status, Verdict
from ...core.wording import clip, first_few, one_line
from ...evaluation.results import Result, answerable, errors_in
from ...settings.options import format_options
from .branch_runs import BranchRun, branch_run
from .branch_targets import branch_targets, survey_of
from .causes import Cause
from .control_runs import control_results, far_under
from .findings import advice, fault, fine
from .fused_scores import silent_branch
from .losses import clear_loss, require_enough_of_sample
from .prober import Prober
from .probes import NEEDS_BRANCHES, TOO_FEW_CALLS
from .recurring import recurring_passages
from .survey import Trial, any_trials
from .targets import WHOLE, Target

_FEWEST_QUERIES = 5
_FEWEST_QUERIES_TO_COMPARE = 10
_NEARLY_ALL = 0.9
# A branch with less than this share of the hybrid's recall is not merely the weaker one.
_FAR_UNDER_HYBRID = 1 / 3
_LARGE_GAP = 0.15
_REBUILD = "check that its index covers the rows, and that the query reaches it"


def check(prober: Prober) -> Iterator[Verdict]:
    """Look at each branch alone. If none is known, look for the signs of a dead one in the retriever's own hits."""
    targets = branch_targets(prober)
    if targets:
        yield from _check_branches(prober, targets)
        return
    trials = any_trials(prober)
    finding = _dead(prober, WHOLE, prober.sample, trials)
    finding = finding or recurring_passages(prober, trials) or silent_branch(prober)
    if finding is None:
        raise NotChecked(NEEDS_BRANCHES)
    yield finding


def _check_branches(prober: Prober, targets: Sequence[Target]) -> Iterator[Verdict]:
    rankings: dict[str, list[list[str]]] = {}
    for target in targets:
        run = branch_run(prober, target)
        errors = errors_in(run.alone)
        if errors:
            yield fault(f"{target} fails when it runs alone: {errors}")
            continue
        rankings[target.name] = [result.ids for result in run.alone]
        trials = _trials_of(prober, target)
        if not run.alone and not trials:
            yield Verdict(Status.NOT_CHECKED, one_line(f"{target} {TOO_FEW_CALLS}"))
            continue
        finding = _dead(prober, target, run.alone, trials)
        finding = finding or _worse_than_bm25(prober, target, run) or _far_under_hybrid(prober, target, run)
        yield finding or fine(f"{target} is alive")

    if len(rankings) < 2:
        return
    first, *others = rankings.values()
    if len(first) >= _FEWEST_QUERIES_TO_COMPARE and all(other == first for other in others):
        names = first_few(rankings)
        yield advice(f"the branches {names} rank every query alike; check that their options are wired up")


def _trials_of(prober: Prober, target: Target) -> list[Trial]:
    if prober.dataset.corpus is None:
        return []
    try:
        return survey_of(prober, target)
    except NotChecked:
        return []


def _dead(prober: Prober, target: Target, results: Sequence[Result], trials: Sequence[Trial]) -> Verdict | None:
    """A fault if nearly all queries get one and the same ranking.

    Passages' own words join the queries, since a few queries may well match nothing or all mean one thing.
    """
    results = answerable(results)
    rankings = [tuple(result.ids) for result in results]
    for trial in trials:
        rankings.append(tuple(hit.id for hit in trial.hits[: prober.k]))
    if len(rankings) < _FEWEST_QUERIES:
        prober.log.missing.append(f"whether {target} answers all queries alike, which needs {_FEWEST_QUERIES}")
        return None
    commonest, times = Counter(rankings).most_common(1)[0]
    if times < _NEARLY_ALL * len(rankings):
        return None
    # One ranking is right if it serves every case, and no probe shows that other queries get it too.
    if commonest and not trials and all(result.rank == 1 for result in results):
        return None
    # The retriever's few answers show why the others are empty, and empty_answers finds that out.
    if not commonest and target is WHOLE and any(trial.first_rank for trial in trials):
        return None

    if commonest:
        returned = f"the same hits ({first_few(commonest)})"
    else:
        returned = "nothing"
    lines = [f"{target} returns {returned} for {times} of {len(rankings)} queries"]
    if results:
        lines.append(f'e.g. "{clip(results[0].case.query, 60)}"')
    if commonest or trials:
        return fault(*lines, _REBUILD, causes=[Cause.DEAD_INDEX])
    remedy = "its index is empty, it requires every word, or its threshold is too high; --rag-corpus tells which"
    return fault(*lines, remedy, causes=[Cause.DEAD_INDEX, Cause.ALL_WORDS, Cause.THRESHOLD])


def _worse_than_bm25(prober: Prober, target: Target, run: BranchRun) -> Verdict | None:
    """A fault if this is a full-text branch, and far worse than plain BM25."""
    if not target.branch.is_full_text(target.name):
        return None
    if prober.dataset.corpus is None:
        prober.log.missing.append(f"{target} against plain BM25, its control; give --rag-corpus")
        return None
    results = answerable(run.alone)
    try:
        require_enough_of_sample(prober, results)
    except NotChecked as reason:
        prober.log.missing.append(f"{target} against plain BM25, which {reason}")
        return None
    loss = far_under(control_results(prober, results), results, prober.k)
    if loss is None:
        return None
    subject = str(target)
    if target.branch.options:
        subject += f" ({format_options(target.branch.options)})"
    causes = [Cause.TOKENIZER, Cause.WEAK_SCORING, Cause.MISSING_ROWS]
    remedy = "check that its index has every row, how it scores, and that queries and passages are tokenized alike"
    empty = sum(not result.hits for result in results)
    if empty > len(results) / 4:
        causes = [Cause.ALL_WORDS, Cause.QUERY_SYNTAX]
        remedy = f"it returns nothing for {empty} cases; check that not every word is required, and no error swallowed"
    first_line = f"{subject} has {loss.measure} {loss.worse:.3f}; plain BM25 on the same passages has {loss.better:.3f}"
    return fault(first_line, loss.example, remedy, causes=causes)


def _far_under_hybrid(prober: Prober, target: Target, run: BranchRun) -> Verdict | None:
    """Full text is rightly far under a hybrid if queries share few words with their gold. The control then decides."""
    if target.branch.kind == BranchKind.OTHER:
        return None
    if target.branch.is_full_text(target.name) and prober.dataset.corpus is not None:
        return None
    hybrid, alone = answerable(run.whole), answerable(run.alone)
    loss = clear_loss(hybrid, alone, prober.k, _LARGE_GAP)
    if loss is None or loss.worse >= _FAR_UNDER_HYBRID * loss.better:
        return None
    return fault(
        f"{target} alone has {loss.measure} {loss.worse:.3f}, beside {loss.better:.3f} for the hybrid (n={len(alone)})",
        loss.example,
        'check its index and its model; a branch that is meant to serve few queries is of the kind "other"',
        causes=[Cause.DEAD_INDEX, Cause.OTHER_MODEL, Cause.WEAK_SCORING],
    )
