"""Rivals: other retrievers, or other chunkings, on the same cases."""

from dataclasses import dataclass

from ..errors import InputError
from ..model.corpus import Corpus
from ..model.dataset import Dataset
from ..model.verdicts import Status, Verdict
from ..running.results import Result, answerable, errors_in
from ..running.runs import Run
from ..scoring.id_forms import gold_ids, id_mismatch
from ..settings.values import Options, SystemSetting
from ..text.folding import words
from ..text.wording import count, first_few
from .expectations import Expectation, check_expectations, parse_expectations
from .health.recognizing import is_that_passage

_SAME_WORDS = 0.8
_OWN_IDS = 'an id belongs to one chunking; write the gold as a {"quote": ...} or a {"doc": ...}'


@dataclass(frozen=True)
class Rival:
    """A named system's options, and how it is expected to compare with the full system."""

    name: str
    options: Options
    expectations: tuple[Expectation, ...]


def parse_rival(name: str, setting: SystemSetting, k: int, dataset: Dataset) -> Rival:
    """The rival that the settings declare."""
    if "=" in name or not name.strip():
        raise InputError(f"a system cannot be called {name!r}; give it a name with no = in it")
    if setting.run and setting.options.keys() - {"k"}:
        raise InputError(f"the system {name} is a stored run, which takes no options; remove its set")
    if setting.retriever is None and not (setting.run or setting.corpus or setting.options):
        raise InputError(f"the system {name} is not defined; give it a retriever, a run, a corpus or a set")
    return Rival(name, setting.options, parse_expectations(setting.expect, setting.options, k, dataset))


def check_rival(rival: Rival, full: Run, run: Run) -> Verdict:
    """A rival fails if it cannot be compared, or does not do what is expected. Being worse is no failure."""
    before = full.cohort()
    after = run.cohort()
    name = run.variant.system.profile.name
    errors = errors_in(before) or errors_in(after)
    if errors:
        return Verdict(Status.FAILED, f"{name} cannot be compared with the full system: {errors}")
    obstacle = why_incomparable(full, run)
    if obstacle:
        return Verdict(Status.FAILED, f"{name} cannot be compared with the full system: {obstacle}")
    headline = f"{name} against the full system, on {count(len(after), 'case')}"
    return check_expectations(rival.expectations, full, run, headline, {})


def why_incomparable(full: Run, run: Run) -> str | None:
    """Why the gold does not fit the rival's passages, if it does not. Its figures would then be of the labels."""
    results = answerable(run.known_results(run.dataset.cases))
    corpus = full.dataset.corpus
    foreign = []
    if corpus is not None:
        foreign = [result.case.id for result in results if _has_foreign_id(result, corpus)]
    if foreign:
        cases = f"{count(len(foreign), 'case')} ({first_few(foreign)})"
        return f"the gold ids of {cases} name other text in it, or none\n{_OWN_IDS}"
    if all(result.missed for result in results):
        for result in results[:50]:
            hint = id_mismatch(result.case.relevant, result.hits)
            if hint:
                return f"it finds no gold at all: {hint}\n{_OWN_IDS}"
    return None


def _has_foreign_id(result: Result, corpus: Corpus) -> bool:
    """Whether some gold id means one passage to the full system, and another to the rival."""
    for id in gold_ids(result.case.relevant):
        passage = corpus.by_id.get(id)
        if passage is None:
            continue
        if result.corpus is not None and result.corpus is not corpus:
            own = result.corpus.by_id.get(id)
            if own is None or not _is_alike(own.text, passage.text):
                return True
        if any(hit.id == id and not is_that_passage(hit, passage) for hit in result.hits):
            return True
    return False


def _is_alike(one: str, another: str) -> bool:
    """A passage that was cleaned up is still that passage. One that was cut elsewhere is not."""
    own = set(words(one))
    other = set(words(another))
    return len(own & other) >= _SAME_WORDS * max(len(own), len(other))
