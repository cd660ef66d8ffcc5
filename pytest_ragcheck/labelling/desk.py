"""Takes the page's requests, and replies with all that it is to show.

A request to save names the query and the passage, and carries the version of the view that the person saw. If the
case, its bookmark or the retriever's error has changed since, nothing is saved.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import InputError
from ..files import display_path
from ..model.cases import Case
from .labels import Labeller
from .pool import Candidate, Pool, digest
from .sentences import Selection, selected, stems
from .steps import Steps
from .view import answers_view, card_view, case_facts, unseen_card_view
from .worklist import Task, Worklist

# A label that names a whole document is met by all of its passages.
_PASSAGES_OF_A_LABEL = 3
_GONE = "this case was reworded or removed on disk; to go on with it, start rag-cases label again"


class Desk:
    """One labelling session. The page holds the position, and the files hold everything else."""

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
        """Carry out a request. The reply has the `view`, and what was `saved` or else an `error`."""
        reply: dict[str, Any] = {}
        index = request.get("index")
        if type(index) is not int or not 0 <= index < len(self.worklist.tasks):
            index = self.worklist.start()
        self.worklist.tab = str(request.get("tab"))
        try:
            self.worklist.refresh()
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
        if action == "undo":
            return self.worklist.undo(), "the last step is undone"
        if action == "retry":
            self.pool.retry(case)
            self._pooled.pop((case.id, case.request), None)
            return index, None
        if self.worklist.is_gone(task):
            raise InputError(_GONE)
        if request.get("version") != self._version(task):
            raise InputError("the case was changed elsewhere after it was shown; this is how it stands")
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
        steps = Steps(self.worklist, self._labeller, task)
        if action == "accept":
            return steps.accept()
        if action == "drop":
            return steps.drop()
        if action == "reword":
            return steps.reword(_given(request, "query", str))
        if action == "unanswerable":
            if self.pool.response(case).error:
                raise InputError("the retriever failed, so its hits are unseen; try it again, or skip this query")
            return steps.unanswerable()
        if action not in ("answers", "needed", "unmark"):
            raise InputError("the request names no known action")
        leaves = [leaf for entry in case.relevant for leaf in entry.leaves()]
        unseen = [leaf for leaf in leaves if digest(leaf) == request.get("key")]
        if action == "unmark" and unseen:
            return steps.unmark(unseen, None)
        candidate = self._candidate(request, case)
        selection = _selection_of(request, candidate)
        if action == "unmark":
            return steps.unmark([leaf for leaf in leaves if self._labeller.holds(leaf, candidate)], selection)
        if action == "needed":
            return steps.is_needed(candidate, selection)
        number = None
        if request.get("number") is not None:
            number = _given(request, "number", int)
        return steps.answers(candidate, selection, number)

    def _version(self, task: Task) -> str:
        return digest(self.worklist.version(task), self.pool.response(self.worklist.case(task)).error)

    def _candidate(self, request: Mapping[str, Any], case: Case) -> Candidate:
        """The passage that the request names, from the pool or from the search that its page shows."""
        key = _given(request, "key", str)
        candidate = self._candidates(case).get(key) or self._found(_search_of(request), case).get(key)
        if candidate is None:
            raise InputError("that is no passage of the corpus or the retriever; choose another")
        return candidate

    def _found(self, search: str, case: Case) -> dict[str, Candidate]:
        return {candidate.key: candidate for candidate in self.pool.search(search, case)}

    def _candidates(self, case: Case) -> dict[str, Candidate]:
        """The pool, below the passages that were gold when it was first shown and above those marked since."""
        known = self._pooled.get((case.id, case.request))
        if known is None:
            pooled = {candidate.key: candidate for candidate in self.pool.candidates(case)}
            known = self._pooled[case.id, case.request] = {**self._gold_passages(case, {}), **pooled}
        for key, candidate in self._gold_passages(case, known).items():
            known.setdefault(key, candidate)
        return known

    def _gold_passages(self, case: Case, known: Mapping[str, Candidate]) -> dict[str, Candidate]:
        """Those of the labels that no known passage shows."""
        locator = self._labeller.locator
        found: dict[str, Candidate] = {}
        if locator is None:
            return found
        for entry in case.relevant:
            for leaf in entry.leaves():
                if any(self._labeller.holds(leaf, candidate) for candidate in known.values()):
                    continue
                for passage in locator(leaf)[:_PASSAGES_OF_A_LABEL]:
                    candidate = Candidate(passage, [passage])
                    found[candidate.key] = candidate
        return found

    def _cards(self, case: Case, search: str) -> list[dict[str, Any]]:
        candidates = self._candidates(case)
        if search:
            found = self._found(search, case)
            return [card_view(each, case, self._labeller, stems(search)) for each in found.values()]
        cards = []
        for number, entry in enumerate(case.relevant, 1):
            for leaf in entry.leaves():
                if not any(self._labeller.holds(leaf, candidate) for candidate in candidates.values()):
                    cards.append(unseen_card_view(digest(leaf), leaf, number, self.pool.corpus is not None))
        wanted = stems(case.query)
        return cards + [card_view(each, case, self._labeller, wanted) for each in candidates.values()]

    def _view(self, index: int, search: str) -> dict[str, Any]:
        worklist = self.worklist
        task = worklist.tasks[index]
        case = worklist.case(task)
        record = worklist.record(task)
        times = 1
        if task.logged is not None:
            times = task.logged.times
        facts = case_facts(case, times)
        path = worklist.paths[0]
        if record is not None:
            facts.append(f"origin: {case.origin}")
            path = case.file
        notes = list(self.notes)
        if worklist.is_gone(task):
            notes.insert(0, f"{_GONE.capitalize()}.")
        return {
            "index": index,
            "total": len(worklist.tasks),
            "done": sum(map(worklist.is_done, worklist.tasks)),
            "version": self._version(task),
            "query": case.query,
            "facts": facts,
            "state": self._state(task, case),
            "answers": answers_view(case),
            "failure": self.pool.response(case).error,
            "search": search,
            "searchable": self.pool.corpus is not None,
            "cards": self._cards(case, search),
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


def _search_of(request: Mapping[str, Any]) -> str:
    return str(request.get("search") or "").strip()


def _selection_of(request: Mapping[str, Any], candidate: Candidate) -> Selection | None:
    if request.get("start") is None:
        return None
    return selected(candidate.shown.text, _given(request, "start", int), _given(request, "end", int))


def _given(request: Mapping[str, Any], name: str, kind: type) -> Any:
    value = request.get(name)
    if type(value) is not kind:
        raise InputError(f"the request has no valid {name}")
    return value
