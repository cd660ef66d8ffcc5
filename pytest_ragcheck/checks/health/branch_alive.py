"""A branch that returns nothing or the same for every query, or a full-text branch far under plain BM25."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import dropwhile

from ...model.branches import Branch
from ...model.hits import Hit
from ...model.requests import Response
from ...model.verdicts import NotChecked, Verdict
from ...running.results import Result, answerable, errors_in
from ...settings.options import format_options
from ...text.wording import clip, first_few
from .findings import advice, fault, fine
from .inspection import Inspection
from .losses import clear_loss
from .own_words import own_word_responses

_FEWEST_QUERIES = 5
# Tokenizers and parameters move BM25 by a few points; half of it is another matter.
_FAR_UNDER = 0.1
_REBUILD = "check that its index covers the rows, and that the query reaches it"


def check(inspection: Inspection) -> Iterator[Verdict]:
    branches = inspection.branches
    rankings: dict[str, list[list[str]]] = {}
    for name, branch in branches.items():
        options = branch.options
        responses = inspection.ask([each.case.request for each in inspection.sample], options)
        results = [
            Result.of(each.case, response, inspection.k)
            for each, response in zip(inspection.sample, responses, strict=True)
        ]
        if errors := errors_in(results):
            yield fault(f"the {name} branch fails when it runs alone: {errors}")
            continue
        rankings[name] = [each.ids for each in results]
        finding = _dead(f"the {name} branch", results, own_word_responses(inspection, options))
        yield finding or _against_control(inspection, name, branch, results) or fine(f"the {name} branch is alive")
    if len(rankings) > 1 and len(inspection.sample) >= 10 and all(each == rankings[name] for each in rankings.values()):
        yield advice(
            f"the branches {first_few(rankings)} rank every query alike; check that their options are wired up"
        )
    if not branches:
        probes = own_word_responses(inspection, {})
        if finding := _dead("the retriever", inspection.sample, probes) or _fixtures(inspection, probes):
            yield finding
        else:
            raise NotChecked("needs the branches of a hybrid; give --rag-branch NAME:KEY=VALUE for each")


def _dead(target: str, results: Sequence[Result], probes: Sequence[Response]) -> Verdict | None:
    """Passages' own words join the queries, since a few queries may well match nothing or all mean one thing."""
    results = answerable(results)
    rankings = [tuple(each.ids) for each in results] + [tuple(hit.id for hit in each.hits) for each in probes]
    if len(rankings) < _FEWEST_QUERIES:
        return None
    commonest, times = Counter(rankings).most_common(1)[0]
    if times < 0.9 * len(rankings) or (commonest and not probes and all(each.rank == 1 for each in results)):
        return None
    what = f"the same hits ({first_few(commonest)})" if commonest else "nothing"
    lines = [f"{target} returns {what} for {times} of {len(rankings)} queries"]
    if results:
        lines.append(f'e.g. "{clip(results[0].case.query, 60)}"')
    return fault(*lines, _REBUILD)


def _fixtures(inspection: Inspection, probes: Sequence[Response]) -> Verdict | None:
    """A dead branch inside a hybrid shows as a few passages that are returned whatever is asked."""
    unscoped = [each for each in inspection.sample if not each.case.scope]
    rankings = [each.hits for each in probes or unscoped]
    if len(rankings) < 20 or len({hit.id for hits in rankings for hit in hits}) < 4 * max(map(len, rankings)):
        return None
    earned = Counter(each.ids[rank - 1] for each in unscoped for rank, _ in each.judged.credits)
    seen = Counter(id for hits in rankings for id in {hit.id for hit in hits})
    always = sorted(
        id for id, times in seen.items() if times >= 0.9 * len(rankings) and earned[id] < len(unscoped) / 4 + 1
    )
    # Passages that only fill the last slots, once the real matches have run out, push nothing down.
    below = [list(dropwhile(lambda hit: hit.id not in always, hits)) for hits in rankings]
    displacing = sum(sum(hit.id not in always for hit in hits) >= 2 for hits in below)
    if len(always) < 2 or displacing < 0.8 * len(rankings):
        return None
    return fault(
        f"{len(always)} passages are returned for nearly all of {len(rankings)} different queries: {first_few(always)}",
        "a dead branch may be filling those slots; name the branches with --rag-branch to find which",
    )


def _against_control(inspection: Inspection, name: str, branch: Branch, results: Sequence[Result]) -> Verdict | None:
    if not branch.is_full_text(name) or inspection.control is None:
        return None
    results, control = answerable(results), []
    for each in results:
        found = inspection.control.search(each.case.query, inspection.k, each.case.scope)
        control.append(
            Result.of(each.case, Response(tuple(Hit(p.id, s, p.text, p.doc) for p, s in found)), inspection.k)
        )
    if not (loss := clear_loss(control, results, inspection.k, _FAR_UNDER)):
        return None
    return fault(
        f"the {name} branch ({format_options(branch.options)}) has {loss.measure} {loss.worse:.3f}; "
        f"rank-bm25 on the same passages has {loss.better:.3f}",
        loss.example,
        "check its index, that queries and passages are tokenized alike, and that not every word is required",
    )
