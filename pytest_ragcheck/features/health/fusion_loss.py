"""A hybrid that is clearly worse than one of its branches alone, or than one of its own earlier stages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...core.verdicts import NotChecked, Verdict
from ...evaluation.results import Result, answerable, errors_in, mean_of
from ...measures.measures import headline
from .branch_runs import branch_run, by_merit, with_hits
from .branch_targets import are_the_hits, branch_targets
from .causes import Cause
from .findings import fault, fine
from .fused_scores import drowned_branch
from .losses import clear_loss, require_enough_of_sample
from .prober import Prober
from .probes import NEEDS_BRANCHES, CheckBroke
from .targets import Target


@dataclass(frozen=True)
class _Wording:
    """What to say of a branch or stage: its `label` in a pass, and the rest if it is better than the whole."""

    label: str
    part: str
    whole: str
    remedy: str
    causes: Sequence[Cause]


def check(prober: Prober) -> Iterator[Verdict]:
    """Compare the retriever with each branch and each stage, on the sample's answerable cases."""
    prober.require_search()
    targets = branch_targets(prober)
    sample = by_merit(answerable(prober.sample))
    stages: dict[str, None] = {}
    for result in sample:
        stages.update(dict.fromkeys(result.response.stages))
    if not targets and all(are_the_hits(result.response.stages, result.response) for result in sample):
        finding = drowned_branch(prober)
        if finding is None:
            raise NotChecked(NEEDS_BRANCHES)
        yield finding
        return
    require_enough_of_sample(prober, sample)
    measure = headline(prober.k)
    yield fine(f"{measure} is {mean_of(measure, sample):.3f} on {len(sample)} cases")
    # The last stage that was still better is the one after which gold is lost.
    for name in reversed(stages):
        yield _compare_stage(prober, name, sample)
    for target in targets:
        yield _compare_branch(prober, target)


def _compare_branch(prober: Prober, target: Target) -> Verdict:
    run = branch_run(prober, target)
    errors = errors_in(run.alone)
    if errors:
        raise CheckBroke(f"{target} fails when it runs alone: {errors}")
    hybrid, alone = answerable(run.whole), answerable(run.alone)
    if not hybrid and target.carried:
        return fine(f"{target.name} took part in no answerable case")
    if not target.carried:
        require_enough_of_sample(prober, hybrid)
    wording = _Wording(
        label=f"{target.name} alone",
        part=f"{target} alone",
        whole="the hybrid only",
        remedy="check that the other branch is alive, and that fusion puts both on one scale, higher being better",
        causes=[Cause.FUSION],
    )
    return _compare(alone, hybrid, prober.k, wording)


def _compare_stage(prober: Prober, name: str, sample: Sequence[Result]) -> Verdict:
    final = [result for result in sample if name in result.response.stages]
    earlier = [with_hits(result, result.response.stages[name]) for result in final]
    wording = _Wording(
        label=f"after {name}",
        part=f"the stage {name}",
        whole="the final hits",
        remedy=(
            f"what comes after {name} loses gold; "
            "if it is a reranker, check the sign of its scores and the text it gets"
        ),
        causes=[Cause.LOST_ORDER, Cause.REVERSED_ORDER],
    )
    return _compare(earlier, final, prober.k, wording)


def _compare(part: Sequence[Result], whole: Sequence[Result], k: int, wording: _Wording) -> Verdict:
    """A fault if the whole retriever is clearly worse than this part of it, on the same cases."""
    loss = clear_loss(part, whole, k)
    if loss is None:
        return fine(f"{wording.label} {mean_of(headline(k), part):.3f}")
    return fault(
        f"{wording.part} has {loss.measure} {loss.better:.3f}, and {wording.whole} {loss.worse:.3f} (n={len(whole)})",
        loss.example,
        wording.remedy,
        causes=wording.causes,
    )
