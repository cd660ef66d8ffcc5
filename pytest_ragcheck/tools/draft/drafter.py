"""Asking the user's model about one passage after another, until there are enough cases.

The gold of a drafted case is the text that the model was shown. Calls may cost money, so each reply is logged in the
suite's folder before the next call, and a later run skips the calls that are in the log.
"""

import hashlib
import inspect
import json
import os
import re
import signal
import threading
from collections import Counter
from collections.abc import AsyncIterable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...core.cases import DRAFTED, Case, Gold
from ...core.corpus import Corpus, Passage
from ...core.errors import FileAccessError, FormatError, InputError, MissingError, ReplyError, UserCodeError, reworded
from ...core.extensions import guarded, import_named, with_last_frames
from ...core.files import cannot_write, display_path
from ...core.wording import clip, count
from ...core.words import opening, word_count, words
from ...gold.locating import Locator
from ...gold.matching import meets
from ...readers.cases import parse_case
from ...readers.decoding import read_text
from ...readers.editing import CasesFile
from .choice import text_key
from .replies import QueryFilter, Reason, is_refusal, queries_in, spoken_part

PLACEHOLDER = "{passage}"
DEFAULT_TEMPLATE = f"""\
Write one question that someone might type into a search box, and that the passage below answers. \
Use your own words, in the language of the passage. \
Name the subject, since the person who asks has not seen the passage. Reply with the question alone.

Passage:
{PLACEHOLDER}

Question:"""
# How much of a passage the model is shown.
MOST_WORDS = 400

CASES_NAME = "cases-drafted.jsonl"
_LOG_NAME = "drafting.log"
_LOGGED_CALL = re.compile(rb'^\{"call": "([0-9a-f]+)".*\}\r?$', re.MULTILINE)

_FORM = "def write(prompt: str) -> str"
_MOST_ERRORS_IN_A_ROW = 3


class Model:
    """The user's function from a prompt to text. It may be async, and may stream its reply."""

    def __init__(self, name: str, folders: Sequence[Path]) -> None:
        """Import the model that module:name names. A class is created with no arguments."""
        if ":" not in name:
            raise FormatError(f"the model {name!r} must read module:name, and name your own function: {_FORM}")
        function = import_named(name, "the model", folders)
        if inspect.isclass(function):
            remedy = "a class is created with no arguments; name an instance instead"
            function = guarded(f"cannot create the model {name}", function, remedy)
        if not callable(function):
            raise UserCodeError(f"the model {name} is {clip(repr(function), 60)}; name a function: {_FORM}")
        self._function = function
        self.name = name

    def reply_to(self, prompt: str) -> str:
        """The model's text. Raises _ModelError if the call fails, and ReplyError if it returns no text."""
        try:
            returned = self._call(prompt)
        except (Exception, SystemExit) as error:
            raise _ModelError(with_last_frames(error)) from None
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
        raise ReplyError(f"the model {self.name} returned {clip(repr(returned), 300)}; return the text alone: {_FORM}")


class DraftFolder:
    """The drafted cases and the log of replies in a suite's folder. `cases` are all that it had at the start."""

    def __init__(self, path: Path, other_cases: Sequence[Case]) -> None:
        self.cases_path = path / CASES_NAME
        self.log_path = path / _LOG_NAME
        self._file = CasesFile(self.cases_path)
        drafted = [record.case for record in self._file.records()]
        self.cases = [*other_cases, *drafted]
        leaves = [leaf for case in drafted for entry in case.relevant for leaf in entry.leaves()]
        self._ids = {leaf.id for leaf in leaves}
        self._quotes = {text_key(leaf.quote) for leaf in leaves if leaf.quote}
        self._calls = self._open_log()

    def has_case_for(self, passage: Passage) -> bool:
        """Whether an earlier run drafted a case for this passage."""
        return passage.id in self._ids or text_key(_excerpt_of(passage)) in self._quotes

    def has_reply(self, model: str, prompt: str) -> bool:
        """Whether an earlier run made this very call. So a case that its reviewer removed does not come back."""
        return _call_key(model, prompt) in self._calls

    def has_id_of(self, query: str) -> bool:
        """Whether a case has the id that this query would get, as one does that was reworded from it."""
        new = parse_case({"query": query, "unanswerable": True}, self.cases_path, 1)
        return any(case.id == new.id for case in self.cases)

    def add_case(self, query: str, gold: Gold) -> None:
        """Put a case at the end of the drafted ones."""
        try:
            self._file.add({"query": query, "gold": [gold.to_json()], "origin": DRAFTED})
        except InputError as error:
            raise reworded(error, f"{error}\nthe query that could not be saved, for {gold}: {query}") from None

    def log(self, model: str, prompt: str, passage: Passage, reply: str, dropped: Reason | None) -> None:
        """Put a reply at the end of the log, with the reason for which it was dropped, if it was."""
        record = {"call": _call_key(model, prompt), "model": model, "passage": passage.id, "reply": reply}
        if dropped:
            record["dropped"] = dropped.name.lower()
        self._append(json.dumps(record, ensure_ascii=False) + "\n")

    def _open_log(self) -> set[str]:
        """The calls in the log. It is written to at once, so that a folder which refuses that costs no call."""
        self._append("")
        content = self.log_path.read_bytes()
        # A kill may have cut the last line short.
        if content and not content.endswith(b"\n"):
            self._append("\n")
        return {key.decode() for key in _LOGGED_CALL.findall(content)}

    def _append(self, text: str) -> None:
        try:
            self.log_path.parent.mkdir(parents=True, exist_ok=True)
            with self.log_path.open("ab") as stream:
                stream.write(text.encode("utf-8", "backslashreplace"))
                stream.flush()
                os.fsync(stream.fileno())
        except OSError as error:
            raise FileAccessError(cannot_write(self.log_path, error)) from None


class Drafter:
    """Drafts cases into a folder. Each reply is on disk before the next call, and the counts are true at any time."""

    def __init__(self, model: Model, template: str, corpus: Corpus, folder: DraftFolder) -> None:
        self._model = model
        self._template = template
        self._locator = Locator(corpus)
        self._folder = folder
        self._filter = QueryFilter([case.query for case in folder.cases], template)
        self.calls = 0
        self.kept = 0
        # The cases whose gold is a passage's id.
        self.kept_by_id = 0
        self.dropped: Counter[Reason] = Counter()
        self.errors: list[str] = []

    def draft(self, passages: Iterable[Passage], wanted: int, most_calls: int, on_case: Callable[[], None]) -> str:
        """Take the passages in order, less those that an earlier run used. Returns what cut it short, if any."""
        errors_in_a_row = 0
        for passage in passages:
            prompt = prompt_for(passage, self._template)
            if self._folder.has_case_for(passage) or self._folder.has_reply(self._model.name, prompt):
                continue
            if self.calls >= most_calls:
                return f"the limit of {count(most_calls, 'call')} (--max-calls) was reached"
            try:
                if self._ask(passage, prompt):
                    on_case()
                errors_in_a_row = 0
            except _ModelError as error:
                self.errors.append(str(error))
                errors_in_a_row += 1
            if self.kept >= wanted:
                break
            if errors_in_a_row >= _MOST_ERRORS_IN_A_ROW:
                return f"the model failed {errors_in_a_row} times in a row"
        return ""

    def _ask(self, passage: Passage, prompt: str) -> bool:
        """Make one call, and save what comes of it. Returns whether that is a case."""
        # This may be slow, so it is not done while a reply is unsaved.
        gold = gold_for(passage, self._locator)
        self.calls += 1
        reply = self._model.reply_to(prompt)
        with _deferred_interrupt():
            outcome = self._query_or_reason(spoken_part(reply, prompt), passage)
            if isinstance(outcome, Reason):
                self._folder.log(self._model.name, prompt, passage, reply, outcome)
                self.dropped[outcome] += 1
                return False
            self._folder.add_case(outcome, gold)
            self.kept += 1
            if gold.quote is None:
                self.kept_by_id += 1
            self._filter.remember(outcome)
            self._folder.log(self._model.name, prompt, passage, reply, None)
        return True

    def _query_or_reason(self, text: str, passage: Passage) -> str | Reason:
        """The reply's first query that passes, or else the reason to drop its first."""
        if is_refusal(text):
            return Reason.REFUSED
        reasons = []
        for query in queries_in(text):
            reason = self._filter.reason_to_drop(query, passage.content)
            if reason is None and self._folder.has_id_of(query):
                reason = Reason.REPEAT
            if reason is None:
                return query
            reasons.append(reason)
        if not reasons:
            return Reason.EMPTY
        return reasons[0]


def read_template(path: Path | None) -> str:
    """The prompt in a file, or the default one."""
    if path is None:
        return DEFAULT_TEMPLATE
    template = read_text(path)
    if PLACEHOLDER not in template:
        raise MissingError(f"{display_path(path)}: the prompt has no {PLACEHOLDER}; write that where the passage goes")
    return template


def prompt_for(passage: Passage, template: str) -> str:
    """The template with the passage in it, under its title. Other braces, as in an example of JSON, stay."""
    shown = Passage(passage.id, _excerpt_of(passage), passage.title)
    return template.replace(PLACEHOLDER, shown.content)


def gold_for(passage: Passage, locator: Locator) -> Gold:
    """The text that the model was shown, as a quote; or the id, if passages that say something else meet that too.

    Which sentence answers is not known, so none is picked.
    """
    quote = " ".join(_excerpt_of(passage).split())
    key = text_key(passage.text)
    anywhere = Gold(quote=quote)
    meeting = locator(anywhere)
    copies = [each for each in meeting if text_key(each.text) == key and each.id != passage.id]
    entries = [anywhere]
    # A copy in another document answers as well, and to name this document would make it a miss.
    if passage.doc and all(each.doc == passage.doc for each in copies):
        entries.insert(0, Gold(doc=passage.doc, quote=quote))
    for entry in entries:
        located = locator(entry)
        is_exact = all(text_key(each.text) == key for each in located)
        if is_exact and passage in located and meets(passage, entry, locator.corpus):
            return entry
    if copies:
        return Gold(any=tuple(Gold(each.id) for each in (passage, *copies)))
    return Gold(passage.id)


def _excerpt_of(passage: Passage) -> str:
    """As much of a passage's text as a model is shown."""
    if word_count(words(passage.text)) <= MOST_WORDS:
        return passage.text.strip()
    return opening(passage.text, MOST_WORDS)


class _ModelError(Exception):
    """A call of the model raised an error. The message has the user's lines that led to it."""


def _resolve(pending: Any) -> Any:
    # asyncio is slow to import.
    from ...retrievers.loop import resolve

    return resolve(pending)


def _call_key(model: str, prompt: str) -> str:
    return hashlib.sha256(json.dumps([model, prompt]).encode()).hexdigest()[:16]


@contextmanager
def _deferred_interrupt() -> Iterator[None]:
    """Ctrl-C takes effect when the block ends."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received = []
    before = signal.signal(signal.SIGINT, lambda number, _: received.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
    if received:
        signal.raise_signal(signal.SIGINT)
