"""The list of the built-in health checks, and making one verdict of each check's findings.

A built-in check is a line in `CHECKS`: its rows of the table of probes, and any functions that take the retriever as a
`Subject` and give findings.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ...core.dataset import Dataset
from ...core.errors import FileAccessError, MissingError, Problems, UnknownNameError, suggest
from ...core.files import display_path
from ...core.redaction import redact
from ...core.verdicts import NotChecked, Status, Verdict, worst
from ...core.wording import as_lines, see_entry
from ...evaluation.evaluation import Evaluation
from ...evaluation.feature import Check, Feature, ReportParts
from ...evaluation.outcomes import Outcomes
from ...evaluation.runs import Run, ignoring_own_ids
from ...report.data import CaseReport
from ...retrievers.bm25 import Bm25Baseline
from ...retrievers.systems import Variant
from ...settings.options import format_options
from ...settings.values import Settings
from . import ADVISORY_CHECKS, DIAGNOSIS, HEALTH, LANCEDB, OFF, PROBE_OPTIONS, SOURCES
from .comparisons import (
    SOLVED,
    against_bm25,
    against_depth,
    against_its_parts,
    identical_branches,
    unused_slots,
    weak_branches,
)
from .diagnosis import Explanation, diagnose, explain
from .extra import findings_of, installed_names, load_users_checks
from .findings import Cause, Fault, Finding, Symptom
from .labels import check_distractors, check_gold_present
from .limits import check_own_limit, check_paging
from .prober import Prober
from .probes import NEEDS_BRANCHES, NEEDS_CASES, TOO_FEW_CALLS, WHOLE_TEXT, CheckBroke, ProbeLog
from .quotas import check_collection_quota
from .repeatable import check_repeatable
from .report import Diagnosis
from .rows import check_duplicates, check_stale_rows
from .scopes import check_scope_leak, check_scope_starvation
from .scores import check_score_order, check_ties
from .sources import check_source_text
from .storage import check_corpus_text, check_index_coverage
from .subjects import Subject
from .survey import branches, knows_chunks, smallest_loss
from .symptoms import PROBES, probe_findings, read

_Part = Callable[[Subject], Iterable[Finding]]

# The key, in a verdict's data, under which its explanations travel to the diagnosis.
_EXPLANATIONS = "explanations"
_ACCEPTANCE = "if this is meant, accept it under [health] in ragcheck.toml: advisory = "
_NEVER_MEANT = (Cause.LEAK, Cause.LABELS)


def _self_retrieval(retriever: Subject) -> Iterable[Finding]:
    """The probes of a passage's own words, and how much they can show."""
    yield from probe_findings("self_retrieval", retriever)
    missing = retriever.prober.log.missing
    if retriever.prober.dataset.corpus is None:
        missing.append("passages that no case returned, as hits stood in for them; give --rag-corpus")
        return
    if not knows_chunks(retriever):
        remedy = "give --rag-corpus the chunks that were indexed"
        missing.append(f"a wrong model and small losses, as the hits are other chunks than the corpus's; {remedy}")
    if share := smallest_loss(retriever):
        yield Verdict(Status.PASSED, "", {"smallest_loss": share})


def _of_a_hybrid(check: str, retriever: Subject) -> Iterable[Finding]:
    """With no branch known, or none asked, the hits may show a fault, but cannot show that there is none."""
    skip = NotChecked(NEEDS_BRANCHES)
    for branch in branches(retriever) if check == "branch_alive" else ():
        try:
            read(branch, next(probe for probe in PROBES if probe.symptom is Symptom.SAME_HITS))
        except NotChecked as reason:
            skip = reason
        else:
            return probe_findings(check, retriever)
    with suppress(NotChecked):
        faults = [finding for finding in probe_findings(check, retriever) if isinstance(finding, Fault)]
        if faults:
            return faults
    raise skip


CHECKS: dict[str, Sequence[_Part]] = {
    "index_coverage": [check_index_coverage],
    "self_retrieval": [_self_retrieval],
    "branch_alive": [partial(_of_a_hybrid, "branch_alive"), weak_branches, identical_branches],
    "fusion_loss": [against_its_parts, partial(_of_a_hybrid, "fusion_loss")],
    "own_limit": [check_own_limit],
    "depth": [against_depth, partial(probe_findings, "depth")],
    "paging": [check_paging],
    "collection_quota": [check_collection_quota],
    "scope_starvation": [check_scope_starvation],
    "score_order": [check_score_order],
    "ties": [check_ties],
    "repeatable": [check_repeatable],
    "gold_present": [check_gold_present],
    "distractors": [check_distractors],
    "control": [against_bm25, partial(probe_findings, "control")],
    "empty_answers": [partial(probe_findings, "empty_answers"), unused_slots],
    "passage_end": [partial(probe_findings, "passage_end")],
    "query_end": [partial(probe_findings, "query_end")],
    "word_forms": [partial(probe_findings, "word_forms")],
    "scope_leak": [check_scope_leak],
    "duplicates": [check_duplicates],
    "stale_rows": [check_stale_rows],
    "corpus_text": [check_corpus_text],
    "source_text": [check_source_text],
}


@dataclass(frozen=True)
class _HealthCheck:
    """Functions that give findings. What an `advisory` check finds fails nothing."""

    name: str
    parts: Sequence[_Part]
    advisory: bool = False
    built_in: bool = False


class Health(Feature):
    """The built-in checks and the user's. They share one `Prober`, and so their samples and probes."""

    def __init__(self, settings: Settings, dataset: Dataset) -> None:
        for path in settings[LANCEDB]:
            if not path.is_dir():
                raise FileAccessError(f"{display_path(path)}: no such folder; --rag-lancedb names a LanceDB database")
        for path in settings[SOURCES]:
            if not path.exists():
                raise FileAccessError(f"{display_path(path)}: no such folder; --rag-sources names the documents")
        self._settings = settings
        self._diagnosis: list[Diagnosis] = []
        self.checks = [Check(HEALTH, each.name, partial(_check_health, each)) for each in _health_checks(settings)]

    def validate(self, evaluation: Evaluation) -> None:
        """Raise InputError if there are no cases, and no passages or database to look at either."""
        dataset = evaluation.dataset
        if self._settings[SOURCES] and dataset.corpus is None:
            raise MissingError("--rag-sources needs the passages that were made from them; give --rag-corpus")
        # The system is asked last, since to list its databases may build an index.
        if dataset.cases or dataset.log.queries or dataset.corpus is not None:
            return
        if self._settings[LANCEDB] or evaluation.system.databases():
            return
        raise MissingError(
            f"with no cases, the health checks need the passages that {evaluation.system.profile.name} searches; "
            "give --rag-corpus=PATH, or --rag-lancedb=DIR to check a database's indexes, or --rag-cases"
        )

    def variants(self, evaluation: Evaluation) -> list[Variant]:
        """The system under the options that are set for probes, if any are."""
        if not (self._settings[PROBE_OPTIONS] and evaluation.system.can_search):
            return []
        return [evaluation.run.variant.changed("[health] set", self._settings[PROBE_OPTIONS])]

    def conclude(self, evaluation: Evaluation, outcomes: Outcomes) -> None:
        """Make the diagnosis, and mark effects as such. A run with no cases cannot pass on skips alone."""
        if not evaluation.dataset.cases:
            _fail_if_all_skipped(outcomes)
        keys = {check.name: check.key for check in self.checks if check.name in CHECKS}
        verdicts = {name: outcomes.verdicts[key] for name, key in keys.items() if key in outcomes.verdicts}
        failed = {name: verdict for name, verdict in verdicts.items() if verdict.status is Status.FAILED}
        explained = {name: verdict.data.get(_EXPLANATIONS, ()) for name, verdict in failed.items()}
        self._diagnosis = diagnose({name: [Explanation(*each) for each in some] for name, some in explained.items()})
        for name, verdict in failed.items():
            outcomes.verdicts[keys[name]] = self._linked(name, verdict, failed)

    def _linked(self, name: str, verdict: Verdict, failed: Mapping[str, Verdict]) -> Verdict:
        """A failure with `effect_of`, unless it leads an entry. Its last line then accepts that entry's checks."""
        data = {key: value for key, value in verdict.data.items() if key != _EXPLANATIONS}
        entries = [entry for entry in self._diagnosis if name in entry.checks]
        led = [entry for entry in entries if entry.checks[0] == name]
        message, line, _ = verdict.message.partition(f"\n{_ACCEPTANCE}")
        if led and line:
            message += _acceptance(self._settings, [check for entry in led for check in entry.checks])
        elif entries and not led:
            data["effect_of"] = entries[0].checks[0]
        elif not entries:
            # Checks share their probes, and so meet the same errors.
            first = next(other for other in failed if message.partition("\n")[0] in failed[other].message)
            if first != name:
                data["effect_of"] = first
        return Verdict(verdict.status, message, data, probes=verdict.probes)

    def report(self, evaluation: Evaluation, outcomes: Outcomes, cases: Sequence[CaseReport]) -> ReportParts:
        """The diagnosis, notes on how the checks were changed, and the advice of the one that asks plain BM25."""
        notes = []
        off = [name.text for name in self._settings[OFF]]
        if off:
            notes.append(f"health checks turned off in the settings: {', '.join(off)}")
        if self._settings[PROBE_OPTIONS]:
            options = format_options(self._settings[PROBE_OPTIONS])
            notes.append(f"health checks probed with {options}, which is not what production runs")
        advice = []
        control = outcomes.verdicts.get("health[control]")
        if control is not None and SOLVED in control.data:
            advice.append(control.data[SOLVED])
        # The evidence is a message, and the report takes only the credentials of URLs out of a section.
        diagnosis = tuple(replace(entry, evidence=redact(entry.evidence)) for entry in self._diagnosis)
        return ReportParts({DIAGNOSIS: diagnosis}, notes, advice)


def _fail_if_all_skipped(outcomes: Outcomes) -> None:
    # These read the corpus, and tell nothing of the retriever.
    of_corpus = ("health[corpus_text]", "health[source_text]")
    statuses = {verdict.status for key, verdict in outcomes.verdicts.items() if key not in of_corpus}
    if statuses == {Status.NOT_CHECKED}:
        remedy = "pytest -v says what each needs"
        if "health[self_retrieval]" in outcomes.verdicts:
            remedy = f"self_retrieval: {outcomes.verdicts['health[self_retrieval]'].message}"
        what = "there are no cases, and every selected check of the retriever was skipped"
        outcomes.failures.append(f"nothing was checked: {what}; {remedy}")


def plain_bm25(evaluation: Evaluation) -> Bm25Baseline:
    """The BM25 index of the health checks, so that another feature need not build its own. It needs a corpus."""
    return evaluation.shared(_prober).bm25


def _prober(evaluation: Evaluation) -> Prober:
    run = evaluation.run
    if evaluation.settings.ignore_identical_ids:
        # Health checks set a case's hits against those of probes, so they take them as they came.
        dataset = replace(run.dataset, cases=ignoring_own_ids(run.dataset.cases, False))
        run = Run(dataset, run.variant, evaluation.plan.tokenizer)
    return Prober(run, evaluation.locator, evaluation.branches, evaluation.settings, evaluation.shrinkage)


def _health_checks(settings: Settings) -> list[_HealthCheck]:
    """The built-in checks and then the user's, less those that the settings turn off."""
    advisory = {name.text for name in settings[ADVISORY_CHECKS]}
    off = {name.text for name in settings[OFF]}
    functions = dict(CHECKS)
    users = load_users_checks(settings, CHECKS, off)
    for name, users_check in users.items():
        functions[name] = [partial(findings_of, users_check)]
    known = {*functions, *installed_names()}
    problems = Problems()
    for names, choices in ((settings[ADVISORY_CHECKS], known), (settings[OFF], {*known, WHOLE_TEXT.switch})):
        for named in names:
            if named.text not in choices:
                problem = f"there is no health check {named.text!r}; {suggest(named.text, choices)}"
                problems.add(named.place, UnknownNameError(problem))
    problems.raise_any()
    checks = []
    for name, function in functions.items():
        if name not in off:
            checks.append(_HealthCheck(name, function, name in advisory, built_in=name not in users))
    return checks


def _check_health(check: _HealthCheck, evaluation: Evaluation) -> Verdict:
    """One verdict from all of a check's findings: the worst status, with the findings of that status first."""
    prober = evaluation.shared(_prober)
    # A built-in check sends its probes through observations, each of which has its own allowance.
    log = prober.log = ProbeLog(0) if check.built_in else ProbeLog()
    findings: list[Verdict] = []
    skips = []
    errors = []
    explanations: list[Explanation] = []
    for part in check.parts:
        try:
            for finding in part(Subject(prober)):
                if isinstance(finding, Fault):
                    finding = _explained(finding, explanations)
                findings.append(finding)
        except NotChecked as reason:
            skips.append(Verdict(Status.NOT_CHECKED, str(reason)))
            # The later parts of a check are further signs, which need not apply.
            is_due = part is check.parts[0] and str(reason) not in (NEEDS_CASES, NEEDS_BRANCHES)
            if check.built_in and (is_due or str(reason) == TOO_FEW_CALLS):
                log.missing.append(f"the part that {reason}")
        except CheckBroke as reason:
            errors.append(str(reason))
    if not findings or not check.built_in:
        findings += skips[:1]
    errors = list(dict.fromkeys([*log.errors.values(), *errors]))
    findings += [Verdict(Status.FAILED, error) for error in errors]

    status = worst(finding.status for finding in findings)
    lines = [_message(findings, status)]
    data: dict[str, Any] = {key: value for finding in findings for key, value in finding.data.items()}
    if log.missing and status is not Status.NOT_CHECKED:
        data["missing"] = list(dict.fromkeys(log.missing))
        lines += [f"not checked: {part}" for part in data["missing"]]
    causes = list(dict.fromkeys(str(each.cause) for each in explanations if each.cause))
    if explanations:
        data["causes"] = causes
    if check.built_in and (explanations or status is Status.ADVISORY):
        lines.append(see_entry(*causes or [check.name]))
    message = "\n".join(lines)
    if status is Status.FAILED and check.advisory and not errors:
        status = Status.ADVISORY
    elif explanations:
        data[_EXPLANATIONS] = [list(each) for each in explanations]
        if not errors and not any(each.cause in _NEVER_MEANT for each in explanations):
            message += _acceptance(prober.settings, [check.name])
    return Verdict(status, message, data, probes=sorted(log.probes))


def _explained(fault: Fault, explanations: list[Explanation]) -> Verdict:
    """The fault as a verdict, with its cause unless the check has already given that. It is added to the list."""
    log = fault.subject.prober.log
    # What an experiment could not try is no part of the check.
    missing = len(log.missing)
    explanation = explain(fault)
    del log.missing[missing:]
    is_new = all(each.lines != explanation.lines for each in explanations)
    explanations.append(explanation)
    return Verdict(Status.FAILED, as_lines([*fault.lines, *(explanation.lines if is_new else ())]))


def _acceptance(settings: Settings, names: Iterable[str]) -> str:
    """The line that makes these checks advisory, with those that already are."""
    advisory = dict.fromkeys([*(name.text for name in settings[ADVISORY_CHECKS]), *names])
    return f"\n{_ACCEPTANCE}{json.dumps(list(advisory), ensure_ascii=False)}"


def _message(findings: Sequence[Verdict], status: Status) -> str:
    leading = []
    following = []
    for finding in findings:
        if not finding.message:
            continue
        if finding.status is status:
            leading.append(finding.message)
        elif finding.status is not Status.PASSED:
            following.append(finding.message)
    if status is Status.PASSED:
        return "; ".join(leading)
    return "\n".join(leading + following)
