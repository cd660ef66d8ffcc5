"""The queries in what a model replied, without what it said around them.

What a model is asked.

The user's model: a function from a prompt to text.
"""

import inspect
import json
import re
from collections.abc import AsyncIterable, Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ...core.corpus import Passage
from ...core.errors import InputError
from ...core.extensions import guarded, import_named, with_last_frames
from ...core.files import display_path
from ...core.wording import clip
from ...core.words import opening, word_count, words
from ...readers.decoding import read_text

PLACEHOLDER = "{passage}"
DEFAULT_TEMPLATE = f"""\
Write one question that someone might type into a search box, and that the passage below answers. \
Use your own words, in the language of the passage. \
Name the subject, since the person who asks has not seen the passage. Reply with the question alone.

Passage:
{PLACEHOLDER}

Question:"""
MOST_WORDS = 400


def read_template(path: Path | None) -> str:
    """The prompt in a file, or the default one."""
    if path is None:
        return DEFAULT_TEMPLATE
    template = read_text(path)
    if PLACEHOLDER not in template:
        raise InputError(f"{display_path(path)}: the prompt has no {PLACEHOLDER}; write that where the passage goes")
    return template


def excerpt_of(passage: Passage) -> str:
    """As much of a passage's text as a model is shown."""
    if word_count(words(passage.text)) <= MOST_WORDS:
        return passage.text.strip()
    return opening(passage.text, MOST_WORDS)


def prompt_for(passage: Passage, template: str) -> str:
    """The template with the passage in it, under its title. Other braces, as in an example of JSON, stay."""
    shown = Passage(passage.id, excerpt_of(passage), passage.title)
    return template.replace(PLACEHOLDER, shown.content)


_FORM = "def write(prompt: str) -> str"


class ModelError(Exception):
    """A call of the model raised an error. The message has the user's lines that led to it."""


class Model:
    """A function or a callable object, which may be async and may stream its reply."""

    def __init__(self, function: Callable[[str], Any], name: str) -> None:
        self._function = function
        self.name = name

    def reply_to(self, prompt: str) -> str:
        """The model's text. Raises ModelError if the call fails, and InputError if it gives something else."""
        try:
            returned = self._call(prompt)
        except (Exception, SystemExit) as error:
            raise ModelError(with_last_frames(error)) from None
        if not isinstance(returned, list):
            returned = [returned]
        return "\n".join(map(self._text_of, returned))

    def _call(self, prompt: str) -> Any:
        returned = self._function(prompt)
        if inspect.isawaitable(returned):
            returned = _resolve(returned)
        if isinstance(returned, AsyncIterable):
            returned = iter(_resolve(returned))
        if isinstance(returned, Iterator):
            return "".join(map(self._text_of, returned))
        return returned

    def _text_of(self, returned: Any) -> str:
        # OpenAI's client gives None for the content of a refusal.
        if returned is None:
            return ""
        # A message of LangChain has its text in `content`, and a completion of LlamaIndex in `text`.
        for text in (returned, getattr(returned, "content", None), getattr(returned, "text", None)):
            if isinstance(text, str):
                return text
        raise InputError(f"the model {self.name} returned {clip(repr(returned), 300)}; return the text alone: {_FORM}")


def _resolve(pending: Any) -> Any:
    # asyncio is slow to import.
    from ...retrievers.loop import resolve

    return resolve(pending)


def load_model(name: str, folders: Sequence[Path]) -> Model:
    """The model that module:name names. A class is created with no arguments."""
    if ":" not in name:
        raise InputError(f"the model {name!r} must read module:name, and name your own function: {_FORM}")
    function = import_named(name, "the model", folders)
    if inspect.isclass(function):
        remedy = "a class is created with no arguments; name an instance instead"
        function = guarded(f"cannot create the model {name}", function, remedy)
    if not callable(function):
        raise InputError(f"the model {name} is {clip(repr(function), 60)}; name a function: {_FORM}")
    return Model(function, name)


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
