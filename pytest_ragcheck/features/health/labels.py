"""The checks of the cases' gold against the corpus: `gold_present` and `distractors`.

`gold_present` finds gold that is not in the corpus, that names several documents, or whose ids have another form than
the hits'. `distractors` finds a corpus so easy that recall says little. Small corpora are ordinary, so it only advises.
"""

from collections.abc import Iterator
from posixpath import basename

from ...core.cases import Case, Gold
from ...core.naming import case_name
from ...core.verdicts import NotChecked
from ...core.wording import count, first_few
from ...evaluation.results import Result
from ...evaluation.rules import stale_gold
from ...gold.documents import ids_of
from ...gold.locating import describe_stale
from ...gold.mismatches import gold_ids, id_mismatch, off_by_one, page_offsets, shape
from ...gold.names import as_path, is_same_document
from .findings import Cause, Finding, advice, fine, proven
from .prober import Prober
from .probes import DEEP, NEEDS_CASES
from .subjects import Subject, observation

_FEWEST_CASES = 5
_MOST_EXAMPLES = 3
_DEEP_PROBES = 10
# Pages are off "throughout" if this share of the entries are, all in one direction.
_SHARE_OF_PAGES = 0.8

_SMALL_MULTIPLE_OF_K = 3


def check_gold_present(retriever: Subject) -> Iterator[Finding]:
    """Look for the gold in the corpus, and then compare its ids with those of the hits."""
    prober = retriever.prober
    if not prober.dataset.cases:
        raise NotChecked(NEEDS_CASES)
    finding = _shifted_pages(prober)
    if finding is not None:
        yield finding
    finding = _stale_labels(prober) or _ambiguous_names(prober)
    if finding is not None:
        yield finding
        return

    gold = _all_gold_ids(prober)
    returned = prober.returned_ids
    finding = _mismatched_ids(prober, gold, returned)
    if finding is not None:
        yield finding
        return

    if prober.dataset.corpus is None and not _all_gold_returned(prober):
        raise NotChecked("needs the passages to tell a miss from a stale label; give --rag-corpus")
    yield fine("all gold is present")


def check_distractors(retriever: Subject) -> Iterator[Finding]:
    """Count the passages in titles that have no gold, and compare the size of the corpus with k."""
    prober = retriever.prober
    if not prober.dataset.cases:
        raise NotChecked(NEEDS_CASES)
    corpus = prober.corpus
    k = prober.k
    gold_titles = _gold_titles(prober)
    distractors = 0
    for passage in corpus:
        if passage.unit not in gold_titles:
            distractors += 1
    if not distractors:
        remedy = "that inflates recall; add other documents"
        yield advice(f"no distractors: each of the pool's {count(len(gold_titles), 'title')} has gold, and {remedy}")
    if len(corpus) <= _SMALL_MULTIPLE_OF_K * k:
        recall_by_chance = min(1, k / len(corpus))
        chance = f"chance alone has R@{k} {recall_by_chance:.2f}"
        yield advice(f"the pool of {count(len(corpus), 'passage')} is hardly larger than k: {chance}; add more")
    yield fine(f"{distractors:,} of {count(len(corpus), 'passage')} are in titles without gold")


def _bad_labels(prober: Prober, *lines: str) -> Finding:
    """A fault of the labels. The last line says what to do."""
    return proven(Subject(prober), Cause.LABELS, *lines[:-1], remedy=lines[-1])


def _shifted_pages(prober: Prober) -> Finding | None:
    """A fault if the best hits lie one page from the gold throughout; advice if there are too few to be sure."""
    if not any(_has_page_gold(case) for case in prober.dataset.cases):
        return None
    try:
        results = prober.results
    except NotChecked:
        return None
    seen = []
    for result in results:
        for entry, offset in page_offsets(result.case.relevant, result.hits, result.corpus):
            seen.append((result.case, entry, offset))
    for shift, side in ((-1, "before"), (1, "after")):
        shifted = [(case, entry) for case, entry, offset in seen if offset == shift]
        if len(shifted) < max(2, _SHARE_OF_PAGES * len(seen)):
            continue
        case, entry = shifted[0]
        lines = (
            f"pages are off by one: for {len(shifted)} of {count(len(seen), 'gold entry')}, "
            f"the document's best hit is on the page {side} the gold's",
            f"e.g. {case.place}: case {case_name(case)} wants {entry}",
            off_by_one(shift),
        )
        if len(shifted) < _FEWEST_CASES:
            return advice(*lines)
        return _bad_labels(prober, *lines)
    return None


def _has_page_gold(case: Case) -> bool:
    for entry in case.relevant:
        if any(leaf.page is not None for leaf in entry.leaves()):
            return True
    return False


def _stale_labels(prober: Prober) -> Finding | None:
    """A fault if some of the gold is not in the corpus."""
    cases = prober.dataset.cases
    corpus = prober.dataset.corpus
    locator = prober.locator
    if not corpus or locator is None:
        return None
    stale = []
    for case in cases:
        for entry in stale_gold(case, locator):
            stale.append((case, entry))
    if not stale:
        return None

    entries = sum(len(case.relevant) for case in cases)
    examples = []
    for case, entry in stale[:_MOST_EXAMPLES]:
        examples.append(f"{case.place}: case {case_name(case)} wants {describe_stale(entry, locator)}")
    if len(stale) > _MOST_EXAMPLES:
        examples.append(f"... and {len(stale) - _MOST_EXAMPLES:,} more")
    if prober.shrinkage:
        seen = f"the corpus no longer has {len(stale)} of {count(entries, 'gold entry')}"
        return proven(Subject(prober), Cause.MISSING_TEXT, seen, *examples, remedy=prober.shrinkage)
    first_case, _ = stale[0]
    remedy = id_mismatch(first_case.relevant, corpus)
    if remedy is None:
        remedy = "correct them"
        if gold_ids(entry for _, entry in stale):
            remedy += '; {"doc": ...} and {"quote": ...} gold survives re-chunking'
    return _bad_labels(
        prober,
        f"stale labels: the corpus is missing {len(stale)} of {count(entries, 'gold entry')}",
        *examples,
        remedy,
    )


def _ambiguous_names(prober: Prober) -> Finding | None:
    """A fault if there is no corpus, and a case was credited with one of several documents that fit its gold."""
    if prober.dataset.corpus is not None:
        return None
    returned = None
    for result in prober.results:
        for doc in _names_met_by_a_longer_path(result):
            returned = returned or _returned_paths(prober)
            fitting = sorted(path for path in returned[basename(as_path(doc))] if is_same_document(doc, path))
            if len(fitting) > 1:
                return _bad_labels(
                    prober,
                    f"{result.case.place}: case {case_name(result.case)} wants doc {doc}, "
                    f"which fits {len(fitting)} returned documents: {first_few(fitting)}",
                    "write more of its path, or give --rag-corpus, which tells them apart",
                )
    return None


def _returned_paths(prober: Prober) -> dict[str, set[str]]:
    """The documents of all hits, by their file names."""
    paths: dict[str, set[str]] = {}
    for result in prober.results:
        for hit in result.hits:
            path = as_path(hit.doc or hit.id)
            paths.setdefault(basename(path), set()).add(path)
    return paths


def _names_met_by_a_longer_path(result: Result) -> Iterator[str]:
    if not any(entry.id is None for entry in result.case.relevant):
        return
    for entry, rank in result.gold_ranks.items():
        if rank is None:
            continue
        hit = result.hits[rank - 1]
        found = hit.doc or hit.id
        for leaf in entry.leaves():
            # A quote tells the documents apart.
            if not leaf.doc or leaf.quote or leaf.doc == hit.id:
                continue
            if is_same_document(leaf.doc, found) and as_path(leaf.doc) != as_path(found):
                yield leaf.doc


def _all_gold_ids(prober: Prober) -> set[str]:
    entries: list[Gold] = []
    for case in prober.dataset.cases:
        entries += case.relevant
    return set(gold_ids(entries))


def _mismatched_ids(prober: Prober, gold: set[str], returned: set[str]) -> Finding | None:
    """A fault if no gold id is ever returned, and there is a sign that the form of the ids is the cause."""
    if not gold or not returned or not gold.isdisjoint(returned):
        return None
    hints = []
    for result in prober.sample:
        hint = id_mismatch(result.case.relevant, result.hits)
        if hint:
            hints.append(hint)

    corpus = prober.dataset.corpus
    many_hints = len(hints) >= len(prober.sample) / 3
    other_shapes = len(prober.dataset.cases) >= _FEWEST_CASES and _no_shape_in_common(gold, returned)
    outside_corpus = corpus and returned.isdisjoint(corpus.by_id)
    if not (many_hints or other_shapes or outside_corpus):
        return None
    # Ids that look unlike the gold's prove nothing, if the corpus has both or the gold comes further down.
    if corpus and not outside_corpus and not many_hints:
        return None
    if _gold_comes_deeper(Subject(prober)):
        return None

    if hints:
        remedy = hints[0]
    else:
        remedy = 'id mismatch: return the ids that the gold uses, or write {"doc": ...} gold'
    return _bad_labels(
        prober,
        "no gold id is ever a hit's id: "
        f"gold reads {first_few(sorted(gold), 2)}; hits read {first_few(sorted(returned), 2)}",
        remedy,
    )


@observation(_DEEP_PROBES)
def _gold_comes_deeper(retriever: Subject) -> bool:
    prober = retriever.prober
    gold = _all_gold_ids(prober)
    if not prober.can_search:
        return False
    requests = [result.case.request for result in prober.sample[:_DEEP_PROBES]]
    for response in prober.answered(requests, {"k": prober.deep_k}, DEEP).values():
        if any(gold.intersection(ids_of(hit)) for hit in prober.completed(response.hits)):
            return True
    return False


def _no_shape_in_common(gold: set[str], returned: set[str]) -> bool:
    gold_shapes = set(map(shape, gold))
    return gold_shapes.isdisjoint(map(shape, returned))


def _all_gold_returned(prober: Prober) -> bool:
    """Whether the hits alone show that all gold exists."""
    for result in prober.results:
        met = sum(len(grades) for _, grades in result.judged.credits)
        if met < len(result.judged.grades):
            return False
    # A case that met an error is not among the results, and its gold was not seen.
    return len(prober.results) >= len(prober.dataset.cases)


def _gold_titles(prober: Prober) -> set[str]:
    locate = prober.locator
    assert locate is not None
    titles = set()
    for case in prober.dataset.cases:
        for entry in case.relevant:
            for passage in locate(entry):
                titles.add(passage.unit)
    return titles
