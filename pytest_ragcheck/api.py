"""`evaluate()`, the whole evaluation in one call, and `replay()`, one sequence of writes. They never import pytest."""

import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from .core.cases import Case
from .core.dataset import Dataset
from .core.errors import BadValueError, ConflictError, DuplicateError, MissingError
from .core.wording import clip
from .evaluation.evaluation import Evaluation
from .evaluation.inputs import SystemMaker, read_dataset, warnings_as_notes
from .evaluation.outcomes import conclude, run_all, save_files
from .evaluation.plan import Plan, make_plan
from .evaluation.summary import make_report
from .features.baseline import UPDATE_BASELINE
from .readers.decoding import decoding
from .readers.in_memory import cases_from, corpus_from, rows_if_table
from .report.report import Report
from .retrievers.cache import ResponseCache
from .retrievers.loading import corpus_of
from .retrievers.systems import System
from .settings.files import find_settings, find_suite, read_settings
from .settings.parsing import parse_settings
from .settings.values import FILE_NAME, Settings, all_settings

PathLike = str | os.PathLike[str]


def evaluate(
    cases: PathLike | Iterable[PathLike | Case | Mapping[str, Any]] | None = None,
    retriever: Any = None,
    *,
    config: PathLike | None = None,
    update_baseline: bool = False,
    **settings: Any,
) -> Report:
    """Run every case and check, and return the report that `pytest --rag-cases` would write.

    `cases` is a file, a folder, a list of those, or a list or table of cases. `retriever` is a function, an object, a
    class, "module:name", a URL, or a dict with the keys of `[retriever]`; without it, the settings say what is tested.
    Any key of ragcheck.toml may be a keyword argument, and is laid over that file as a flag would be. `corpus` may also
    be a list or table of passages, or a function that yields them from a store, given as it is or as "module:name".

    With `cases` left out or None, the health checks run alone, unless the settings name cases.

    Bad input raises InputError. A case or check that fails raises nothing: it makes `report.passed` false.

    Example:
        report = evaluate("cases.jsonl", search, k=5, gates=["expert: R@5 >= 0.8"])
        sys.exit(not report.passed)
    """
    if not isinstance(update_baseline, bool):
        raise BadValueError(f"update_baseline must be True or False, not {clip(repr(update_baseline), 40)}")
    if isinstance(retriever, str) or type(retriever) is dict:
        settings["retriever"] = retriever
        retriever = None
    with ExitStack() as cleanup:
        with warnings_as_notes() as notes:
            found, records = _find_cases(cases, config)
            chosen, dataset = _read(found, records, settings, retriever, cleanup)
            chosen_with_update = chosen.replace(**{UPDATE_BASELINE.name: update_baseline})
            plan = make_plan(chosen_with_update, dataset, object_is_tested=retriever is not None)
        with closing(SystemMaker(chosen, dataset, ResponseCache(), sys.stderr)) as maker:
            evaluation = Evaluation(plan, _system(maker, retriever, plan))
            plan.load(maker, object_is_tested=retriever is not None)
            evaluation.validate()
            evaluation.prepare()
            outcomes = run_all(evaluation)
            outcomes.outage = outcomes.outage or maker.end_services()
        conclude(evaluation, outcomes)
        outcomes.notes += notes
        save_files(evaluation, outcomes)
        return make_report(evaluation, outcomes)


def replay(
    index: Any,
    steps: Iterable[Mapping[str, Any]],
    *,
    check: str = "steps",
    config: PathLike | None = None,
    **settings: Any,
) -> None:
    """Take a new index through these steps, and raise AssertionError if a lifecycle check finds a fault.

    A failed check of `--rag-lifecycle` prints the call. `index` is the class or "module:name", and `check` is "steps"
    or "health". Settings come only from `config` and the keyword arguments, which are those of `evaluate()`.

    Example:
        document = {"id": "ragcheck-1", "paragraphs": ["bees-1", "bees-2"]}
        replay("app:Index", [{"call": "upsert", "documents": [document]}, {"call": "delete", "ids": ["ragcheck-1"]}])
    """
    from .features.lifecycle.replaying import fault_in

    __tracebackhide__ = True
    with ExitStack() as cleanup:
        found, _ = _find_cases([], config)
        chosen, dataset = _read(found, None, {**settings, "lifecycle": index}, None, cleanup)
        fault = fault_in(steps, check, chosen, dataset.corpus)
    if fault:
        raise AssertionError(fault)


def _read(
    found: Settings, records: list[Any] | None, keywords: dict[str, Any], retriever: Any, cleanup: ExitStack
) -> tuple[Settings, Dataset]:
    """The settings with the keywords laid over them, and their dataset. They rule all output until `cleanup` ends."""
    # Python keeps the word for itself.
    if "pass_" in keywords:
        if "pass" in keywords:
            raise DuplicateError("pass and pass_ are one setting; give one")
        keywords["pass"] = keywords.pop("pass_")
    given_corpus = None
    if keywords.get("corpus") is not None and not _is_path(keywords["corpus"]):
        given_corpus = keywords.pop("corpus")
    chosen = _overlaid(found, keywords, retriever, has_corpus=given_corpus is not None)
    cleanup.enter_context(chosen.hiding())
    cleanup.enter_context(decoding(chosen.encoding, flag=None))
    return chosen, _dataset(chosen, records, given_corpus)


def _dataset(settings: Settings, records: list[Any] | None, given_corpus: Any) -> Dataset:
    """Cases and passages that were given as objects take the place of the settings' files."""
    corpus = None
    if callable(given_corpus):
        corpus = corpus_of(given_corpus, settings.passages)
    elif given_corpus is not None:
        corpus = corpus_from(given_corpus, settings.passages)
    cases = None
    if records is not None:
        cases = cases_from(records, settings.case_map)
    return read_dataset(settings, cases, corpus)


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _path(value: Any, what: str) -> Path:
    if not _is_path(value) or not os.fspath(value).strip() or "\0" in str(value):
        raise BadValueError(f"{what} must be a path, not {clip(repr(value), 40)}")
    return Path(os.path.expanduser(value))


def _find_cases(cases: Any, config: PathLike | None) -> tuple[Settings, list[Any] | None]:
    """The settings that apply, and the cases themselves unless they are in files."""
    config_file = None if config is None else _path(config, "config")
    if cases is None:
        return find_settings(Path(), config_file), None
    cases = rows_if_table(cases)
    if _is_path(cases) or isinstance(cases, Mapping | Case):
        cases = [cases]
    if not isinstance(cases, Iterable):
        raise BadValueError(f"cases is {clip(repr(cases), 40)}; give a file, a folder, or a list of cases")
    given = list(cases)
    if given and all(map(_is_path, given)):
        return find_suite([_path(each, "cases") for each in given], config_file), None
    if config_file is None:
        return Settings(), given
    if config_file.is_dir():
        config_file /= FILE_NAME
    return read_settings(config_file).replace(cases=()), given


def _overlaid(found: Settings, keywords: Mapping[str, Any], retriever: Any, has_corpus: bool) -> Settings:
    document = {key: value for key, value in keywords.items() if value is not None}
    given = parse_settings(document, Path(), lambda _: "evaluate()")
    if retriever is not None:
        if "run" in given:
            raise ConflictError("a retriever and run both say what is tested; give one")
        given["retriever"] = None
    if has_corpus:
        given["corpus"] = None
    settings = found.overlaid(**given)
    for name, value in given.items():
        if settings.run and value and all_settings()[name].needs_retriever:
            raise ConflictError(f"{name} are for a retriever, and a stored run takes none; drop one")
    return settings


def _system(maker: SystemMaker, retriever: Any, plan: Plan) -> System:
    settings = plan.settings
    if retriever is not None:
        return maker.from_argument(retriever)
    if not (settings.retriever or settings.run or settings.index or settings.corpus or plan.alone):
        if plan.dataset.corpus is None:
            raise MissingError(
                "nothing to test; give a retriever, run=FILE, or corpus=PATH for the reference retriever"
            )
        if settings.scheduler:
            raise ConflictError("Dask workers cannot use a corpus that is in this process; give a file or module:name")
    return plan.system(maker)
