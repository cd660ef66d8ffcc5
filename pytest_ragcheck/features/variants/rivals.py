"""Rivals: other retrievers, stored runs or other chunkings. Loading one, its run on the cases, and its check."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...core.corpus import Corpus
from ...core.errors import BadValueError, ConflictError, InputError, MissingError, at
from ...core.verdicts import Status, Verdict
from ...core.wording import count
from ...evaluation.inputs import SystemMaker
from ...evaluation.results import Result, errors_in
from ...evaluation.runs import Run
from ...gold.mismatches import lacking_field
from ...measures.tokens import ESTIMATE, Tokenizer
from ...report.report import is_a_report, is_a_run
from ...retrievers.loading import load_corpus
from ...retrievers.systems import System, Variant
from ...settings.options import format_options
from ...settings.services import Service
from ...settings.values import Settings
from . import SYSTEMS
from .comparison import Compared, Expectation, check_expectations, side_by_side, why_idle
from .fit import why_incomparable
from .settings import Definition


@dataclass(frozen=True)
class RivalSystem:
    """A rival's own system, unless it is the full system under other options, and the corpus that it was given."""

    system: System | None
    corpus: Corpus | None
    # Whether it is the reference retriever like the full system, and so starts from the same options.
    shares_options: bool = False


def check_definition(name: str, rival: Definition) -> None:
    """Raise InputError unless the settings define a rival that can be run."""
    if "=" in name or not name.strip():
        raise BadValueError(f"a system cannot be called {name!r}; give it a name with no = in it")
    if rival.run and is_a_report(rival.run) and not is_a_run(rival.run):
        remedy = "write its run with rag-cases report --out FILE.jsonl, or use rag-cases compare"
        raise BadValueError(f"the system {name} names a report, and no stored run; {remedy}")
    if rival.run and rival.options.keys() - {"k"}:
        raise ConflictError(f"the system {name} is a stored run, which takes no options; remove its set")
    if rival.retriever is None and not (rival.run or rival.corpus or rival.options):
        raise MissingError(f"the system {name} is not defined; give it a retriever, a run, a corpus or a set")


def load_rival(
    name: str, rival: Definition, settings: Settings, maker: SystemMaker, reference_is_tested: bool
) -> RivalSystem:
    """The rival's corpus and system. `reference_is_tested` says that the full system is the reference retriever."""
    corpus = None
    passages = settings.passages if rival.passages is None else rival.passages
    if rival.corpus:
        corpus = load_corpus(rival.corpus, settings.import_folders, passages)
    options = {key: value for key, value in rival.options.items() if key != "k"}
    own = settings.replace(retriever=None, run=rival.run, index=None, options=options)
    own = own.replace(hits=rival.hits, passages=passages)
    if isinstance(rival.retriever, str | Service) or rival.run:
        own = own.replace(retriever=rival.retriever)
        return RivalSystem(maker.for_rival(name, own, corpus).from_settings(), corpus)
    if rival.retriever is not None:
        return RivalSystem(maker.for_rival(name, own, corpus).from_argument(rival.retriever), corpus)
    if reference_is_tested and corpus is not None:
        own = own.replace(corpus=rival.corpus, options={**settings.options, **options})
        return RivalSystem(
            maker.for_rival(name, own, corpus, settings.index).from_settings(), corpus, shares_options=True
        )
    if settings.run:
        raise MissingError("the stored run under test cannot be run again; give the system a retriever or a run")
    if not rival.options:
        raise MissingError("a corpus alone does not change what your retriever searches; give a retriever or a set")
    return RivalSystem(None, corpus)


def rival_run(name: str, rival: Definition, made: RivalSystem, full: Run, tokenizer: Tokenizer) -> Run:
    """The rival's run. Its hits are set against its own corpus or, if it has none, against the full system's."""
    variant = full.variant
    corpus = made.corpus
    if made.system is not None:
        options = full.options if made.shares_options else {}
        variant = Variant(name, made.system, full.k, options)
        profile = made.system.profile
        corpus = profile.corpus or corpus or profile.default_corpus.get()
    dataset = full.dataset
    if corpus is not None:
        dataset = replace(dataset, corpus=corpus)
    if made.system is not None and not made.system.shows_abstention:
        # A TREC file cannot say that a query returned nothing.
        dataset = replace(dataset, cases=[case for case in dataset.cases if not case.unanswerable])
    return Run(dataset, variant.changed(f"the system {name}", rival.options), tokenizer)


def rival_runs(settings: Settings, maker: SystemMaker, full: Run) -> dict[str, Run]:
    """The run of each rival of the settings, ready to search. It is for commands, which have no plan to do that."""
    runs = {}
    for name, rival in settings[SYSTEMS].items():
        check_definition(name, rival)
        with at(f"the system {name}"):
            made = load_rival(name, rival, settings, maker, not (settings.retriever or settings.run))
            runs[name] = run = rival_run(name, rival, made, full, ESTIMATE)
            run.variant.system.check(run.options)
            run.variant.system.prepare(run.options)
    return runs


def check_rival(rival: Compared, expectations: Sequence[Expectation], full: Run) -> Verdict:
    """A rival fails if it cannot be compared, or does not do what is expected. Being worse is no failure."""
    run = rival.run
    before, after = side_by_side(full, run)
    name = run.variant.system.profile.name
    if not after:
        return Verdict(Status.FAILED, f"{name} cannot be compared: it cannot show abstention, and no case has gold")
    obstacle = errors_in(before) or errors_in(after) or why_incomparable(full, run)
    if obstacle:
        return Verdict(Status.FAILED, f"{name} cannot be compared with the full system: {obstacle}")
    idle = _why_set_is_idle(rival, full)
    if idle:
        return Verdict(Status.FAILED, idle)
    headline = f"{name} against the full system, on {count(len(after), 'case')}"
    if len(after) < len(full):
        headline += " (a TREC run cannot show abstention)"
    verdict = check_expectations(expectations, full, run, f"{headline}, by rank", {})
    if not _borrows_fields(full, run, after):
        return verdict
    doubt = "its hits took their text or doc from the full system's corpus; if it chunks otherwise, give it a corpus"
    return Verdict(verdict.status, f"{verdict.message}\n{doubt}", {**verdict.data, "doubt": doubt})


def _why_set_is_idle(rival: Compared, full: Run) -> str | None:
    """The failure to give if the rival ranks just the same without its `set`."""
    run = rival.run
    system = run.variant.system
    tried = {key: value for key, value in rival.options.items() if key != "k"}
    if system is full.variant.system and not tried:
        return why_idle(format_options(rival.options), run.dataset.cases, full, [run])
    if system is not full.variant.system:
        # A retriever of its own differs by being that, and its set may well spell out its defaults.
        tried = {key: value for key, value in tried.items() if not system.is_default(key, value)}
    if not tried:
        return None
    # Where the full system has another value, that is the one which the rival is meant to differ from.
    options = {key: value for key, value in run.options.items() if key not in tried}
    for key in tried.keys() & full.options.keys():
        if system is full.variant.system or full.options[key] != tried[key]:
            options[key] = full.options[key]
    try:
        system.check(options)
    except InputError:
        # It cannot run without them, so it does not ignore them.
        return None
    without = Run(run.dataset, replace(run.variant, options=options))
    return why_idle(format_options(tried), run.dataset.cases, without, [run])


def _borrows_fields(full: Run, run: Run, results: Sequence[Result]) -> bool:
    """Whether gold is matched on a text or doc that may not be the rival's. Nothing can tell if it gives only ids."""
    corpus = run.dataset.corpus
    if corpus is None or corpus is not full.dataset.corpus:
        return False
    for result in results:
        for hit in result.response.hits:
            if hit.id in corpus.by_id and lacking_field(result.case.relevant, [hit]):
                return True
    return False
