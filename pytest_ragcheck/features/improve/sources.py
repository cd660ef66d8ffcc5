"""What the changes are made of: one deeper request for each case, and the rankings of plain BM25 and of any models."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path

from ...core.errors import InputError, ReplyError
from ...core.extensions import installed
from ...core.hits import Hit
from ...core.wording import count
from ...evaluation.evaluation import Evaluation
from ...evaluation.inputs import SystemMaker
from ...evaluation.results import Result, completed
from ...retrievers.systems import Variant
from ...settings.values import Settings
from ..health import OFF
from ..health.feature import plain_bm25
from ..health.probes import DEEP, deep_k
from . import EMBEDDER, RERANKER, changes
from .changes import Candidates, Change

_RERANKED = 20
# Hits are the corpus's passages if this share of them are.
_MOST = 0.9


@dataclass
class Trial:
    """Each case's candidates, the changes that can be tried on them, and why the others cannot."""

    known: list[Candidates]
    changes: list[Change] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    # The position among the changes of merely asking for more, if that changes the first hits.
    deeper_request: int | None = None

    @contextmanager
    def trying(self, name: str) -> Iterator[None]:
        """A model that fails is one change less, and no failure of the run."""
        try:
            yield
        except InputError as error:
            self.missing.append(f"{name}, which met an error: {error}")


def trial_of(evaluation: Evaluation, results: Sequence[Result], maker: SystemMaker) -> Trial:
    """Everything that can be tried on these results."""
    k = evaluation.run.k
    trial = _with_deeper_hits(evaluation, results)
    depth = max(k, *(len(known.deep) for known in trial.known))
    if depth > k:
        trial.changes += changes.deduplications(depth)
    if any(tuple(hit.id for hit in known.deep[:k]) != tuple(known.result.ids) for known in trial.known):
        trial.deeper_request = len(trial.changes)
        trial.changes.append(changes.deeper_request(k, depth))
    if depth >= 2 * k:
        trial.changes.append(changes.larger_k(k, None if trial.deeper_request is None else depth))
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
    _add_what_needs_the_corpus(evaluation, trial, depth, maker)
    if model := evaluation.settings[RERANKER]:
        with trial.trying("rerank"):
            _add_reranking(trial, model, min(depth, max(_RERANKED, 2 * k)))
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


def _add_what_needs_the_corpus(evaluation: Evaluation, trial: Trial, depth: int, maker: SystemMaker) -> None:
    corpus, embedder = evaluation.dataset.corpus, evaluation.settings[EMBEDDER]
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
    bm25 = plain_bm25(evaluation)
    for known in trial.known:
        case = known.result.case
        known.sources["bm25"] = completed(bm25.hits(case.query, depth, case.scope), corpus, case)
    trial.changes += changes.new_branches("add_bm25", "bm25", "plain BM25 (no stemming, k1 1.2, b 0.75)", depth)
    if embedder:
        with trial.trying("embedder"):
            _add_embedder(evaluation, trial, embedder, depth, maker)


def _add_embedder(evaluation: Evaluation, trial: Trial, model: str, depth: int, maker: SystemMaker) -> None:
    """Vector search over the corpus is the reference retriever's, made as a rival is."""
    options = {"mode": "vector", "boost": 0}
    corpus, settings = evaluation.dataset.corpus, Settings(evaluation.settings.file, embedder=model, options=options)
    system = maker.for_rival("the embedder to try", settings, corpus).from_settings()
    system.prepare(options)
    cases = [known.result.case for known in trial.known]
    responses = system.respond(cases, Variant("the embedder to try", system, depth, options))
    for known, case, response in zip(trial.known, cases, responses, strict=True):
        if response.error:
            raise ReplyError(response.error)
        known.sources["embedder"] = completed(response.hits[:depth], corpus, case)
    trial.changes += changes.new_branches("embedder", "embedder", f"vector search with {model}", depth)


def _add_reranking(trial: Trial, model: str, depth: int) -> None:
    """The reference retriever's package loads the cross-encoder, as it has the libraries."""
    if not all(hit.text for known in trial.known for hit in known.deep[:depth]):
        trial.missing.append("rerank, which needs the text of the hits; return it, or give --rag-corpus")
        return
    (entry,) = (each for each in installed("pytest_ragcheck.retrievers") if each.name == "reference")
    reranker = import_module(entry.module).provide_reranker(model, Path.cwd())
    pairs = [(known.result.case.query, _content(hit, known)) for known in trial.known for hit in known.deep[:depth]]
    scores = iter(reranker(pairs))
    for known in trial.known:
        scored = [(next(scores), hit) for hit in known.deep[:depth]]
        known.sources["rerank"] = [hit for _, hit in sorted(scored, key=lambda pair: -pair[0])]
    trial.changes.append(changes.reranking(model, depth))


def _content(hit: Hit, known: Candidates) -> str:
    """The hit's text, under its title if it is a passage of the corpus."""
    corpus = known.result.corpus
    passage = corpus.by_id.get(hit.id) if corpus else None
    return passage.content if passage is not None and passage.text == hit.text else str(hit.text)
