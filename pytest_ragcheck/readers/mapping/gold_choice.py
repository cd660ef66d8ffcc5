"""Choosing the fields that hold the gold, among those that may."""

import re
from collections.abc import Sequence
from itertools import combinations, product

from . import names
from .by_name import Sureness
from .candidates import Candidate
from .field_map import NAMING
from .guess import Guess
from .survey import Column


def choose_gold(guess: Guess, candidates: Sequence[Candidate]) -> None:
    """Add the surest candidates to the guess or, if there are none or too many, a doubt."""
    best = {ours: _best(candidates, ours) for ours in (*NAMING, "page")}
    ids, docs, quotes, pages = best.values()
    if "page" in guess.fields:
        pages = []
    if ids and ids[0].sureness is Sureness.VAGUE and (docs or quotes or pages):
        ids = []
    if docs and docs[0].column.is_around and len(set(docs[0].column.values)) == 1 and not (pages or quotes):
        docs = []
    chosen = _combined(ids, docs, quotes)
    has_doc = "doc" in guess.fields or any(each.ours == "doc" for each in chosen)
    if has_doc:
        chosen += pages
    if not chosen and not (has_doc and "page" in guess.fields):
        guess.doubt = "which field holds the gold"
        chosen = _suggested(candidates, pages)
        if pages and not any(each.ours == "doc" for each in chosen):
            guess.doubt = f"of which document the pages in {pages[0].column.path} are"
            guess.fields["doc"] = ("=NAME",)
    for ours in (*NAMING, "page"):
        of_kind = [each for each in chosen if each.ours == ours]
        needed = [each.column for each in of_kind if not each.is_alternative]
        if any(one.meets(other) for one, other in combinations(needed, 2)) and not _are_ends_of_ranges(needed):
            guess.ask(f"whether the gold is {' or '.join(each.path for each in needed)}, or all of these")
        if of_kind:
            guess.fields[ours] = tuple(each.column.path for each in of_kind)
    alternatives = [_alternatives_path(each.column.path) for each in chosen if each.is_alternative]
    if alternatives and "any" not in guess.fields:
        guess.fields["any"] = tuple(dict.fromkeys(alternatives))


def _are_ends_of_ranges(columns: Sequence[Column]) -> bool:
    """Such as start_page and end_page, of which there is a better question to ask."""
    words = [set(names.words_of(column.path)) for column in columns]
    return all(each & names.PAGE and each & names.NOT_THE_PAGE for each in words)


def _best(candidates: Sequence[Candidate], ours: str) -> list[Candidate]:
    """The surest of this kind, with their alternatives, and any that stand in for them in other rows."""
    of_kind = [each for each in candidates if each.ours == ours and each.sureness > Sureness.PERHAPS]
    own = [each for each in of_kind if not each.column.is_around]
    ranked = sorted(own or of_kind, key=_rank, reverse=True)
    best: list[Candidate] = []
    for each in ranked:
        is_elsewhere = not any(each.column.meets(other.column) for other in best)
        is_as_sure = bool(best) and each.sureness == best[0].sureness
        if not best or _rank(each) == _rank(best[0]) or (is_as_sure and is_elsewhere) or each.is_alternative:
            best.append(each)
    return best


def _rank(candidate: Candidate) -> tuple[int, bool, bool]:
    """Of two names for a document, a retriever's hit is likelier to have the file's than the title or the link."""
    head = names.head_of(candidate.column.path)
    is_indirect = head in ("title", "url", "uri", "link")
    return candidate.sureness, not candidate.is_alternative, not is_indirect


def _combined(ids: list[Candidate], docs: list[Candidate], quotes: list[Candidate]) -> list[Candidate]:
    """Ids before quotes, and those before documents, unless the later is the surer or has rows to itself."""
    if quotes and docs:
        if _sureness(docs) > _sureness(quotes) or not _go_together(docs, quotes):
            if _sureness(docs) >= _sureness(quotes):
                quotes = []
            else:
                docs = []
        elif all(re.match(r"/|[A-Za-z]:\\", str(value)) for value in docs[0].column.values):
            # A path on the machine where the set was made is no hit's.
            docs = []
    others = docs + quotes
    # Beside a document's name, a chunk's number may well be its place in that document.
    are_places = docs and all(str(value).isdecimal() for each in ids for value in each.column.values)
    if are_places or _sureness(ids) < _sureness(others):
        return others
    if _rows(others) <= _rows(ids) and not _has_items_without(ids, others):
        return ids
    return ids + others


def _has_items_without(ids: Sequence[Candidate], others: Sequence[Candidate]) -> bool:
    """Whether a list has items with no id, which another field of theirs must stand for."""
    for one, other in product(ids, others):
        is_in_one_list = one.column.list_path and one.column.list_path == other.column.list_path
        if is_in_one_list and not other.column.is_list and len(other.column.values) > len(one.column.values):
            return True
    return False


def _go_together(docs: Sequence[Candidate], quotes: Sequence[Candidate]) -> bool:
    """Whether it is known which document each quote is of."""
    lists = {each.column.list_path for each in quotes}
    for each in docs:
        if not each.column.has_one_a_row and not (each.column.list_path and each.column.list_path in lists):
            return False
    return True


def _sureness(candidates: Sequence[Candidate]) -> int:
    return max((each.sureness for each in candidates), default=-1)


def _rows(candidates: Sequence[Candidate]) -> set[int]:
    return {row for each in candidates for row in each.column.by_row}


def _suggested(candidates: Sequence[Candidate], pages: list[Candidate]) -> list[Candidate]:
    """What the command in the message would try."""
    doubtful = [each for each in candidates if each.ours != "page" and not each.column.is_around]
    if pages:
        return [each for each in doubtful if each.ours == "doc"][:1] + pages
    marked = [each for each in doubtful if not names.SHOULD_FIND.isdisjoint(names.words_of(each.column.path))]
    return sorted(marked or doubtful, key=lambda each: len(each.column.by_row), reverse=True)[:1]


def _alternatives_path(path: str) -> str:
    """The path as far as the name that says so."""
    parts = path.split(".")
    end = next(index for index, part in enumerate(parts) if not names.ALTERNATIVE.isdisjoint(names.words_of(part)))
    return ".".join(parts[: end + 1])
