"""Options that change no ranking. A comparison with such a variant passes any `expect` that allows no change."""

from collections.abc import Iterator, Sequence
from itertools import islice

from ..model.cases import Case
from ..model.verdicts import Status, Verdict
from ..running.results import Result, errors_in
from ..running.runs import Run
from ..settings.options import format_options
from ..settings.values import Options
from ..text.wording import first_few

# The most changed cases that are asked again, each on both sides.
_MOST_ASKED_AGAIN = 5
_CAUSES = "either the retriever ignores the option, or no case exercises it; wire it up, or add such a case"


def check_not_idle(changed_options: Options, full: Run, variant: Run) -> Verdict:
    """Whether these options change some ranking, and still do when it is asked for again. It lists all that change."""
    options = format_options(changed_options)
    cases = full.dataset.cases
    changed = [case.id for case in _changed_cases(cases, full, variant)]
    idle = why_idle(options, cases, full, [variant])
    if idle:
        return Verdict(Status.FAILED, idle, {"changed": changed})
    return Verdict(Status.PASSED, f"{options} changed {len(changed)} of {len(cases)} rankings", {"changed": changed})


def why_idle(options: str, cases: Sequence[Case], without: Run, variants: Sequence[Run]) -> str | None:
    """The failure to give if no variant changes a ranking; None if one does. It retrieves no more than it needs."""
    unconfirmed = []
    for case, variant in islice(_changes(cases, without, variants), _MOST_ASKED_AGAIN):
        before = _asked_again(case, without)
        after = _asked_again(case, variant)
        failed_both_times = before.error and without.results([case])[0].error
        errors = errors_in([after] if failed_both_times else [before, after])
        if errors:
            return f"{options} seemed to change a ranking, but that could not be confirmed: when asked again, {errors}"
        if _differ(before, after):
            return None
        unconfirmed.append(case.id)
    if not unconfirmed:
        return f"{options} changed no ranking of {len(cases)}\n{_CAUSES}"
    return (
        f"{options} seemed to change a ranking, but when asked again, {first_few(unconfirmed)} had the same ranking "
        "with and without it\n"
        "the retriever's answers vary by themselves; make them repeatable, and see that the option is wired up"
    )


def _changes(cases: Sequence[Case], without: Run, variants: Sequence[Run]) -> Iterator[tuple[Case, Run]]:
    """Each case and variant whose ranking differs. The cases are retrieved in growing batches, as they are needed."""
    start = 0
    while start < len(cases):
        end = 2 * start + _MOST_ASKED_AGAIN
        for variant in variants:
            for case in _changed_cases(cases[start:end], without, variant):
                yield case, variant
        start = end


def _changed_cases(cases: Sequence[Case], without: Run, variant: Run) -> Iterator[Case]:
    for old, new in zip(without.results(cases), variant.results(cases), strict=True):
        if _differ(old, new):
            yield old.case


def _differ(old: Result, new: Result) -> bool:
    """Another chunking may give other text under the same ids, and a call may fail for want of a key."""
    if old.ids != new.ids or bool(old.error) != bool(new.error):
        return True
    return [hit.text for hit in old.response.hits] != [hit.text for hit in new.response.hits]


def _asked_again(case: Case, run: Run) -> Result:
    response = run.variant.system.search_again(case.request, run.variant)
    return Result.of(case, response, run.k, run.dataset.corpus)
