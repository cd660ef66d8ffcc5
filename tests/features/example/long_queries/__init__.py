"""An example of a feature: it fails if a query has more words than a limit."""

from pytest_ragcheck.settings.declarations import Declaration, Flag, Kind, Section, Setting

MAX_WORDS = Setting(
    "max_words",
    None,
    lambda given: given.whole_number(1),
    Flag("--rag-max-words", "N", "the most words that a query may have"),
    needs_cases=lambda limit: ["the limit on words (--rag-max-words, or max_words)"],
)
LENGTH = Kind("length", "queries that are too long")
LONG_QUERIES = Section("long_queries", (), f"{__name__}.report:LongQueries")

DECLARATION = Declaration(
    settings=[MAX_WORDS],
    kinds=[LENGTH],
    sections=[LONG_QUERIES],
    feature=f"{__name__}.feature:Lengths",
    is_on=lambda settings: settings[MAX_WORDS],
    blocks=f"{__name__}.report:blocks",
)
