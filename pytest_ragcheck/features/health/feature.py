"""The list of the built-in health checks, and making one verdict of each check's findings.

A built-in check is a function `check_NAME(prober)` that yields verdicts, and one line in `CHECKS`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ...core.dataset import Dataset
from ...core.errors import FileAccessError, MissingError, Problems, UnknownNameError, suggest
from ...core.files import display_path
from ...core.verdicts import NotChecked, Status, Verdict, worst
from ...evaluation.evaluation import Evaluation
from ...evaluation.feature import Check, Feature, ReportParts
from ...evaluation.outcomes import Outcomes
from ...evaluation.runs import Run, ignoring_own_ids
from ...report.data import CaseReport
from ...retrievers.systems import Variant
from ...settings.options import format_options
from ...settings.values import Settings
from . import ADVISORY_CHECKS, HEALTH, LANCEDB, OFF, PROBE_OPTIONS
from .collection_quota import check_collection_quota
from .control import SOLVED, check_control
from .empty_answers import check_empty_answers
from .extra import findings_of, installed_names, load_users_checks
from .findings import link_effects, with_acceptance
from .hybrids import check_branch_alive, check_fusion_loss
from .labels import check_distractors, check_gold_present
from .limits import check_depth, check_own_limit
from .prober import Prober
from .probes import WHOLE_TEXT, CheckBroke, ProbeLog
from .repeatable import check_repeatable
from .rows import check_duplicates, check_stale_rows
from .scopes import check_scope_leak, check_scope_starvation
from .scores import check_score_order, check_ties
from .self_retrieval import check_self_retrieval
from .single_words import check_word_forms
from .storage import check_corpus_text, check_index_coverage
from .truncation import check_passage_end, check_query_end

CHECKS: dict[str, Callable[[Prober], Iterator[Verdict]]] = {
    "index_coverage": check_index_coverage,
    "self_retrieval": check_self_retrieval,
    "branch_alive": check_branch_alive,
    "fusion_loss": check_fusion_loss,
    "own_limit": check_own_limit,
    "depth": check_depth,
    "collection_quota": check_collection_quota,
    "scope_starvation": check_scope_starvation,
    "score_order": check_score_order,
    "ties": check_ties,
    "repeatable": check_repeatable,
    "gold_present": check_gold_present,
    "distractors": check_distractors,
    "control": check_control,
    "empty_answers": check_empty_answers,
    "passage_end": check_passage_end,
    "query_end": check_query_end,
    "word_forms": check_word_forms,
    "scope_leak": check_scope_leak,
    "duplicates": check_duplicates,
    "stale_rows": check_stale_rows,
    "corpus_text": check_corpus_text,
}


@dataclass(frozen=True)
class _HealthCheck:
    """A function that yields findings. What an `advisory` check finds fails nothing."""

    name: str
    findings: Callable[[Prober], Iterator[Verdict]]
    advisory: bool = False
    built_in: bool = False


class Health(Feature):
    """The built-in checks and the user's. They share one `Prober`, and so their samples and probes."""

    def __init__(self, settings: Settings, dataset: Dataset) -> None:
        for path in settings[LANCEDB]:
            if not path.is_dir():
                raise FileAccessError(f"{display_path(path)}: no such folder; --rag-lancedb names a LanceDB database")
        self._settings = settings
        self.checks = [Check(HEALTH, each.name, partial(_check_health, each)) for each in _health_checks(settings)]

    def validate(self, evaluation: Evaluation) -> None:
        """Raise InputError if there are no cases, and no passages or database to look at either."""
        dataset = evaluation.dataset
        # The system is asked last, since to list its databases may build an index.
        if dataset.cases or dataset.corpus is not None or self._settings[LANCEDB] or evaluation.system.databases():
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
        """Mark the findings that are effects of another. A run with no cases cannot pass on skips alone."""
        if not evaluation.dataset.cases:
            _fail_if_all_skipped(outcomes)
        keys = {check.name: check.key for check in self.checks if check.name in CHECKS}
        verdicts = {name: outcomes.verdicts[key] for name, key in keys.items() if key in outcomes.verdicts}
        advisory = [name.text for name in self._settings[ADVISORY_CHECKS]]
        outcomes.verdicts.update({keys[name]: verdict for name, verdict in link_effects(verdicts, advisory).items()})

    def report(self, evaluation: Evaluation, outcomes: Outcomes, cases: Sequence[CaseReport]) -> ReportParts:
        """Notes on how the checks were changed, and the advice of the one that asks plain BM25."""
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
        return ReportParts(notes=notes, advice=advice)


def _fail_if_all_skipped(outcomes: Outcomes) -> None:
    # That check reads the corpus, and tells nothing of the retriever.
    statuses = {verdict.status for key, verdict in outcomes.verdicts.items() if key != "health[corpus_text]"}
    if statuses == {Status.NOT_CHECKED}:
        remedy = "pytest -v says what each needs"
        if "health[self_retrieval]" in outcomes.verdicts:
            remedy = f"self_retrieval: {outcomes.verdicts['health[self_retrieval]'].message}"
        what = "there are no cases, and every selected check of the retriever was skipped"
        outcomes.failures.append(f"nothing was checked: {what}; {remedy}")


def _prober(evaluation: Evaluation) -> Prober:
    run = evaluation.run
    if evaluation.settings.ignore_identical_ids:
        # Health checks set a case's hits against those of probes, so they take them as they came.
        dataset = replace(run.dataset, cases=ignoring_own_ids(run.dataset.cases, False))
        run = Run(dataset, run.variant, evaluation.plan.tokenizer)
    return Prober(run, evaluation.locator, evaluation.branches, evaluation.settings)


def _health_checks(settings: Settings) -> list[_HealthCheck]:
    """The built-in checks and then the user's, less those that the settings turn off."""
    advisory = {name.text for name in settings[ADVISORY_CHECKS]}
    off = {name.text for name in settings[OFF]}
    functions = dict(CHECKS)
    users = load_users_checks(settings, CHECKS, off)
    for name, users_check in users.items():
        functions[name] = partial(findings_of, users_check)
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
    log = prober.log = ProbeLog()
    if check.built_in:
        log.room = prober.allowances.get(check.name, 0)
    findings = []
    errors = []
    try:
        for finding in check.findings(prober):
            findings.append(finding)
    except NotChecked as reason:
        findings.append(Verdict(Status.NOT_CHECKED, str(reason)))
    except CheckBroke as reason:
        errors.append(str(reason))
    errors = list(dict.fromkeys([*log.errors.values(), *errors]))
    for error in errors:
        findings.append(Verdict(Status.FAILED, error))

    status = worst(finding.status for finding in findings)
    lines = [_message(findings, status)]
    data: dict[str, Any] = {}
    for finding in findings:
        data.update(finding.data)
    if check.built_in and "causes" in data:
        data["causes"] = next(finding.data["causes"] for finding in findings if "causes" in finding.data)
    if log.missing and status is not Status.NOT_CHECKED:
        data["missing"] = list(dict.fromkeys(log.missing))
        lines += [f"not checked: {part}" for part in data["missing"]]
    message = "\n".join(lines)
    if status is Status.FAILED and not errors:
        if check.advisory:
            status = Status.ADVISORY
        elif check.built_in:
            message = with_acceptance(message, data.get("causes", ()), [*prober.advisory, check.name])
    return Verdict(status, message, data, probes=sorted(log.probes))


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
