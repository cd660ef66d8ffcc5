"""From symptoms to a diagnosis.

A check that sees a symptom has it explained at once, while the retriever is there: `explain` goes through the table of
causes. At the end, `diagnose` gathers the explanations of all checks into one entry for each distinct fault.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ...core.verdicts import NotChecked
from ..why import WHY
from .causes import CAUSES, OVERRULED_BY, PLACED_BY, UNCONFIRMED
from .experiments import Experiment
from .findings import Cause, Fault, Symptom
from .probes import CheckBroke
from .report import CAUSE_LINE, Diagnosis
from .subjects import Subject
from .survey import branches
from .symptoms import failing


class Explanation(NamedTuple):
    """One check's fault, and what experiments made of it. It is plain data, to cross from any process."""

    symptom: str
    area: str | None
    cause: str | None
    branch: str | None
    seen: str
    # What confirmed the cause and what to do; or what was ruled out and what would tell.
    lines: Sequence[str]


def explain(fault: Fault) -> Explanation:
    """The first cause that explains the symptom and is confirmed. A broken branch answers for its hybrid."""
    subject = fault.subject
    if fault.cause is not None:
        return _confirmed(fault, fault.cause, subject, [fault.remedy or CAUSES[fault.cause].remedy])
    broken = [] if subject.name else [branch for branch in branches(subject) if failing(branch)]
    ruled_out = {}
    for suspect in broken or [subject]:
        for cause, row in CAUSES.items():
            if fault.symptom not in row.explains:
                continue
            refutation = _first_result(row.refuted_by, suspect)
            if refutation:
                ruled_out[cause] = refutation
                continue
            confirmation = _first_result(row.confirmed_by, suspect)
            if confirmation:
                return _confirmed(fault, cause, suspect, [f"confirmed: {confirmation}", row.remedy])

    suspect = (broken or [subject])[0]
    area, would_tell = UNCONFIRMED[fault.symptom]
    lines = ["no cause is confirmed"]
    for experiment, placed, advice in OVERRULED_BY if area else [*OVERRULED_BY, *PLACED_BY]:
        if seen := _first_result([experiment], suspect):
            area, would_tell = placed, advice
            lines[0] += f"; {seen}"
            break
    if area:
        lines[0] += f"; the fault is in {area}"
    would_tell = _as_it_applies(would_tell, fault)
    by_reason: dict[str, list[str]] = {}
    for cause, reason in ruled_out.items():
        by_reason.setdefault(reason, []).append(cause)
    if by_reason:
        lines.append("ruled out: " + "; ".join(f"{', '.join(causes)} ({why})" for why, causes in by_reason.items()))
    return Explanation(
        fault.symptom, area, None, suspect.name or None, fault.lines[0], [*lines, f"to tell: {would_tell}"]
    )


def diagnose(explanations: Mapping[str, Iterable[Explanation]]) -> list[Diagnosis]:
    """An entry for each confirmed cause, and then one for what is left in each subject. The keys are checks' names."""
    faults: dict[tuple[str | None, str | None], list[tuple[str, Explanation]]] = {}
    for check, some in explanations.items():
        for each in some:
            faults.setdefault((each.cause, None if each.cause else each.branch), []).append((check, each))
    entries = []
    for cause, branch in sorted(faults, key=lambda fault: [*CAUSES, None].index(fault[0])):  # type: ignore[arg-type]
        found = sorted(faults[cause, branch], key=lambda pair: list(Symptom).index(Symptom(pair[1].symptom)))
        lead = found[0][1]
        named = {each.branch for _, each in found} - {None}
        entries.append(
            Diagnosis(
                area=next((each.area for _, each in found if each.area), None),
                cause=cause,
                branch=named.pop() if len(named) == 1 else None,
                checks=tuple(dict.fromkeys(check for check, _ in found)),
                evidence="\n".join([lead.seen, *lead.lines]),
            )
        )
    return entries


def _as_it_applies(would_tell: str, fault: Fault) -> str:
    """The advice on what would tell a fault's cause, asking for nothing that the run already has or could not use."""
    prober = fault.subject.prober
    try:
        has_stages = any(result.response.stages for result in prober.sample)
    except NotChecked:
        has_stages = False
    advice = would_tell.format(stages="compare the stages" if has_stages else "return the stages with the hits")
    is_unplaced = fault.symptom is Symptom.UNDER_BM25 and would_tell == UNCONFIRMED[fault.symptom][1]
    if is_unplaced and prober.dataset.cases and not prober.settings[WHY]:
        return f"--rag-why shows where each miss went; or {advice}"
    return advice


def _confirmed(fault: Fault, cause: Cause, subject: Subject, lines: Sequence[str]) -> Explanation:
    row = CAUSES[cause]
    where = f" in {subject}" if subject.name else ""
    named = f"{CAUSE_LINE}{cause}{where}; {row.meaning}"
    return Explanation(fault.symptom, row.area, str(cause), subject.name or None, fault.lines[0], [named, *lines])


def _first_result(experiments: Iterable[Experiment], subject: Subject) -> str | None:
    """What the first experiment to succeed saw. One that cannot be made shows nothing."""
    for experiment in experiments:
        try:
            seen = experiment(subject)
        except (NotChecked, CheckBroke):
            continue
        if seen:
            return seen
    return None
