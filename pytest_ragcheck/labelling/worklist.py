"""The queries to go through, what the files say of each, and saving or undoing one step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from ..errors import InputError, Problems
from ..files import locked
from ..formats.baseline import label_of
from ..formats.cases import check_unique
from ..formats.editing import CasesFile, ChangedOnDisk, Edit, Record
from ..model.cases import Case
from .bookmarks import Bookmark, Bookmarks
from .pool import digest
from .queries import LoggedQuery, identity

DRAFTED = "model_drafted"


@dataclass(frozen=True)
class Task:
    """A case as it was at the start or, for a query of a log, as it would be without gold."""

    case: Case
    logged: LoggedQuery | None = None


@dataclass(frozen=True)
class _Step:
    """What it takes to undo a step."""

    task: Task
    edit: Edit | None
    bookmark: Bookmark


class Worklist:
    """Tasks over some cases files. New cases go to the first file."""

    def __init__(self, paths: Sequence[Path], passed: Sequence[str], origin: str | None) -> None:
        self.tasks: list[Task] = []
        self.origin = origin
        self.paths = paths
        self._passed = passed
        self._bookmarks = Bookmarks(paths[0].parent)
        self._steps: list[_Step] = []
        self._records: dict[str, Record] = {}
        self._read_at: object = None
        self.refresh()

    @property
    def cases(self) -> list[Case]:
        """All the cases in the files."""
        return [record.case for record in self._records.values()]

    def take_queries(self, queries: Sequence[LoggedQuery]) -> None:
        """Make a task of each query. One that is a case already, under any id, is that case's."""
        ids = {identity(case): case.id for case in self.cases}
        tasks: dict[str, Task] = {}
        for logged in queries:
            id = ids.get(identity(logged.case), logged.case.id)
            tasks.setdefault(id, Task(replace(logged.case, id=id, unanswerable=False), logged))
        self.tasks = list(tasks.values())

    def refresh(self) -> None:
        """Read the files again if any has changed."""
        stamps = []
        for path in self.paths:
            if path.exists():
                status = path.stat()
                stamps.append((path, status.st_ino, status.st_mtime_ns, status.st_size))
        if stamps == self._read_at:
            return
        records = []
        for path in self.paths:
            records += CasesFile(path, self._passed).records()
        problems = Problems()
        check_unique([record.case for record in records], problems)
        problems.raise_any()
        self._records = {record.case.id: record for record in records}
        self._read_at = stamps

    def record(self, task: Task) -> Record | None:
        """The task's case in its file, if it is there."""
        return self._records.get(task.case.id)

    def case(self, task: Task) -> Case:
        """The task's case as it stands."""
        record = self.record(task)
        if record is not None:
            return record.case
        return replace(task.case, query=self._bookmark(task).get("query", task.case.query), gold=(), unanswerable=False)

    def version(self, task: Task) -> str:
        """A text that changes whenever the case does."""
        record = self.record(task)
        return digest(self.case(task).query, record and record.text)

    def is_dropped(self, task: Task) -> bool:
        """Whether the query is not to be a case."""
        return self.record(task) is None and (task.logged is None or "dropped" in self._bookmark(task))

    def awaits_origin(self, case: Case) -> bool:
        """Whether the case is a draft, which takes the user's origin when it is accepted."""
        return case.origin == DRAFTED and self.origin not in (None, DRAFTED)

    def is_done(self, task: Task) -> bool:
        """Whether a query has its verdict, or a suite's case has been reviewed as it stands."""
        record = self.record(task)
        if record is None:
            return self.is_dropped(task)
        if task.logged is not None:
            return True
        reviewed = self._bookmark(task).get("reviewed")
        if reviewed is None or self.awaits_origin(record.case):
            return False
        return reviewed == label_of(record.case)

    def next_open(self, after: int) -> int | None:
        """The first task after this one that is not done, going round."""
        for index in chain(range(after + 1, len(self.tasks)), range(after + 1)):
            if not self.is_done(self.tasks[index]):
                return index
        return None

    def start(self) -> int:
        """Where the person stopped: after the last task that is done. Skipped ones come round again."""
        last = -1
        for index, task in enumerate(self.tasks):
            if self.is_done(task):
                last = index
        return self.next_open(last) or 0

    def save(self, task: Task, fields: Mapping[str, Any]) -> None:
        """Give the task's case these fields, and put it in the file if it is not there."""
        record = self.record(task)
        if record is not None:
            edit = None
            if fields:
                edit = self._file(record).change(record, fields)
                record = edit.after or record
            bookmark = self._bookmark(task)
            if task.logged is None:
                bookmark = {"reviewed": label_of(record.case)}
            self._finish(task, edit, bookmark)
            return
        if task.logged is None:
            raise InputError("this case was dropped; undo brings it back")
        new = {**task.logged.fields, "query": self.case(task).query, **fields, "origin": self.origin}
        if new["query"] != task.logged.fields["query"] or task.case.id != task.logged.case.id:
            new = {"id": task.case.id, **new}
        given = {name: value for name, value in new.items() if value is not None}
        self._finish(task, CasesFile(self.paths[0], self._passed).add(given), {})

    def reword(self, task: Task, query: str) -> None:
        """Change the query. The case keeps its id, by which the baseline and the log know it."""
        reworded = replace(self.case(task), query=query)
        for other in self.cases:
            if other.id != reworded.id and identity(other) == identity(reworded):
                raise InputError(f"{other.place} has that query already; word it otherwise, or drop this one")
        for number, other_task in enumerate(self.tasks, 1):
            is_open = other_task != task and not self.is_dropped(other_task)
            if is_open and identity(self.case(other_task)) == identity(reworded):
                raise InputError(f"query {number} has those words already; word it otherwise, or drop this one")
        record = self.record(task)
        if record is None and task.logged is not None:
            self._finish(task, None, {"query": query})
        elif record is not None and record.value("id") is None:
            self.save(task, {"query": query, "id": task.case.id})
        else:
            self.save(task, {"query": query})

    def take_out(self, task: Task, for_good: bool) -> None:
        """Remove the task's case from its file. Unless `for_good`, its query is open again."""
        bookmark = {}
        if task.logged is not None and self.case(task).query != task.case.query:
            bookmark["query"] = self.case(task).query
        if task.logged is not None and for_good:
            bookmark["dropped"] = "yes"
        record = self.record(task)
        edit = None
        if record is not None:
            edit = self._file(record).remove(record)
        self._finish(task, edit, bookmark)
        if record is not None:
            _delete_if_empty(record.case.file)

    def undo(self) -> int:
        """Take the last step back, and return the index of its task."""
        if not self._steps:
            raise InputError("there is nothing to undo since this command was started")
        step = self._steps[-1]
        if step.edit is not None:
            record = step.edit.before or step.edit.after
            assert record is not None
            try:
                self._file(record).undo(step.edit)
            except ChangedOnDisk:
                # It can never be undone, and would stand in the way of the steps before it.
                self._steps.pop()
                raise
            _delete_if_empty(record.case.file)
        self._steps.pop()
        self._read_at = None
        self._bookmarks.put(step.task.case.id, step.bookmark)
        return self.tasks.index(step.task)

    def _finish(self, task: Task, edit: Edit | None, bookmark: Bookmark) -> None:
        step = _Step(task, edit, self._bookmark(task))
        if edit is None and bookmark == step.bookmark:
            return
        if edit is not None:
            self._read_at = None
            self._steps.append(step)
        self._bookmarks.put(task.case.id, bookmark)
        if edit is None:
            self._steps.append(step)

    def _bookmark(self, task: Task) -> Bookmark:
        return self._bookmarks.get(task.case.id)

    def _file(self, record: Record) -> CasesFile:
        return CasesFile(record.case.file, self._passed)


def _delete_if_empty(path: Path) -> None:
    """A run refuses a file with no cases, which would stop the folder's other files too."""
    with locked(path):
        if not path.is_symlink() and path.stat().st_size == 0:
            path.unlink()
