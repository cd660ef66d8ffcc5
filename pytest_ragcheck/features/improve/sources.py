"""What the changes are made of: one deeper request for each case, and the rankings of plain BM25 and of any models."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path

from ...core.errors import InputError, MissingError
from ...core.extensions import installed
from ...core.hits import Hit
from ...core.wording import count
from ...evaluation.evaluation import Evaluation
from ...evaluation.inputs import SystemMaker
from ...evaluation.results import Result, completed
from ...retrievers.bm25 import Bm25Baseline
from ...retrievers.systems import Variant
from ...settings.values import Settings
from ..health import OFF
from ..health.probes import DEEP, deep_k
from . import EMBEDDER, RERANKER, changes
from .changes import Candidates, Change

Scorer = Callable[[Sequence[tuple[str, str]]], list[float]]

_RERANKED = 20
# Hits are the corpus's passages if this share of them are.
_MOST = 0.9


@dataclass
class Trial:
    """Each case's candidates, the changes that can be tried on them, and why the others cannot."""

    known: list[Candidates]
    changes: list[Change] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)


def reranker_of(settings: Settings) -> Scorer | None:
    """The cross-encoder that the settings name. The reference retriever's package loads it, as it has the libraries."""
    name = settings[RERANKER]
    if name is None:
        return None
    (entry,) = (each for each in installed("pytest_ragcheck.retrievers") if each.name == "reference")
    scorer: Scorer = import_module(entry.module).provide_reranker(name, Path.cwd())
    return scorer


def embedder_of(evaluation: Evaluation, maker: SystemMaker) -> Variant | None:
    """Vector search over the corpus with the model that the settings name: the reference retriever, as a rival."""
    settings = evaluation.settings
    if settings[EMBEDDER] is None:
        return None
    corpus = evaluation.dataset.corpus
    if corpus is None:
        raise MissingError("--rag-improve-embedder needs the passages to embed; give --rag-corpus")
    options = {"mode": "vector", "boost": 0}
    own = Settings(settings.file, embedder=settings[EMBEDDER], options=options, k=settings.k)
    system = maker.for_rival("the embedder to try", own, corpus).from_settings()
    return Variant("the embedder to try", system, deep_k(settings, settings.k), options)


def plain_bm25(evaluation: Evaluation) -> Bm25Baseline | None:
    """Plain BM25 over the corpus, if there is one."""
    corpus = evaluation.dataset.corpus
    return None if corpus is None else Bm25Baseline(corpus)


def trial_of(
    evaluation: Evaluation, results: Sequence[Result], reranker: Scorer | None, embedder: Variant | None
) -> Trial:
    """Everything that can be tried on these results."""
    k = evaluation.run.k
    trial = _with_deeper_hits(evaluation, results)
    depth = max(k, *(len(known.deep) for known in trial.known))
    if depth > k:
        trial.changes += changes.deduplications(depth)
    if depth >= 2 * k:
        trial.changes.append(changes.larger_k(k))
    elif not trial.missing:
        trial.missing.append(f"raise_k, which needs {2 * k} hits for a case")
    branches = list(dict.fromkeys(name for known in trial.known for name in known.branches))
    if len(branches) > 1:
        trial.changes += changes.fusions(
            branches, max(len(hits) for each in trial.known for hits in each.branches.values())
        )
    else:
        trial.missing.append("fusion, which needs the branches to be returned with the hits, under the hits' ids")
    stages = list(dict.fromkeys(name for result in results for name in result.response.stages))
    trial.changes += changes.earlier_stages(stages)
    if not stages:
        trial.missing.append("skip_stage, which needs the stages to be returned with the hits")
    _add_what_needs_the_corpus(evaluation, trial, depth, embedder)
    if reranker is not None:
        _add_reranking(trial, reranker, str(evaluation.settings[RERANKER]), min(depth, max(_RERANKED, 2 * k)))
    return trial


def _with_deeper_hits(evaluation: Evaluation, results: Sequence[Result]) -> Trial:
    """The candidates of each case. One whose deeper request fails has only its real hits."""
    run, settings = evaluation.run, evaluation.settings
    responses = [result.response for result in results]
    missing = []
    if any(name.text == DEEP.switch for name in settings[OFF]):
        missing.append(f'more than k hits, which "{DEEP.switch}" in [health] off forbids')
    else:
        deeper = run.variant.changed("the search for improvements", {"k": deep_k(settings, run.k)})
        responses = list(run.variant.system.respond([result.case for result in results], deeper))
    errors = [response.error for response in responses if response.error]
    if errors:
        first_line = errors[0].partition("\n")[0]
        missing.append(
            f"more than k hits for {count(len(errors), 'case')}, which met an error: {first_line}; {DEEP.remedy}"
        )
    known = []
    for result, deep in zip(results, responses, strict=True):
        if deep.error:
            deep = result.response
        hits = completed(deep.hits, result.corpus, result.case)
        ids = {hit.id for hit in hits}
        branches = replace(result, response=deep).branches
        is_of_these_hits = any(hit.id in ids for some in branches.values() for hit in some)
        known.append(Candidates(result, hits, branches if is_of_these_hits else {}))
    return Trial(known, missing=missing)


def _add_what_needs_the_corpus(evaluation: Evaluation, trial: Trial, depth: int, embedder: Variant | None) -> None:
    corpus = evaluation.dataset.corpus
    branches = "add_bm25 and embedder" if embedder else "add_bm25"
    hits = [hit for known in trial.known for hit in known.result.hits]
    if corpus is None or sum(hit.id in corpus.by_id for hit in hits) < _MOST * len(hits):
        trial.missing.append(
            f"neighbours, {branches}, which need the chunks that were indexed, under their ids; give --rag-corpus"
        )
        return
    trial.changes += changes.neighbours()
    if evaluation.settings.passed:
        trial.missing.append(f"{branches}, which cannot filter by passed fields")
        return
    bm25 = evaluation.shared(plain_bm25)
    assert bm25 is not None
    cases = [known.result.case for known in trial.known]
    for known, case in zip(trial.known, cases, strict=True):
        known.sources["bm25"] = completed(bm25.hits(case.query, depth, case.scope), corpus, case)
    trial.changes += changes.new_branches("add_bm25", "bm25", "plain BM25 (no stemming, k1 1.2, b 0.75)", depth)
    if embedder is None:
        return
    responses = embedder.system.respond(cases, embedder)
    if error := next((response.error for response in responses if response.error), None):
        trial.missing.append(f"embedder, which met an error: {error}")
        return
    for known, case, response in zip(trial.known, cases, responses, strict=True):
        known.sources["embedder"] = completed(response.hits[:depth], corpus, case)
    model = f"exact vector search with {evaluation.settings[EMBEDDER]}"
    trial.changes += changes.new_branches("embedder", "embedder", model, depth)


def _add_reranking(trial: Trial, reranker: Scorer, model: str, depth: int) -> None:
    if not all(hit.text for known in trial.known for hit in known.deep[:depth]):
        trial.missing.append("rerank, which needs the text of the hits; return it, or give --rag-corpus")
        return
    pairs = [(known.result.case.query, _content(hit, known)) for known in trial.known for hit in known.deep[:depth]]
    try:
        scores = iter(reranker(pairs))
    except InputError as error:
        trial.missing.append(f"rerank, which met an error: {error}")
        return
    for known in trial.known:
        scored = [(next(scores), hit) for hit in known.deep[:depth]]
        known.sources["rerank"] = [hit for _, hit in sorted(scored, key=lambda pair: -pair[0])]
    trial.changes.append(changes.reranking(model, depth))


def _content(hit: Hit, known: Candidates) -> str:
    """The hit's text, under its title if it is a passage of the corpus."""
    corpus = known.result.corpus
    passage = corpus.by_id.get(hit.id) if corpus else None
    return passage.content if passage is not None and passage.text == hit.text else str(hit.text)
