"""Signs that the fields which were chosen for the gold do not mean what they seem to."""

from collections.abc import Sequence

from ...text.wording import first_few
from ..cells import looks_like_pages
from ..field_names import DISTANCE_NAMES, RANK_NAMES, SIMILARITY_NAMES
from ..paths import is_empty
from ..values import key_of
from . import names
from .candidates import is_of_a_run
from .field_map import NAMING, UNKNOWN, paths_in
from .guess import Guess, is_mapped
from .looks import says_no_answer
from .rows import Row, path_from_outside
from .survey import Column

_SCORE_NAMES = frozenset(map(key_of, ("score", *SIMILARITY_NAMES, *DISTANCE_NAMES, *RANK_NAMES)))


def doubt_if_rare(guess: Guess, gold: Sequence[Column], columns: Sequence[Column], without_answer: int) -> None:
    """A field that most cases lack is hardly their gold."""
    asked = {row for column in columns if is_mapped(column, guess.fields, ["query"]) for row in column.by_row}
    labelled = {row for column in gold for row in column.by_row}
    if len(labelled) < (len(asked) - without_answer) / 2:
        paths = first_few(column.path for column in gold)
        guess.ask(f"whether the gold is {paths}, as only {len(labelled):,} of {len(asked):,} records have it")


def doubt_if_retrieved(guess: Guess, gold: Sequence[Column], columns: Sequence[Column]) -> None:
    """A log of what a system found has sources too, and a suite that is made of it can only pass."""
    if guess.fields.get("grade") or any(names.SHOULD_FIND.intersection(names.words_of(each.path)) for each in gold):
        return
    question = f"whether {first_few(each.path for each in gold)} is what should be found or what a system found"
    lists = {each.list_path for each in gold}
    for column in columns:
        if column.by_row and column.list_path in lists and key_of(column.name) in _SCORE_NAMES and not column.is_around:
            guess.ask(f"{question}, as {column.path} stands beside it")
    if any(each.is_list or each.list_path for each in gold) and is_of_a_run(columns):
        guess.ask(f"{question}, as the records hold a system's answers")


def doubt_if_lists_differ(guess: Guess, rows: Sequence[Row]) -> None:
    """In a list named `negative`, beside others, a document may be one that must not be found."""
    lists = dict.fromkeys(row.trail for row in rows if row.trail)
    against = {trail for trail in lists if says_no_answer(trail[-1]) or names.is_verdict_against(trail[-1])}
    others = [trail for trail in lists if trail not in against]
    if guess.doubt or not others or guess.fields.keys() & {"answerable", "unanswerable"}:
        return
    paths = paths_in(guess.fields, NAMING)
    for row in rows:
        if row.trail in against and any(not is_empty(found.value) for path in paths for found in row.find(path)):
            query = guess.fields["query"][0]
            guess.fields["query"] = tuple(path_from_outside(query, trail) for trail in others)
            guess.ask(f"whether the cases under {row.trail[-1]} name what should be found (if so, give query={query})")
            return


def doubt_if_page_unclear(guess: Guess, free: Sequence[Column]) -> None:
    """Without its page a document is met far too easily, and the two ends of a range are not two pages."""
    if not guess.fields.get("doc") or guess.fields.get("gold"):
        return
    unclear = [column.path for column in free if _is_unclear_page(column)]
    chosen = guess.fields.get("page", ())
    if not set(chosen).isdisjoint(unclear):
        guess.fields["page"] = tuple(path for path in chosen if path not in unclear)
    if not unclear or guess.fields.get("page"):
        return
    if guess.fields.get("quote"):
        guess.fields.pop("page", None)
        return
    guess.fields["page"] = UNKNOWN
    remedy = "a page is a number as the retriever gives it, or a range such as 3-5; if any page will do, give page="
    guess.ask(f"which pages are meant by {first_few(unclear)} ({remedy})")


def _is_unclear_page(column: Column) -> bool:
    words = names.words_of(column.path)
    if names.PAGE.isdisjoint(words) or column.is_around or names.is_not_gold(column.path):
        return False
    if not any(looks_like_pages(str(value)) for value in column.values):
        return False
    is_pair = "range" in words and column.is_list and all(str(value).isdecimal() for value in column.values)
    return is_pair or not names.NOT_THE_PAGE.isdisjoint(words)
