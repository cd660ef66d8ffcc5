"""Topics and their judgments, from two files, as records of cases."""

import re
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..errors import InputError, InputWarning
from ..files import display_path
from ..text.wording import count, first_few
from .records import Records

_NUMBERED = re.compile(r"(\D*)0*(\d+)")


def judged_topics(
    topics: Mapping[str, str], qrels: Mapping[str, dict[str, int]], topics_file: Path, qrels_file: Path
) -> Records:
    """A record for each topic that has a relevant judgment."""
    queries = dict(topics)
    for id, query in topics.items():
        # Early TREC topics are numbered 051 and judged as 51.
        if id.isdecimal() and id.lstrip("0") not in topics:
            queries[id.lstrip("0")] = query
    unjudged = [id for id in topics if id not in qrels and id.lstrip("0") not in qrels]
    renumbered = _match_by_number([id for id in qrels if id not in queries], unjudged)
    for id, topic in renumbered.items():
        queries[id] = topics[topic]
    unknown = [id for id in qrels if id not in queries]
    if unknown:
        raise InputError(
            f"{display_path(qrels_file)} judges {first_few(unknown)}, which {display_path(topics_file)} lacks "
            f"(it has {first_few(topics)}); give the topics the same ids in both"
        )
    if renumbered:
        pairs = first_few(f"{topic} is {id}" for id, topic in renumbered.items())
        message = f"matched {count(len(renumbered), 'topic')} to {display_path(qrels_file)} by number: {pairs}"
        warnings.warn(message, InputWarning, stacklevel=1)

    records = []
    left_out = []
    for id, grades in qrels.items():
        if max(grades.values()) >= 1:
            records.append({"id": id, "query": queries[id], "gold": grades})
        else:
            left_out.append(id)
    if left_out:
        message = f"left out {count(len(left_out), 'query')} with no relevant judgment: {first_few(left_out)}"
        warnings.warn(message, InputWarning, stacklevel=1)
    return enumerate(records, 1)


def _match_by_number(judged: Sequence[str], topics: Sequence[str]) -> dict[str, str]:
    """The topic that each judged id means, where only one has its number: tracks number PT001 and judge it as 1."""
    topics_by_number = _by_number(topics)
    matched = {}
    for number, ids in _by_number(judged).items():
        candidates = topics_by_number.get(number, [])
        if len(ids) != 1 or len(candidates) != 1:
            continue
        prefix, id = ids[0]
        topic_prefix, topic = candidates[0]
        # A1 and B1 are of two sets.
        if not prefix or not topic_prefix or prefix == topic_prefix:
            matched[id] = topic
    return matched


def _by_number(ids: Sequence[str]) -> dict[str, list[tuple[str, str]]]:
    """The ids that end in each number, with what comes before it."""
    found: dict[str, list[tuple[str, str]]] = {}
    for id in ids:
        match = _NUMBERED.fullmatch(id)
        if match:
            found.setdefault(match[2], []).append((match[1].casefold(), id))
    return found
