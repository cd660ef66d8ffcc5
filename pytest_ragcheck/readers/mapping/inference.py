"""Working out the map of a file's fields from their names and values."""

from collections.abc import Sequence

from ..paths import is_under
from .candidates import ShareInCorpus, candidates_in
from .doubts import doubt_if_page_unclear, doubt_if_rare, doubt_if_retrieved
from .field_map import NAMING, FieldMap, paths_in
from .gold_choice import choose_gold
from .grade_choice import choose_grade
from .guess import Guess, is_mapped
from .rule_choice import choose_flag, choose_id, set_aside_rules
from .survey import Column


def infer(columns: Sequence[Column], given: FieldMap, in_sheet: bool, in_corpus: ShareInCorpus | None) -> Guess:
    """The given map, which names the query, with all that it leaves open."""
    guess = Guess(dict(given))
    taken = paths_in(given)
    free = [column for column in columns if not any(is_under(column.path, path) for path in taken)]
    is_gold_given = bool(paths_in(given, NAMING) or (given.get("doc") and given.get("page")))
    if not is_gold_given:
        choose_gold(guess, candidates_in(free, in_sheet, in_corpus))
        if "page" not in given:
            doubt_if_page_unclear(guess, free)
    gold = [column for column in columns if is_mapped(column, guess.fields, (*NAMING, "page"))]
    if "grade" not in given and gold:
        choose_grade(guess, free, gold, columns)
    without_answer = choose_flag(guess, free, gold)
    if not is_gold_given:
        doubt_if_retrieved(guess, gold, columns)
        doubt_if_rare(guess, gold, columns, without_answer)
    choose_id(guess, free, columns, in_sheet)
    set_aside_rules(guess, free, in_sheet)
    return guess
