"""Which findings are the effects of another, and the line of the settings that accepts a fault that is meant."""

import json
from collections.abc import Iterable, Mapping, Sequence

from ...core.verdicts import Status, Verdict
from .causes import Cause

_ACCEPTANCE = "if this is meant, accept it under [health] in ragcheck.toml: advisory = "
_NEVER_MEANT = (Cause.LEAK, Cause.LABELS)

# Those that see a cause most directly come first, and any others last. The first of a fault's findings leads.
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


def with_acceptance(message: str, causes: Sequence[str], names: Iterable[str]) -> str:
    """A failure's message, ending in the line that makes these checks advisory, unless nobody would mean the fault."""
    return message + _acceptance(causes, names)


def _acceptance(causes: Sequence[str], names: Iterable[str]) -> str:
    if not causes or causes[0] in _NEVER_MEANT:
        return ""
    return f"\n{_ACCEPTANCE}{json.dumps(list(dict.fromkeys(names)), ensure_ascii=False)}"


def linked(verdicts: Mapping[str, Verdict], advisory: Sequence[str]) -> dict[str, Verdict]:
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


def _explains(lead: Verdict, name: str, verdict: Verdict) -> bool:
    if "causes" not in verdict.data:
        # Checks share their probes, and so meet the same errors.
        return verdict.message.partition("\n")[0] in lead.message
    causes = lead.data.get("causes")
    return bool(causes) and name in _EFFECTS.get(lead.data["causes"][0], ())
