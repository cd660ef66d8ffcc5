"""From a model's reply to a query that can be a case.

Models wrap a query in thinking, preambles, lists, JSON and asides, all of which are stripped. A query is then dropped
if it copies the passage, makes no sense without it, or repeats another: such cases make a suite too easy.
"""

import json
import re
from collections.abc import Iterable
from enum import Enum

from ...core.words import word_count, words
from ...features.suite_quality.copies import is_copy
from ...features.suite_quality.repeats import is_repeat, key_words

_THOUGHT_TAGS = "think|thinking|thought|reasoning|analysis|scratchpad"
# Some chat templates supply the opening tag, and a reply that was cut off is missing the closing one.
_THOUGHTS = re.compile(rf"\A.*</(?:{_THOUGHT_TAGS})>|<(?:{_THOUGHT_TAGS})>.*", re.IGNORECASE | re.DOTALL)
_MARKUP = re.compile(r"^ *```.*|</?(?:question|query|output|s|pad)>|<\|\w+\|>", re.IGNORECASE | re.MULTILINE)
_ANSWER_TAG = re.compile(r"<(/?)answer>", re.IGNORECASE)
_BULLET = re.compile(r"\A(?:[-*•>]\s+|#+\s+|\(?\d{1,2}[.)]\s+)+")
_BOLD = re.compile(r"(?<!\w)\*\*(?=\w|[\"“])(.+?)\*\*(?!\w)")
_LABEL = re.compile(r"\A(?:(?:\w+ ){0,2}(?:question|query)|q) ?\d*\s*[:：]\s*", re.IGNORECASE)
_PREAMBLE = re.compile(
    r"\A(?:(?:sure|certainly|of course|okay|ok|absolutely)(?:[!,.]+\s*|\Z))?"
    r"(?:(?:here(?:['’]s| is| are)|based on|(?:a|one) (?:\w+ ){0,2}(?:question|query))\b[^:?]*:\s*"
    r"|here(?:['’]s| is| are)\b[^?]*\Z)?",
    re.IGNORECASE,
)
_ASIDE = re.compile(
    r"(?:answer|a|explanation|note|reason|rationale) ?\d*\s*[:：]|let me know|(?:i )?hope th|would you like"
    r"|do you want me|shall i (?:write|give|generate)|this (?:question|query)\b|\(.*\)\Z",
    re.IGNORECASE,
)
_REFUSAL = re.compile(
    r"(?:(?:i['’]m|i am) sorry|sorry,|i apologi[sz]e|as an ai\b|as a language model)"
    r"|(?:unfortunately,? )?i(?: cannot| can['’]?t| won['’]t|(?:['’]m| am) (?:unable|not able) to) "
    r"(?:help|assist|comply|fulfil|answer|do that|\w+ (?:\w+ ){0,2}(?:question|query))"
    r"|(?:there is |there['’]s )?(?:not enough|no|insufficient) (?:information|context)\b",
    re.IGNORECASE,
)
_AFTER_A_QUESTION = re.compile(r"(?<=[^\s`'\"][?؟])\s+(?![a-z])|(?<=\w\?[\"”])\s+(?![a-z])|(?<=？)(?![」”])")
_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’", "«": "»", "「": "」", "`": "`", "*": "*", "_": "_"}
_JSON_KEYS = ("query", "question", "queries", "questions")

_FEWEST_WORDS = 2
_MOST_WORDS = 60

# With these alone, a query has no subject.
_GENERIC_WORDS = frozenset(
    words(
        "how why when where who many much main key best good purpose aim goal idea topic point subject title summary "
        "name conclusion finding result method say mean happen happened used use work question query answer passage "
        "text study paper article author none null n unanswerable unknown"
    )
)
_SOURCE = "passage|text|excerpt|paragraph|article|document|abstract|snippet|section|context|study|paper|author"
_CONTEXT_BOUND = re.compile(
    rf"\b(?:this|these|(?:the )?(?:above|given|provided|present)|the following) (?:{_SOURCE}|page|guide|research)s?\b"
    r"|\bthe (?:passage|excerpt)\b(?! of)"
    rf"|\b(?:according to|based on|(?:mentioned|described|discussed|stated|used) in) the (?:{_SOURCE})s?\s*(?:[,?.]|\Z)"
    rf"|\b(?:idea|topic|point|purpose|aim|goal|title|finding|result|conclusion)s? of the (?:{_SOURCE})\s*(?:[,?.]|\Z)"
    rf"|\bthe (?:{_SOURCE})s? (?:say|state|mention|describe|discuss|suggest|conclude|find|show|about)s?\b"
    r"|\b(?:mentioned|described|discussed|shown|listed) (?:above|below|here)\b|\bwhich of the following\b",
    re.IGNORECASE,
)


def spoken_part(reply: str, prompt: str) -> str:
    """The reply without the prompt, which a model that continues text gives back, and without its thinking."""
    text = reply.strip().removeprefix(prompt.strip())
    text = _THOUGHTS.sub("", text).strip()
    # A model that thinks aloud may wrap its whole reply so. After a question, the tag contains the answer to that.
    if _ANSWER_TAG.match(text):
        text = _ANSWER_TAG.sub("", text)
    return _MARKUP.sub("\n", text).strip()


def is_refusal(text: str) -> bool:
    """Whether the model declined."""
    return _REFUSAL.match(text) is not None


def queries_in(text: str) -> list[str]:
    """The queries of a reply, in order. If some lines are questions, the others are taken for talk."""
    found = []
    for line in _lines(text):
        line = _tidy(line)
        if not line or line.endswith((":", "：")) or _ASIDE.match(line):
            continue
        for part in _AFTER_A_QUESTION.split(line):
            part = _tidy(part)
            if part and not _ASIDE.match(part):
                found.append(part)
    questions = [each for each in found if each.endswith(("?", "？", "؟"))]
    return questions or found


class Reason(Enum):
    """Why a reply gave no case. The value follows a count in the summary."""

    EMPTY = "held no query"
    REFUSED = "refused"
    CONTEXT_BOUND = "made no sense without the passage"
    COPY = "copied the passage"
    ECHO = "copied the prompt"
    REPEAT = "repeated a query"


class QueryFilter:
    """Judges queries one after another, knowing those that the suite has."""

    def __init__(self, known: Iterable[str], template: str) -> None:
        self._template = template
        self._known = {key_words(query) for query in known}

    def reason_to_drop(self, query: str, passage: str) -> Reason | None:
        """Why the query makes no case for the passage; None if it makes one."""
        if not _FEWEST_WORDS <= word_count(words(query)) <= _MOST_WORDS:
            return Reason.EMPTY
        if is_copy(query, passage):
            return Reason.COPY
        if is_copy(query, self._template):
            return Reason.ECHO
        asked = key_words(query)
        if _CONTEXT_BOUND.search(query) or asked <= _GENERIC_WORDS:
            return Reason.CONTEXT_BOUND
        for other in self._known:
            if is_repeat(asked, other):
                return Reason.REPEAT
        return None

    def remember(self, query: str) -> None:
        """Count the query as one of the suite's."""
        self._known.add(key_words(query))


def _lines(text: str) -> list[str]:
    """The lines of the text or, if it is JSON after any preamble, the queries in that."""
    start = re.search(r'^\s*(?=\{\s*"|\[\s*["{])', text, re.MULTILINE)
    if start is None:
        return text.splitlines()
    try:
        value, _ = json.JSONDecoder().raw_decode(text, start.end())
    except (ValueError, RecursionError):
        return []
    return _texts_in(value)


def _texts_in(value: object) -> list[str]:
    if isinstance(value, str):
        return [value]
    texts = []
    if isinstance(value, list):
        for item in value:
            texts += _texts_in(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key.lower().endswith(_JSON_KEYS):
                texts += _texts_in(item)
    return texts


def _tidy(line: str) -> str:
    line = _BOLD.sub(r"\1", " ".join(line.split()))
    line = _BULLET.sub("", line)
    line = _PREAMBLE.sub("", line, count=1)
    line = _BULLET.sub("", _LABEL.sub("", line))
    while len(line) > 1 and _QUOTES.get(line[0]) == line[-1] and not _is_two_quotations(line):
        line = line[1:-1].strip()
    return line


def _is_two_quotations(line: str) -> bool:
    """Whether the first mark is closed before the end, as in: "git pull" or "git fetch"."""
    closing = re.escape(line[-1])
    inner = line[1:-1]
    closed = re.search(rf"(?<=\S){closing}(?!\w)", inner)
    opened = re.search(rf"(?<!\S){re.escape(line[0])}", inner)
    if closed is None or opened is None:
        return False
    return closed.start() < opened.start()
