"""What a health check finds, and how the findings of several checks are linked.

A check yields verdicts made by `fault`, `advice` and `fine`. A fault names the causes that fit its evidence. One cause
often fails several checks, so `link_effects` lets the check that sees it most directly lead, and marks the others as
its effects.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum

from ...core.verdicts import Status, Verdict
from ...core.wording import as_lines, one_line

_ACCEPTANCE = "if this is meant, accept it under [health] in ragcheck.toml: advisory = "

# The checks that see a cause most directly come first, and any others last. The first of a fault's findings leads.
_PRECEDENCE = (
    "corpus_text",
    "index_coverage",
    "repeatable",
    "own_limit",
    "scope_leak",
    "duplicates",
    "stale_rows",
    "scope_starvation",
    "branch_alive",
    "empty_answers",
    "query_end",
    "self_retrieval",
    "collection_quota",
    "passage_end",
    "word_forms",
    "depth",
    "score_order",
    "ties",
    "fusion_loss",
    "control",
)

# Any loss of recall can show in these.
_RECALL = {"fusion_loss", "control"}
_SHORT_ANSWERS = _RECALL | {"empty_answers", "self_retrieval", "passage_end", "word_forms", "depth", "branch_alive"}
_RANKING = _SHORT_ANSWERS | {"collection_quota", "query_end", "score_order", "ties"}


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


_NEVER_MEANT = (Cause.LEAK, Cause.LABELS)

# For each cause, the checks that it can make fail besides the one that names it.
_EFFECTS: Mapping[str, set[str]] = {
    Cause.DAMAGED_TEXT: _SHORT_ANSWERS | {"stale_rows", "gold_present"},
    Cause.MISSING_ROWS: _SHORT_ANSWERS | {"collection_quota"},
    Cause.DELETED_ROWS: _RECALL,
    Cause.STALE_TEXT: _SHORT_ANSWERS,
    Cause.DUPLICATES: _RECALL | {"stale_rows", "branch_alive", "self_retrieval", "ties"},
    Cause.SHIFTED_IDS: _SHORT_ANSWERS,
    Cause.DEAD_INDEX: _RANKING,
    Cause.APPROXIMATE_INDEX: _SHORT_ANSWERS,
    Cause.OTHER_MODEL: _SHORT_ANSWERS,
    Cause.PARTIAL_TEXT: _SHORT_ANSWERS | {"ties"},
    Cause.TOKENIZER: _SHORT_ANSWERS,
    Cause.ALL_WORDS: _SHORT_ANSWERS,
    Cause.PARTIAL_QUERY: _SHORT_ANSWERS,
    Cause.QUERY_SYNTAX: _SHORT_ANSWERS,
    Cause.WEAK_SCORING: _RANKING,
    Cause.FUSION: _RANKING,
    Cause.REVERSED_ORDER: _RANKING,
    Cause.LOST_ORDER: _RANKING,
    Cause.THRESHOLD: _SHORT_ANSWERS,
    Cause.LIMIT: _SHORT_ANSWERS,
    Cause.QUOTA: _RECALL | {"depth", "score_order", "self_retrieval"},
    Cause.LATE_FILTER: _SHORT_ANSWERS,
    Cause.UNSTABLE: _RANKING,
}


def fault(*lines: str, causes: Sequence[Cause] = ()) -> Verdict:
    """A failure: what happened, the smallest evidence, and what to do. The likeliest of its causes comes first."""
    data = {}
    if causes:
        data["causes"] = [cause.value for cause in causes]
    return Verdict(Status.FAILED, as_lines(lines), data)


def advice(*lines: str) -> Verdict:
    """Something that the user should see, and that fails nothing."""
    return Verdict(Status.ADVISORY, as_lines(lines))


def fine(message: str) -> Verdict:
    """A pass, with what was seen."""
    return Verdict(Status.PASSED, one_line(message))


def with_acceptance(message: str, causes: Sequence[str], names: Iterable[str]) -> str:
    """A failure's message, ending in the line that makes these checks advisory, unless nobody would mean the fault."""
    return message + _acceptance(causes, names)


def link_effects(verdicts: Mapping[str, Verdict], advisory: Sequence[str]) -> dict[str, Verdict]:
    """The built-in checks' verdicts, with `effect_of` in each failure that another explains.

    Nothing passes for being an effect. The leading failure's last line then accepts its effects too.
    """
    effects: dict[str, list[str]] = {}
    for name in dict.fromkeys([*_PRECEDENCE, *verdicts]):
        verdict = verdicts.get(name)
        if verdict is None or verdict.status is not Status.FAILED:
            continue
        leads = [lead for lead in effects if _explains(verdicts[lead], name, verdict)]
        if leads:
            effects[leads[0]].append(name)
        else:
            effects[name] = []

    changed = dict(verdicts)
    for lead, names in effects.items():
        for name in (lead, *names):
            verdict = verdicts[name]
            message = verdict.message
            data = dict(verdict.data)
            if name != lead:
                data["effect_of"] = lead
            causes = data.get("causes", ())
            # This is what the check's own verdict added, unless an error left nothing to accept.
            own_line = _acceptance(causes, [*advisory, name])
            if message.endswith(own_line):
                message = message.removesuffix(own_line)
                if name == lead:
                    message = with_acceptance(message, causes, [*advisory, lead, *names])
            changed[name] = Verdict(verdict.status, message, data, probes=verdict.probes)
    return changed


def _acceptance(causes: Sequence[str], names: Iterable[str]) -> str:
    if not causes or causes[0] in _NEVER_MEANT:
        return ""
    return f"\n{_ACCEPTANCE}{json.dumps(list(dict.fromkeys(names)), ensure_ascii=False)}"


def _explains(lead: Verdict, name: str, verdict: Verdict) -> bool:
    if "causes" not in verdict.data:
        # Checks share their probes, and so meet the same errors.
        return verdict.message.partition("\n")[0] in lead.message
    causes = lead.data.get("causes")
    return bool(causes) and name in _EFFECTS.get(lead.data["causes"][0], ())
