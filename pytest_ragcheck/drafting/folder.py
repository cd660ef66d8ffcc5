"""What drafting keeps in a suite's folder: the cases, and a log of every reply."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from ..files import cannot_write
from ..model.cases import Case
from ..model.cohorts import DRAFTED
from ..model.corpus import Passage
from ..model.gold import Gold
from ..readers.cases import parse_case
from ..readers.editing import CasesFile
from .choice import text_key
from .filters import Reason
from .prompts import excerpt_of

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
