"""Asking a model about one passage after another, until there are enough cases."""

import signal
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto

from ..gold.locating import Locator
from ..model.corpus import Corpus, Passage
from .filters import QueryFilter, Reason
from .folder import DraftFolder
from .gold import gold_for
from .models import Model, ModelError
from .prompts import prompt_for
from .replies import is_refusal, queries_in, spoken_part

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
