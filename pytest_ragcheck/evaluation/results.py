"""A result: one case's hits, set against its gold.

The functions here take a list of results to a mean, and say which cases count in it: Abstain is over the unanswerable
cases, and every other measure is over the rest.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ..core.cases import Case, Gold
from ..core.corpus import Corpus
from ..core.hits import ALL_DOCS, ALL_IDS, Hit, Hits, Response
from ..core.naming import case_names
from ..core.wording import count
from ..gold.documents import as_named, ids_of
from ..gold.matching import Judged, find, judge
from ..measures.measures import ABSTAIN, Measure, known_means, means, parse_measure
from ..measures.statistics import group_of
from ..measures.tokens import ESTIMATE, NEEDS_TEXT, Tokenizer
from ..retrievers.hit_reading import unread_field, unread_field_error


@dataclass(frozen=True, slots=True)
class Result:
    """One case's ranking, and how it scores against the case's gold.

    Attributes:
        case: The case that was searched for.
        hits: The top k, best first. Where the run has a corpus, it fills in their text, doc and collection.
        k: How many hits were asked for.
        error: Why the search failed; None if it did not. A result with an error has no hits, and scores 0.

    Example:
        def test_the_answer_is_near_the_top(rag_result):
            assert "draft" not in rag_result.ids
            assert rag_result.measure("R@5") > 0
    """

    case: Case
    hits: Hits
    k: int
    error: str | None = None
    judged: Judged = field(kw_only=True, repr=False)
    response: Response = field(kw_only=True, repr=False, compare=False)
    # The passages that the hits were set against, if they are known.
    corpus: Corpus | None = field(default=None, kw_only=True, repr=False, compare=False)

    @classmethod
    def of(
        cls, case: Case, response: Response, k: int, corpus: Corpus | None = None, tokenizer: Tokenizer = ESTIMATE
    ) -> "Result":
        """The case's result for this response. The corpus supplies what the hits leave out."""
        hits = completed(response.hits, corpus, case)
        if response.surplus is not None and len(hits) < len(response.hits):
            hits = completed((*response.hits, response.surplus), corpus, case)
        error = response.error
        if not error:
            error = unread_field_error(case, hits, corpus)
            if error:
                hits = Hits()
        judged = judge(case.gold, hits, corpus, tokenizer.counts(hits, corpus))
        return cls(case, hits, k, error, judged=judged, response=response, corpus=corpus)

    @property
    def ids(self) -> list[str]:
        """The ids of the hits, best first."""
        return [hit.id for hit in self.hits]

    @property
    def rank(self) -> int | None:
        """The rank of the first gold hit, counted from 1; None for a miss."""
        return self.judged.rank

    @property
    def missed(self) -> bool:
        """Whether an answerable case got its hits, and none of them is gold."""
        return not self.judged.credits and not self.error and not self.case.unanswerable

    @property
    def abstained(self) -> bool:
        """Whether the retriever answered, and with no hits."""
        return not self.hits and not self.error

    @property
    def repeats(self) -> list[str]:
        """The ids that were returned more than once."""
        ids = self.ids
        if len(set(ids)) == len(ids):
            return []
        return [id for id, times in Counter(ids).items() if times > 1]

    @property
    def gold_ranks(self) -> dict[Gold, int | None]:
        """The rank at which each relevant gold entry was first met; None for one that was not."""
        return {entry: self._rank_of(entry) for entry in self.case.relevant}

    @property
    def branches(self) -> Mapping[str, Hits]:
        """The hits of each branch, if the retriever returned them."""
        return {name: Hits(_renamed(hits, self.case, self.corpus)) for name, hits in self.response.branches.items()}

    @property
    def stages(self) -> Mapping[str, Hits]:
        """The hits after each stage, in order, if the retriever returned them."""
        return {name: Hits(_renamed(hits, self.case, self.corpus)) for name, hits in self.response.stages.items()}

    def measure(self, name: str) -> float:
        """The value of a measure, such as "R@5", for this case."""
        return self.value_of(parse_measure(name, self.k))

    def value_of(self, measure: Measure) -> float:
        """The value of a parsed measure for this case."""
        if measure.name == ABSTAIN.name:
            return float(self.abstained)
        return measure(self.judged)

    def with_hits(self, hits: Sequence[Hit]) -> "Result":
        """The result that the case would have had with the first k of these hits."""
        return Result.of(self.case, Response(tuple(hits[: self.k])), self.k, self.corpus)

    def _rank_of(self, entry: Gold) -> int | None:
        credits = self.judged.credits
        if not credits or len(self.judged.grades) == 1:
            return self.rank
        if entry.id is not None:
            for rank, _ in credits:
                if self.hits[rank - 1].id == entry.id:
                    return rank
            return None
        last_rank, _ = credits[-1]
        return find(entry, self.hits[:last_rank], self.corpus).rank


def completed(hits: Iterable[Hit], corpus: Corpus | None, case: Case | None = None) -> Hits:
    """The hits under the names that the case or the corpus uses, with what the corpus knows and they left out."""
    if not isinstance(hits, tuple):
        hits = Hits(hits)
    hits = _renamed(hits, case, corpus)
    if corpus is not None:
        return Hits(_filled_from_corpus(hit, corpus) for hit in hits)
    if isinstance(hits, Hits):
        return hits
    return Hits(hits)


def answerable(results: Iterable[Result]) -> list[Result]:
    """The results of the cases that have gold."""
    return [result for result in results if not result.case.unanswerable]


def counted_by(measure: Measure, results: Iterable[Result]) -> list[Result]:
    """The results that count in this measure's mean: the unanswerable ones for Abstain, and else the others."""
    is_abstain = measure == ABSTAIN
    return [result for result in results if result.case.unanswerable == is_abstain]


def kind_of_case(measure: Measure) -> str:
    """What messages call the cases that count in this measure's mean: "answerable" or "unanswerable"."""
    if measure == ABSTAIN:
        return "unanswerable"
    return "answerable"


def mean_of(measure: Measure, results: Sequence[Result]) -> float:
    """The measure's mean over some results that count in it."""
    if measure == ABSTAIN:
        return sum(result.abstained for result in results) / len(results)
    return means([measure], [result.judged for result in results])[0]


def cohort_means(measures: Iterable[Measure], results: Sequence[Result]) -> dict[str, float]:
    """The mean of each measure that can be computed, by its name, and of Abstain if any case is unanswerable."""
    values = known_means(measures, [result.judged for result in answerable(results)])
    unanswerable = counted_by(ABSTAIN, results)
    if unanswerable:
        values[str(ABSTAIN)] = mean_of(ABSTAIN, unanswerable)
    return values


def why_unmeasurable(measure: Measure, results: Sequence[Result]) -> str | None:
    """A message on the results whose hits have no text for the measure to count; None if all can be scored."""
    if not measure.needs_tokens:
        return None
    without_text = [result.case for result in results if not measure.can_score(result.judged)]
    if not without_text:
        return None
    return f"{count(len(without_text), 'case')} had a hit with no text ({case_names(without_text)})\n{NEEDS_TEXT}"


def groups_of(results: Sequence[Result]) -> list[tuple[str, str]]:
    """The unit that statistics resample for each result: its case's group, or else the case."""
    return [group_of(result.case.id, result.case.group) for result in results]


def errors_in(results: Sequence[Result]) -> str | None:
    """A message on the cases whose search failed, with the first error; None if none did."""
    errors = {result.case.id: result for result in results if result.error}
    if not errors:
        return None
    first_line = str(next(iter(errors.values())).error).partition("\n")[0]
    names = case_names(result.case for result in errors.values())
    return f"{count(len(errors), 'case')} met an error ({names}): {first_line}"


def _renamed(hits: Sequence[Hit], case: Case | None, corpus: Corpus | None) -> Sequence[Hit]:
    """The hits under the names that the case uses, less one with its own id if it ignores that."""
    if case is not None and case.ignores_own_id:
        hits = [hit for hit in hits if case.id not in ids_of(hit)]
    for hit in hits:
        if hit.metadata and (ALL_IDS in hit.metadata or ALL_DOCS in hit.metadata):
            return [as_named(each, case, corpus) for each in hits]
    return hits


def _filled_from_corpus(hit: Hit, corpus: Corpus) -> Hit:
    passage = corpus.by_id.get(hit.id)
    if passage is None:
        return hit
    page = passage.page if hit.page is None else hit.page
    if hit.text is passage.text and hit.doc is passage.doc and hit.collection and hit.page == page:
        return hit
    text = hit.text
    if text is None and unread_field(hit, passage) is None:
        text = passage.text
    collection = hit.collection or passage.collection
    return Hit(hit.id, hit.score, text, hit.doc or passage.doc, collection, hit.explanation, page, hit.metadata)
