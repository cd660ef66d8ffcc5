"""Asking a model about one passage after another, until there are enough cases.

The gold of a query that was written from a passage.

What drafting keeps in a suite's folder: the cases, and a log of every reply.
"""

import hashlib
import json
import os
import re
import signal
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from ...core.cases import DRAFTED, Case, Gold
from ...core.corpus import Corpus, Passage
from ...core.errors import InputError
from ...core.files import cannot_write
from ...gold.locating import Locator
from ...gold.matching import meets
from ...readers.cases import parse_case
from ...readers.editing import CasesFile
from .choice import QueryFilter, Reason, text_key
from .model import Model, ModelError, excerpt_of, is_refusal, prompt_for, queries_in, spoken_part


def gold_for(passage: Passage, locator: Locator) -> Gold:
    """The text that the model was shown, as a quote; or the id, if passages that say something else meet that too.

    Which sentence answers is not known, so none is picked.
    """
    quote = " ".join(excerpt_of(passage).split())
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


CASES_NAME = "cases-drafted.jsonl"
LOG_NAME = "drafting.log"

_LOGGED_CALL = re.compile(rb'^\{"call": "([0-9a-f]+)".*\}\r?$', re.MULTILINE)


class DraftFolder:
    """Adds to what earlier runs left there. `cases` are those that the suite had at the start."""

    def __init__(self, path: Path, other_cases: Sequence[Case]) -> None:
        self.cases_path = path / CASES_NAME
        self.log_path = path / LOG_NAME
        self._file = CasesFile(self.cases_path)
        drafted = [record.case for record in self._file.records()]
        self.cases = [*other_cases, *drafted]
        self._ids: set[str] = set()
        self._quotes: set[str] = set()
        for case in drafted:
            for entry in case.relevant:
                self._ids.update(leaf.id for leaf in entry.leaves() if leaf.id)
                self._quotes.update(text_key(leaf.quote) for leaf in entry.leaves() if leaf.quote)
        self._calls = self._open_log()

    def has_case_for(self, passage: Passage) -> bool:
        """Whether an earlier run drafted a case for this passage."""
        return passage.id in self._ids or text_key(excerpt_of(passage)) in self._quotes

    def has_reply(self, model: str, prompt: str) -> bool:
        """Whether an earlier run made this very call. So a case that its reviewer removed does not come back."""
        return _call_key(model, prompt) in self._calls

    def has_id_of(self, query: str) -> bool:
        """Whether a case bears the id that this query would get, as one does that was reworded from it."""
        new = parse_case({"query": query, "unanswerable": True}, self.cases_path, 1)
        return any(case.id == new.id for case in self.cases)

    def add_case(self, query: str, gold: Gold) -> None:
        """Put a case at the end of the drafted ones."""
        try:
            self._file.add({"query": query, "gold": [gold.to_json()], "origin": DRAFTED})
        except InputError as error:
            raise InputError(f"{error}\nthe query that could not be saved, for {gold}: {query}") from None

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
            raise InputError(cannot_write(self.log_path, error)) from None


def _call_key(model: str, prompt: str) -> str:
    return hashlib.sha256(json.dumps([model, prompt]).encode()).hexdigest()[:16]


MOST_ERRORS_IN_A_ROW = 3


class Ending(Enum):
    """Why drafting stopped."""

    ENOUGH = auto()
    NO_CALLS_LEFT = auto()
    NO_PASSAGES_LEFT = auto()
    MODEL_FAILS = auto()
    INTERRUPTED = auto()


@dataclass
class Tally:
    """What has come of the calls so far."""

    calls: int = 0
    kept: int = 0
    # The cases whose gold is a passage's id.
    by_id: int = 0
    dropped: Counter[Reason] = field(default_factory=Counter)
    errors: list[str] = field(default_factory=list)


class Drafter:
    """Drafts cases into a folder. Each reply is on disk before the next call, and `tally` is true at any time."""

    def __init__(self, model: Model, template: str, corpus: Corpus, folder: DraftFolder) -> None:
        self._model = model
        self._template = template
        self._locator = Locator(corpus)
        self._folder = folder
        self._filter = QueryFilter([case.query for case in folder.cases], template)
        self.tally = Tally()

    def draft(self, passages: Iterable[Passage], wanted: int, most_calls: int, on_case: Callable[[], None]) -> Ending:
        """Take the passages in order, less those that an earlier run has used."""
        errors_in_a_row = 0
        for passage in passages:
            prompt = prompt_for(passage, self._template)
            if self._folder.has_case_for(passage) or self._folder.has_reply(self._model.name, prompt):
                continue
            if self.tally.calls >= most_calls:
                return Ending.NO_CALLS_LEFT
            try:
                if self._ask(passage, prompt):
                    on_case()
                errors_in_a_row = 0
            except ModelError as error:
                self.tally.errors.append(str(error))
                errors_in_a_row += 1
            if self.tally.kept >= wanted:
                return Ending.ENOUGH
            if errors_in_a_row >= MOST_ERRORS_IN_A_ROW:
                return Ending.MODEL_FAILS
        return Ending.NO_PASSAGES_LEFT

    def _ask(self, passage: Passage, prompt: str) -> bool:
        """Make one call, and save what comes of it. True if that is a case."""
        # This may be slow, so it is not done while a reply is unsaved.
        gold = gold_for(passage, self._locator)
        self.tally.calls += 1
        reply = self._model.reply_to(prompt)
        with _interrupt_put_off():
            outcome = self._query_or_reason(spoken_part(reply, prompt), passage)
            if isinstance(outcome, Reason):
                self._folder.log(self._model.name, prompt, passage, reply, outcome)
                self.tally.dropped[outcome] += 1
                return False
            self._folder.add_case(outcome, gold)
            self.tally.kept += 1
            if gold.quote is None:
                self.tally.by_id += 1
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


@contextmanager
def _interrupt_put_off() -> Iterator[None]:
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
