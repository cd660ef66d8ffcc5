"""The queries in what a model replied, without what it said around them."""

import json
import re

_THOUGHT_TAGS = "think|thinking|thought|reasoning|analysis|scratchpad"
# Some chat templates supply the opening tag, and a reply that was cut off lacks the closing one.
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


def spoken_part(reply: str, prompt: str) -> str:
    """The reply without the prompt, which a model that continues text gives back, and without its thinking."""
    text = reply.strip().removeprefix(prompt.strip())
    text = _THOUGHTS.sub("", text).strip()
    # A model that thinks aloud may wrap its whole reply so. After a question, the tag holds the answer to that.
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
