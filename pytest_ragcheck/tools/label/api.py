"""Takes the page's requests, and replies with all that it is to show, as plain data.

A request to save names the query and the passage, and carries the version of the view that the person saw. If the
case or its bookmark has changed since, nothing is saved. A view gives no hit's score or rank, and does not say which
system found it. No request waits for the retriever: until that has responded the view is `searching`, and the page asks
again.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...core.cases import DRAFTED, Case, Gold
from ...core.errors import (
    AmbiguousError,
    BadValueError,
    ConflictError,
    DuplicateError,
    InputError,
    MissingError,
    UnknownNameError,
)
from ...core.files import display_path
from ...core.wording import clip
from ...core.words import words
from ...readers.cases import parse_gold
from ...readers.editing import gold_items
from .labels import (
    Labeller,
    Selection,
    highlighted,
    labels_of,
    quote_span,
    selected,
    sentences,
    stems,
    with_alternative,
    with_leaves_replaced,
)
from .pool import Candidate, Pool, digest
from .worklist import Task, Worklist

# A label that names a whole document is met by all of its passages.
_PASSAGES_OF_A_LABEL = 3
_GONE = "this case was reworded or removed on disk; to go on with it, start rag-cases label again"


class LabellingApi:
    """One labelling session. The page keeps the position, and the files keep everything else."""

    def __init__(self, worklist: Worklist, pool: Pool, notes: Sequence[str], command: str) -> None:
        """The page shows the `notes` throughout, and the `command` that runs the suite at the end."""
        self.worklist = worklist
        self.pool = pool
        self.notes = notes
        self.command = command
        self._labeller = Labeller(pool)
        # By case and query, in the order in which they were first shown, so that none moves under the cursor.
        self._pooled: dict[object, dict[str, Candidate]] = {}

    def handle(self, request: Mapping[str, Any]) -> dict[str, Any]:
        """Answer a request. The reply has the `view`, and what was `saved` or `undone`, or else an `error`."""
        reply: dict[str, Any] = {}
        index = request.get("index")
        if type(index) is not int or not 0 <= index < len(self.worklist.tasks):
            index = self.worklist.start()
        self.worklist.tab = str(request.get("tab"))
        try:
            self.worklist.refresh()
            if request.get("action") == "undo":
                name = self.worklist.last_step()
                index, reply["undone"] = self.worklist.undo(), name
            else:
                index, reply["saved"] = self._act(request, index)
        except (InputError, OSError) as error:
            reply["error"] = str(error)
        search = ""
        if index == request.get("index"):
            search = _search_of(request)
        reply["view"] = self._view(index, search)
        return reply

    def _act(self, request: Mapping[str, Any], index: int) -> tuple[int, str | None]:
        """The index to show next, and a few words on what was saved."""
        action = request.get("action")
        task = self.worklist.tasks[index]
        case = self.worklist.case(task)
        if action == "show":
            return index, None
        if action == "retry":
            if self.pool.can_retry(case):
                self.pool.retry(case)
                self._pooled.pop((case.id, case.request), None)
            return index, None
        if self.worklist.is_gone(task):
            raise ConflictError(_GONE)
        if request.get("version") != self.worklist.version(task):
            raise ConflictError("the case was changed elsewhere after it was shown; this is how it stands")
        saved = self._take_step(request, task, case)
        if action not in ("accept", "drop", "unanswerable"):
            return index, saved
        following = self.worklist.next_open(index)
        # A draft that is called unanswerable has yet to be accepted.
        if following is None or not self.worklist.is_done(task):
            return index, saved
        return following, saved

    def _take_step(self, request: Mapping[str, Any], task: Task, case: Case) -> str | None:
        action = request.get("action")
        steps = _Steps(self.worklist, self._labeller, task)
        if action == "accept":
            return steps.accept()
        if action == "drop":
            return steps.drop()
        if action == "reword":
            return steps.reword(_given(request, "query", str))
        if action == "unanswerable":
            response = self.pool.response(case)
            if response is not None and response.error:
                raise ConflictError("the retriever failed, so its hits are unseen; try it again, or skip this query")
            # The response may have come since the page last asked.
            if response is None or request.get("unseen"):
                raise ConflictError("the retriever's hits are unseen; wait for them, or skip this query")
            return steps.unanswerable()
        if action not in ("answers", "needed", "unmark"):
            raise BadValueError("the request names no known action")
        leaves = labels_of(case)
        unseen = [leaf for leaf in leaves if digest(leaf) == request.get("key")]
        if action == "unmark" and unseen:
            return steps.unmark(unseen, None, _quoted(unseen[0].quote or _place_of(unseen[0])))
        candidate = self._candidate(request, case)
        selection = _selection_of(request, candidate)
        if action == "unmark":
            marks = [leaf for leaf in leaves if self._labeller.contains(leaf, candidate)]
            return steps.unmark(marks, selection, _name_of(candidate, selection))
        if action == "needed":
            return steps.is_needed(candidate, selection)
        number = None
        if request.get("number") is not None:
            number = _given(request, "number", int)
        return steps.answers(candidate, selection, number)

    def _candidate(self, request: Mapping[str, Any], case: Case) -> Candidate:
        """The passage that the request names, from the pool or from the search that its page shows."""
        key = _given(request, "key", str)
        candidate = self._candidates(case).get(key) or self._found(_search_of(request), case).get(key)
        if candidate is None:
            raise UnknownNameError("that is no passage of the corpus or the retriever; choose another")
        return candidate

    def _found(self, search: str, case: Case) -> dict[str, Candidate]:
        return {candidate.key: candidate for candidate in self.pool.search(search, case)}

    def _candidates(self, case: Case) -> dict[str, Candidate]:
        """The pool, below the passages that were gold when it was first shown and above those marked since."""
        response = self.pool.response(case)
        if response is None:
            return {}
        known = self._pooled.get((case.id, case.request))
        if known is None:
            pooled = {candidate.key: candidate for candidate in self.pool.candidates(case, response)}
            known = self._pooled[case.id, case.request] = {**self._gold_passages(case, {}), **pooled}
        for key, candidate in self._gold_passages(case, known).items():
            known.setdefault(key, candidate)
        return known

    def _gold_passages(self, case: Case, known: Mapping[str, Candidate]) -> dict[str, Candidate]:
        """The corpus's passages for the labels that no `known` passage contains, by key."""
        locator = self._labeller.locator
        found: dict[str, Candidate] = {}
        if locator is None:
            return found
        for leaf in labels_of(case):
            if not any(self._labeller.contains(leaf, candidate) for candidate in known.values()):
                for passage in locator(leaf)[:_PASSAGES_OF_A_LABEL]:
                    candidate = Candidate(passage, [passage])
                    found[candidate.key] = candidate
        return found

    def _cards(self, case: Case, search: str, is_searching: bool) -> list[dict[str, Any]]:
        candidates = self._candidates(case)
        if search:
            found = self._found(search, case)
            return [_card_view(each, case, self._labeller, stems(search)) for each in found.values()]
        # To show BM25's hits first would tell which are whose.
        if is_searching:
            return []
        cards = []
        for number, entry in enumerate(case.relevant, 1):
            for leaf in entry.leaves():
                if not any(self._labeller.contains(leaf, candidate) for candidate in candidates.values()):
                    cards.append(_unseen_card_view(digest(leaf), leaf, number, self.pool.corpus is not None))
        wanted = stems(case.query)
        return cards + [_card_view(each, case, self._labeller, wanted) for each in candidates.values()]

    def _view(self, index: int, search: str) -> dict[str, Any]:
        worklist = self.worklist
        task = worklist.tasks[index]
        case = worklist.case(task)
        record = worklist.record(task)
        path = worklist.paths[0]
        if record is not None:
            path = case.file
        response = self.pool.response(case)
        notes = list(self.notes)
        if worklist.is_gone(task):
            notes.insert(0, f"{_GONE.capitalize()}.")
        return {
            "index": index,
            "total": len(worklist.tasks),
            "done": sum(map(worklist.is_done, worklist.tasks)),
            "version": self.worklist.version(task),
            "query": case.query,
            "facts": _case_facts(case, task),
            "state": self._state(task, case),
            "answers": _answers_view(case, self._labeller),
            "undo": worklist.last_step(),
            "searching": response is None,
            "failure": None if response is None else response.error,
            "retriable": self.pool.can_retry(case),
            "search": search,
            "searchable": self.pool.corpus is not None,
            "cards": self._cards(case, search, response is None),
            # Line breaks would tell the retriever's own chunks from the corpus's.
            "flowing": self.pool.has_own_chunks,
            "notes": notes,
            "file": display_path(path),
            "command": self.command,
        }

    def _state(self, task: Task, case: Case) -> str:
        if self.worklist.is_gone(task):
            return "changed on disk"
        if self.worklist.is_dropped(task):
            return "dropped"
        if self.worklist.record(task) is None:
            return "no verdict"
        if not self.worklist.is_done(task):
            return "to review"
        if case.unanswerable:
            return "unanswerable"
        return "labelled"


class _Steps:
    """What each of a person's verdicts does to one task's case. Each returns what was saved, in a sentence."""

    def __init__(self, worklist: Worklist, labeller: Labeller, task: Task) -> None:
        self._worklist = worklist
        self._labeller = labeller
        self._task = task
        self._case = worklist.case(task)
        self._query = _quoted(self._case.query)
        self._record = worklist.record(task)
        self._gold = [] if self._record is None else gold_items(self._record.value("gold"))

    def answers(self, candidate: Candidate, selection: Selection | None, number: int | None) -> str:
        """The passage answers: as the first gold, or as an alternative to the entry of this number, counted from 1.

        No label is removed. With no number, a selection inside one label narrows that label.
        """
        relevant = self._case.relevant
        if not relevant:
            return self.is_needed(candidate, selection)
        new = self._labeller.entry_for(candidate, selection, self._case)
        passage = _name_of(candidate, selection)
        if number is None:
            self._refuse_a_repeat(candidate, selection, new)
            around = self._labels_around(candidate, selection)
            if len(around) == 1:
                self._save(with_leaves_replaced(self._gold, around, new))
                return self._named(f"the mark for {self._query} is narrowed to {passage}", new)
            if len(relevant) > 1:
                remedy = "choose the number of the one that this gives"
                raise AmbiguousError(f"this case needs {len(relevant)} answers; {remedy}")
            number = 1
        if not 1 <= number <= len(relevant):
            raise BadValueError(f"there is no answer {number}")
        entry = relevant[number - 1]
        if _is_among(new, entry.leaves()) or (selection is None and self._labeller.is_met(entry, candidate)):
            raise DuplicateError("this passage gives that answer already")
        self._save(with_alternative(self._without_rejection(candidate), entry, new))
        return self._named(f"{passage} answers {self._query} too", new)

    def is_needed(self, candidate: Candidate, selection: Selection | None) -> str:
        """The passage is gold beside any other."""
        new = self._labeller.entry_for(candidate, selection, self._case)
        self._refuse_a_repeat(candidate, selection, new)
        self._save([*self._without_rejection(candidate), new.to_json()])
        verb = "is also needed for" if self._case.relevant else "answers"
        return self._named(f"{_name_of(candidate, selection)} {verb} {self._query}", new)

    def unmark(self, leaves: list[Gold], selection: Selection | None, passage: str) -> str:
        """Take these entries and alternatives out of the gold; with a selection, only the quotes that lie in it."""
        if not leaves:
            raise MissingError("this passage is not marked")
        if selection is not None:
            leaves = [leaf for leaf in leaves if quote_span(selection.text, leaf.quote or "")]
        if not leaves:
            raise MissingError("no label lies within the selection; select all of its words, or clear the selection")
        gold = with_leaves_replaced(self._gold, leaves, None)
        if any(entry.relevant for entry in parse_gold(gold)):
            self._save(gold)
        elif self._has_only_what_the_log_gave() and not gold:
            self._worklist.take_out(self._task, for_good=False)
        else:
            raise ConflictError(
                "this is the case's only label; mark another first, or choose No answer, or drop the case"
            )
        return self._named(f"the mark on {passage} is removed from {self._query}")

    def unanswerable(self) -> str:
        """Nothing in the corpus answers. Judgments of passages as not relevant stay."""
        if self._case.unanswerable:
            raise DuplicateError("the case is unanswerable already; marking a passage takes that back")
        gold = with_leaves_replaced(self._gold, labels_of(self._case), None)
        self._worklist.save(self._task, {"gold": gold or None, "within": None, "unanswerable": True})
        return self._named(f"{self._query} has no answer")

    def accept(self) -> str | None:
        """The labels are right as they are. A draft takes the origin that the user gave."""
        if self._worklist.is_dropped(self._task):
            return None
        if self._record is None:
            raise MissingError("this query has no verdict; mark a passage, choose No answer, drop it or skip it")
        if self._worklist.awaits_origin(self._case):
            self._worklist.save(self._task, {"origin": self._worklist.origin, "former_origin": DRAFTED})
            return self._named(f"the draft {self._query} is accepted as {self._worklist.origin}")
        self._worklist.save(self._task, {})
        return self._named(f"{self._query} is done")

    def reword(self, query: str) -> str:
        """Change the query's words."""
        if not query.strip():
            raise BadValueError("a query cannot be blank")
        self._worklist.reword(self._task, query.strip())
        return self._named(f"{self._query} is reworded to {_quoted(query)}")

    def drop(self) -> str:
        """The query is not to be a case."""
        self._worklist.take_out(self._task, for_good=True)
        return self._named(f"{self._query} is dropped")

    def _named(self, name: str, new: Gold | None = None) -> str:
        """Name the step for undo. Returns the name, with any remark on the step's new label."""
        self._worklist.name_step(name)
        return name if new is None else name + self._labeller.remark_on(new)

    def _refuse_a_repeat(self, candidate: Candidate, selection: Selection | None, new: Gold) -> None:
        met = self._labeller.met_by(candidate, self._case)
        if met and selection is None:
            raise DuplicateError("this passage is marked already; select a sentence to narrow its label, or to add one")
        if _is_among(new, met):
            raise DuplicateError("these words are marked already")

    def _labels_around(self, candidate: Candidate, selection: Selection | None) -> list[Gold]:
        """The labels that contain all of the selection. The page makes the same test to name its button."""
        if selection is None:
            return []
        spans = self._labeller.label_spans(candidate, self._case)
        return [leaf for leaf, start, end in spans if start <= selection.start and selection.end <= end]

    def _without_rejection(self, candidate: Candidate) -> list[Any]:
        """The gold, less any earlier judgment that this very passage is not relevant."""
        rejections = []
        for entry in self._case.gold:
            if not entry.relevant and (entry.id or entry.quote) and self._labeller.is_met(entry, candidate):
                rejections.append(entry)
        return with_leaves_replaced(self._gold, rejections, None)

    def _has_only_what_the_log_gave(self) -> bool:
        """Whether a next mark would write the case again as it is, but for its gold."""
        blank = self._task.case
        if self._task.logged is None or self._case.origin not in (blank.origin, self._worklist.origin):
            return False
        return replace(self._case, query=blank.query, gold=(), origin=blank.origin) == blank

    def _save(self, gold: list[Any]) -> None:
        fields: dict[str, Any] = {"gold": gold}
        if self._case.unanswerable:
            fields["unanswerable"] = None
        self._worklist.save(self._task, fields)


def _case_facts(case: Case, task: Task) -> list[str]:
    """What a person must know of a case to judge its passages."""
    facts = []
    if task.logged is None:
        facts.append(f"origin: {case.origin}")
    if task.logged is not None and task.logged.times > 1:
        facts.append(f"asked {task.logged.times:,} times")
    return facts + request_facts(case)


def request_facts(case: Case) -> list[str]:
    """What the retriever is given beside the query, and the values that its hits must have."""
    facts = []
    if case.scope:
        facts.append(f"scope: {', '.join(case.scope)}")
    for name, value in case.request.arguments().items():
        facts.append(f"{name}: {clip(str(value), 300)}")
    for name, values in case.every_hit.items():
        facts.append(f"every hit's {name}: {', '.join(values)}")
    return facts


def _answers_view(case: Case, labeller: Labeller) -> list[list[dict[str, str]]]:
    """The ways to meet each relevant entry."""
    return [[_way_view(leaf, labeller) for leaf in entry.leaves()] for entry in case.relevant]


def _way_view(leaf: Gold, labeller: Labeller) -> dict[str, str]:
    """A label by its passage's title and words, where the corpus has them, since an id may mean nothing to a person."""
    place, quote = _place_of(leaf), leaf.quote or ""
    passages = labeller.locator(leaf) if labeller.locator and (leaf.id or leaf.quote) else []
    if passages:
        first = passages[0]
        place, quote = _place(first.title or first.doc, leaf.page), quote or first.text
    return {"place": place, "quote": _first_words(quote, 90)}


def _card_view(candidate: Candidate, case: Case, labeller: Labeller, wanted: set[str]) -> dict[str, Any]:
    """The card of a passage, with which of the case's answers it gives."""
    shown = candidate.shown
    numbers = []
    quotes = []
    for number, entry in enumerate(case.relevant, 1):
        leaves = [leaf for leaf in entry.leaves() if labeller.contains(leaf, candidate)]
        if leaves:
            numbers.append(number)
        quotes += [_spaced(leaf.quote) for leaf in leaves if leaf.quote]
    parts = []
    for sentence in sentences(shown.text):
        own = _spaced(sentence)
        is_quoted = any(own in quote or quote in own for quote in quotes)
        parts.append({"runs": highlighted(sentence, wanted), "quoted": is_quoted})
    note = ""
    if not shown.text.strip():
        note = f"There is no text for {shown.id}. Give the corpus that the retriever searches, or return text."
    elif not numbers and any(labeller.is_met(entry, candidate) for entry in case.gold):
        note = "Judged not relevant before."
    return {
        "key": candidate.key,
        "name": _name_of(candidate, None),
        "title": highlighted(shown.title or "", wanted),
        "place": _place(shown.doc, shown.page),
        "sentences": parts,
        "answers": numbers,
        "spans": [[start, end] for _, start, end in labeller.label_spans(candidate, case)],
        "note": note,
    }


def _unseen_card_view(key: str, leaf: Gold, number: int, is_stale: bool) -> dict[str, Any]:
    """The card of a label for which no passage can be shown."""
    note = "There is no corpus to show this label's passage from."
    if is_stale:
        note = "Stale label: the corpus lacks this. Mark the right passage, then remove this mark."
    parts = [{"runs": [leaf.quote or ""], "quoted": False}]
    return {
        "key": key,
        "name": _quoted(leaf.quote or _place_of(leaf)),
        "title": [""],
        "place": _place_of(leaf),
        "sentences": parts,
        "answers": [number],
        "spans": [],
        "note": note,
    }


def _name_of(candidate: Candidate, selection: Selection | None) -> str:
    """A passage's title and first words, or those selected. Passages often share a title, and some have none."""
    shown = candidate.shown
    parts = [_first_words(shown.title or "", 50), _first_words(selection.text if selection else shown.text, 36)]
    return _quoted(": ".join(filter(None, parts)) or _place(shown.doc, shown.page) or shown.id)


def _quoted(text: str) -> str:
    """A user's words for a sentence of ours, isolated so that right-to-left ones do not reorder it."""
    return f"“\N{FIRST STRONG ISOLATE}{_first_words(text, 100)}\N{POP DIRECTIONAL ISOLATE}”"


def _first_words(text: str, width: int) -> str:
    line = " ".join(text.split())
    if len(line) <= width:
        return line
    return line[:width].rsplit(" ", 1)[0] + "…"


def _place_of(leaf: Gold) -> str:
    return leaf.id or _place(leaf.doc, leaf.page)


def _place(doc: str | None, page: int | None) -> str:
    if page is None:
        return doc or ""
    return f"{doc or ''} · page {page}"


def _spaced(text: str) -> str:
    return f" {' '.join(words(text))} "


def _is_among(new: Gold, leaves: Iterable[Gold]) -> bool:
    return any(replace(leaf, grade=1) == new for leaf in leaves)


def _search_of(request: Mapping[str, Any]) -> str:
    return str(request.get("search") or "").strip()


def _selection_of(request: Mapping[str, Any], candidate: Candidate) -> Selection | None:
    if request.get("start") is None:
        return None
    return selected(candidate.shown.text, _given(request, "start", int), _given(request, "end", int))


def _given(request: Mapping[str, Any], name: str, kind: type) -> Any:
    value = request.get(name)
    if type(value) is not kind:
        raise BadValueError(f"the request has no valid {name}")
    return value
