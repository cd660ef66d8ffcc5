"""What a health check may name as the cause of a finding."""

from enum import StrEnum


class Cause(StrEnum):
    """A kind of fault. A finding names each that fits its evidence, the likeliest first."""

    # What is stored.
    DAMAGED_TEXT = "damaged_text"
    MISSING_ROWS = "missing_rows"
    DELETED_ROWS = "deleted_rows"
    STALE_TEXT = "stale_text"
    DUPLICATES = "duplicates"
    SHIFTED_IDS = "shifted_ids"
    # How it is indexed.
    DEAD_INDEX = "dead_index"
    APPROXIMATE_INDEX = "approximate_index"
    OTHER_MODEL = "other_model"
    PARTIAL_TEXT = "partial_text"
    TOKENIZER = "tokenizer"
    # How the query is read.
    ALL_WORDS = "all_words"
    PARTIAL_QUERY = "partial_query"
    QUERY_SYNTAX = "query_syntax"
    # How hits are ranked and cut.
    WEAK_SCORING = "weak_scoring"
    FUSION = "fusion"
    REVERSED_ORDER = "reversed_order"
    LOST_ORDER = "lost_order"
    THRESHOLD = "threshold"
    LIMIT = "limit"
    QUOTA = "quota"
    # How hits are filtered.
    LATE_FILTER = "late_filter"
    LEAK = "leak"
    # The rest.
    UNSTABLE = "unstable"
    LABELS = "labels"
