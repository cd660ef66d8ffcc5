"""The queries to go through, what the files say of each, and saving or undoing one step.

Each step is written at once, and the files are read again when they change, so other tabs and editors can work on
them too. Progress that a cases file has no place for (a query dropped or reworded, a case reviewed) is kept as a
bookmark in a file beside the cases, which no run reads.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from ...core.cases import DRAFTED, Case
from ...core.dataset import LoggedQuery
from ...core.errors import ConflictError, DuplicateError, FileAccessError, MissingError, Problems, StoredFileError
from ...core.files import cannot_write, display_path, locked, write_files
from ...readers.baseline import label_of
from ...readers.cases import check_unique
from ...readers.decoding import read_utf8
from ...readers.editing import CasesFile, ChangedOnDisk, Edit, Record
from ...readers.logs import identity
from .pool import digest

_BOOKMARKS_FILE = ".labelling.json"

# Its keys are "dropped", "query" and "reviewed".
_Bookmark = dict[str, str]


@dataclass(frozen=True)
class Task:
    """A case as it was at the start or, for a query of a log, as it would be without gold."""

    case: Case
    logged: LoggedQuery | None = None

    @cached_property
    def identity(self) -> tuple[object, ...]:
        """The key that this task shares with any case that repeats its query."""
        return identity(self.case)


@dataclass
class _Step:
    """What it takes to undo a step: its edit, the bookmark before it, and the task's version after it."""

    task: Task
    edit: Edit | None
    bookmark: _Bookmark
    version: str | None = None
    name: str | None = None


class Worklist:
    """Tasks over some cases files. New cases go to the first file."""

    def __init__(self, paths: Sequence[Path], passed: Sequence[str], origin: str | None) -> None:
        self.tasks: list[Task] = []
        self.origin = origin
        self.paths = paths
        # The browser tab whose steps are being taken. Each tab undoes only its own.
        self.tab = ""
        self._passed = passed
        self._bookmarks_file = paths[0].parent / _BOOKMARKS_FILE
        self._steps: dict[str, list[_Step]] = {}
        self._records: dict[str, Record] = {}
        self._by_identity: dict[object, Record] = {}
        # The ids of tasks whose cases left the files by no step of ours.
        self._gone: set[str] = set()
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
        self._bookmarks = _read_bookmarks(self._bookmarks_file)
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
        filed = [task for task in self.tasks if self.record(task) is not None]
        self._records = {record.case.id: record for record in records}
        self._by_identity = {identity(record.case): record for record in records}
        self._gone.update(task.case.id for task in filed if self.record(task) is None)
        self._read_at = stamps

    def record(self, task: Task) -> Record | None:
        """The task's case in its file, if it is there. The case of a log's query may have any id."""
        record = self._records.get(task.case.id)
        if record is not None or task.logged is None:
            return record
        wording = self._bookmark(task).get("query")
        if wording is None:
            return self._by_identity.get(task.identity)
        return self._by_identity.get(identity(replace(task.case, query=wording)))

    def case(self, task: Task) -> Case:
        """The task's case as it is now."""
        record = self.record(task)
        if record is not None:
            return record.case
        return replace(task.case, query=self._bookmark(task).get("query", task.case.query), gold=(), unanswerable=False)

    def version(self, task: Task) -> str:
        """A text that changes whenever the task's case or bookmark does."""
        record = self.record(task)
        return digest(task.case.id, record and record.text, sorted(self._bookmark(task).items()), self.is_gone(task))

    def is_gone(self, task: Task) -> bool:
        """Whether someone else took the task's case out of its file. One with no id may only be reworded."""
        return task.case.id in self._gone and self.record(task) is None

    def is_dropped(self, task: Task) -> bool:
        """Whether the query is not to be a case."""
        if self.record(task) is not None:
            return False
        return task.logged is None or "dropped" in self._bookmark(task) or self.is_gone(task)

    def awaits_origin(self, case: Case) -> bool:
        """Whether the case is a draft, which takes the user's origin when it is accepted."""
        return case.origin == DRAFTED and self.origin not in (None, DRAFTED)

    def is_done(self, task: Task) -> bool:
        """Whether a query has its verdict, or a suite's case has been reviewed since it last changed."""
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
            raise ConflictError("this case was dropped; undo brings it back")
        # The id ties the case to the log's query, even if someone rewords it in the file.
        new = {"id": task.case.id, **task.logged.fields, "query": self.case(task).query, **fields}
        new["origin"] = self.origin
        given = {name: value for name, value in new.items() if value is not None}
        self._finish(task, CasesFile(self.paths[0], self._passed).add(given), {})

    def reword(self, task: Task, query: str) -> None:
        """Change the query. The case keeps its id, by which the baseline and the log know it."""
        reworded = replace(self.case(task), query=query)
        for other in self.cases:
            if other.id != reworded.id and identity(other) == identity(reworded):
                raise DuplicateError(f"{other.place} has that query already; word it otherwise, or drop this one")
        for number, other_task in enumerate(self.tasks, 1):
            is_open = other_task != task and not self.is_dropped(other_task)
            if is_open and identity(self.case(other_task)) == identity(reworded):
                raise DuplicateError(f"query {number} has those words already; word it otherwise, or drop this one")
        record = self.record(task)
        if record is None and task.logged is not None:
            self._finish(task, None, {"query": query})
        elif record is not None and record.value("id") is None:
            self.save(task, {"query": query, "id": record.case.id})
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

    def name_step(self, name: str) -> None:
        """Say what the step that was just taken did, for `last_step`. An earlier step keeps its name."""
        steps = self._steps.get(self.tab)
        if steps and steps[-1].name is None and steps[-1].version is not None:
            steps[-1].name = name

    def last_step(self) -> str | None:
        """The name of the step that `undo` would take back; None if the current tab has taken none."""
        steps = self._steps.get(self.tab)
        if not steps:
            return None
        return steps[-1].name or "the step that was saved in part"

    def undo(self) -> int:
        """Take the current tab's last step back, and return the index of its task."""
        steps = self._steps.get(self.tab)
        if not steps:
            raise MissingError("there is nothing to undo in this tab")
        step = steps[-1]
        index = self.tasks.index(step.task)
        try:
            if step.version not in (None, self.version(step.task)):
                raise ChangedOnDisk(f"query {index + 1} was changed elsewhere after that step, which cannot be undone")
            if step.edit is not None:
                self._file(_record_of(step.edit)).undo(step.edit)
        except ChangedOnDisk:
            # It can never be undone, and would block the steps before it.
            steps.pop()
            raise
        steps.pop()
        self._reread(step.task, step.edit)
        self._save_bookmark(step.task, step.bookmark)
        return index

    def _finish(self, task: Task, edit: Edit | None, bookmark: _Bookmark) -> None:
        """Save the bookmark of a step whose edit is made, and remember how to undo both."""
        step = _Step(task, edit, self._bookmark(task))
        if edit is None and bookmark == step.bookmark:
            return
        steps = self._steps.setdefault(self.tab, [])
        # An edit can be undone even if its bookmark cannot be saved.
        if edit is not None:
            steps.append(step)
        self._reread(task, edit)
        self._save_bookmark(task, bookmark)
        step.version = self.version(task)
        if edit is None:
            steps.append(step)

    def _reread(self, task: Task, edit: Edit | None) -> None:
        """Read the files after making or undoing an edit of our own, by which the task is not gone."""
        if edit is None:
            return
        _delete_if_empty(_record_of(edit).case.file)
        self._read_at = None
        self.refresh()
        self._gone.discard(task.case.id)

    def _bookmark(self, task: Task) -> _Bookmark:
        return self._bookmarks.get(task.case.id, {})

    def _save_bookmark(self, task: Task, bookmark: _Bookmark) -> None:
        """Save a bookmark, and keep those that another process has saved."""
        if bookmark == self._bookmark(task):
            return
        path = self._bookmarks_file
        try:
            with locked(path):
                by_id = _read_bookmarks(path)
                by_id[task.case.id] = bookmark
                if not bookmark:
                    del by_id[task.case.id]
                write_files({path: json.dumps(by_id, indent=1, sort_keys=True) + "\n"})
        except OSError as error:
            raise FileAccessError(cannot_write(path, error)) from None
        self._bookmarks = by_id

    def _file(self, record: Record) -> CasesFile:
        return CasesFile(record.case.file, self._passed)


def _read_bookmarks(path: Path) -> dict[str, _Bookmark]:
    if not path.exists():
        return {}
    try:
        by_id = json.loads(read_utf8(path))
    except ValueError:
        by_id = None
    if not isinstance(by_id, dict) or not all(isinstance(each, dict) for each in by_id.values()):
        raise StoredFileError(f"{display_path(path)} is damaged; delete it, which loses no label")
    return by_id


def _record_of(edit: Edit) -> Record:
    record = edit.before or edit.after
    assert record is not None
    return record


def _delete_if_empty(path: Path) -> None:
    """A run refuses a file with no cases, which would stop the folder's other files too."""
    with locked(path):
        if not path.is_symlink() and path.stat().st_size == 0:
            path.unlink()
