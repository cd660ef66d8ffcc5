"""The user's class, and one index made by it. This is the only code that writes.

An index is written to only once it has been seen to be empty, and is closed only once the class has been seen to keep
its indexes apart. Each hit is traced back to what was written. One that cannot be stops the run.
"""

import inspect
import re
import secrets
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from enum import StrEnum, auto
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import UserCodeError
from ...core.extensions import import_named, with_last_frames
from ...core.hits import Hit, Request, Response
from ...core.naming import passage_with_id
from ...core.wording import as_lines, clip, excerpt, first_few
from ...retrievers.executors import within
from ...retrievers.loading import awaited
from ...retrievers.searcher import Searcher, is_alarm
from ...settings.values import Settings
from . import INDEX_CLASS
from .steps import COLLECTIONS, FEWEST_DOCUMENTS, ID_PATTERN, Step, Steps, scope_of, short_documents
from .texts import Texts

# The name of the retriever as a whole, among those of its branches.
WHOLE = ""
_METHODS = ("upsert", "delete", "search")
_COMMON_WORDS = 60


class Symptom(StrEnum):
    """What went wrong. A failure is shrunk only to another with the same symptom."""

    ERROR = auto()
    STALE = auto()
    MISPLACED = auto()
    LEAK = auto()
    LOST = auto()
    TWICE = auto()
    RANKING = auto()
    HEALTH = auto()


class Failure(Exception):
    """A fault, with the steps that show it. Its lines say what happened, and then give the evidence."""

    def __init__(self, symptom: Symptom, steps: Steps, *lines: str) -> None:
        super().__init__(*lines)
        self.symptom = symptom
        self.steps = steps
        self.lines = lines


class Stop(Exception):
    """It is not safe or not possible to go on, whatever the steps."""


class Traced(NamedTuple):
    """A hit, with the id of the document that it names and the paragraphs that it has. Either may be unknown."""

    hit: Hit
    doc: str | None
    paragraphs: frozenset[str]

    def __str__(self) -> str:
        text = f'"{excerpt(self.hit.text, 50)}"' if self.hit.text else None
        return " ".join(filter(None, [self.doc, text])) or clip(self.hit.id, 50)


# By request, and then by the name of a branch or WHOLE.
Answers = dict[Request, dict[str, list[Traced]]]


class IndexClass:
    """The class that the settings name. It counts what is asked of all its indexes."""

    def __init__(self, settings: Settings) -> None:
        """Raise InputError unless it can be imported, and has the methods."""
        self.settings = settings.replace(passed=())
        self.name = name_of(settings)
        self._make: Any = settings[INDEX_CLASS]
        if isinstance(self._make, str):
            self._make = import_named(self.name, "the index class", settings.import_folders)
        if inspect.isroutine(self._make) or not callable(self._make):
            remedy = (
                "name a class, so that each sequence of steps gets a new index: class Index: def __init__(self, folder)"
            )
            raise UserCodeError(f"{self.name} is {clip(repr(self._make), 40)}; {remedy}")
        absent = [name for name in _METHODS if not self.has(name)]
        if absent:
            remedy = "it needs upsert(documents), delete(ids) and search(query, k)"
            raise UserCodeError(f"the class {self.name} has no {first_few(absent)}; {remedy}")
        scope = inspect.signature(self._make.search).parameters.get("scope")
        self.is_scoped = scope is not None
        self.needs_scope = scope is not None and scope.default is scope.empty
        self.searches = 0
        self._keeps_apart: bool | None = None

    def has(self, method: str) -> bool:
        """Whether the class has this method."""
        return callable(getattr(self._make, method, None))

    @contextmanager
    def new_index(self, texts: Texts) -> Iterator["Index"]:
        """An empty index in a folder of its own, which is deleted afterwards."""
        if self._keeps_apart is None:
            self._see_if_it_keeps_apart(texts)
        with self._opened(texts) as index:
            index.require_empty(thoroughly=False)
            yield index

    def _see_if_it_keeps_apart(self, texts: Texts) -> None:
        """Write a few documents to one index, and look for them in another. If they are there, take them out again."""
        documents = short_documents(texts, FEWEST_DOCUMENTS, self.is_scoped)
        requests = [Request(texts.by_name[each.paragraphs[0]].text, scope_of(each)) for each in documents]
        with self._opened(texts) as first:
            first.require_empty(thoroughly=True)
            first.take(Step.upsert(documents))
            is_found = any(each[WHOLE] for each in first.ask(requests).values())
            with self._opened(texts) as second:
                if second.first_hit(requests):
                    first.take(Step("delete", ids=tuple(each.id for each in documents)))
                    what = f"a new index has the documents of another, which are now deleted again\n{self.remedy}"
                    raise Stop(what)
                second.is_ours = True
                self._keeps_apart = is_found

    @property
    def remedy(self) -> str:
        """What to do about an index that has other data."""
        return f"let each {self.name}(folder) keep its data in that folder, or in a table named folder.name"

    @contextmanager
    def _opened(self, texts: Texts) -> Iterator["Index"]:
        with tempfile.TemporaryDirectory(prefix="ragcheck-", ignore_cleanup_errors=True) as parent:
            # The name is also a valid one for a table or a collection on a server.
            folder = Path(parent, f"ragcheck_{secrets.token_hex(6)}")
            folder.mkdir()
            try:
                instance = _called(f"{self.name}(folder)", partial(self._make, folder), self.settings.timeout, ())
            except Failure as failure:
                raise Stop("\n".join([*failure.lines, "the class is given one argument, an empty folder"])) from None
            index = Index(self, instance, texts)
            try:
                yield index
            except Failure:
                with suppress(Failure):
                    self._close(index)
                raise
            self._close(index)

    def _close(self, index: "Index") -> None:
        # close() may drop a table, which might otherwise be a real one.
        if self._keeps_apart and index.is_ours and self.has("close"):
            index.call("close")


class Index:
    """One instance of the user's class.

    Attributes:
        steps: The steps that it has taken.
        is_ours: Whether it was seen to be empty, and has returned nothing since that was not written to it.
    """

    def __init__(self, kind: IndexClass, instance: Any, texts: Texts) -> None:
        self.instance = instance
        self.steps: Steps = ()
        self.is_ours = False
        self._kind = kind
        self.settings = kind.settings
        self._texts = texts
        self._ids: set[str] = set()

    def require_empty(self, thoroughly: bool) -> None:
        """Raise Stop unless searches for many words work, and find nothing. Later indexes need few: ours would show."""
        topics = self._texts.topics
        queries = [self._texts.by_name[name].queries[0] for name in (topics[0][0], topics[-1][-1])]
        if thoroughly:
            queries += [self._texts.by_name[topic[0]].text for topic in topics]
            queries += self._texts.common_words(_COMMON_WORDS)
        scopes = [(name,) for name in COLLECTIONS] if self._kind.is_scoped else []
        requests = [Request(query, scope) for scope in scopes for query in queries[:2]]
        first = None if not self._kind.needs_scope else scopes[0]
        requests += [Request(query, first) for query in queries]
        if found := self.first_hit(requests, must_answer=first):
            seen = f"{search_for(found[0])} returned {passage_with_id(found[1])}"
            raise Stop(as_lines(["a new index is not empty, so nothing was written to it", seen, self._kind.remedy]))
        self.is_ours = True

    def first_hit(self, requests: Sequence[Request], must_answer: object = False) -> tuple[Request, Hit] | None:
        """A hit for any of the requests. Only those in the scope `must_answer` may not meet an error."""
        for request, branches in self._responses(requests).items():
            for response in branches.values():
                if response.hits:
                    return request, response.hits[0]
                # A store may refuse a collection that it has never had.
                if response.error and request.scope == must_answer:
                    what = "a new index cannot be searched, so it is not known to be empty, and was not written to"
                    remedy = "let search return no hits while there are no documents"
                    if self._kind.is_scoped and request.scope is None:
                        remedy += "; if it must have a scope, give that parameter no default"
                    raise Stop(f"{what}\n{response.error}\n{remedy}")
        return None

    def take(self, step: Step) -> None:
        """Make the step's call, and wait until its writes are visible."""
        self.steps += (step,)
        for document in step.documents:
            self._ids.add(document.id)
            self._texts.join(document.paragraphs)
        if step.call == "upsert":
            self.call("upsert", [document.passage(self._texts) for document in step.documents])
        elif step.call == "delete":
            self.call("delete", list(step.ids))
        else:
            self.call("reopen")
        if self._kind.has("settle"):
            self.call("settle")

    def call(self, method: str, *arguments: object) -> None:
        """Call a method of the user's. What it raises becomes a Failure."""
        _called(method, lambda: getattr(self.instance, method)(*arguments), self.settings.timeout, self.steps)

    def ask(self, requests: Sequence[Request]) -> Answers:
        """The hits for each request, of the retriever and of each branch."""
        rankings: dict[Request, dict[str, Sequence[Hit]]] = {}
        for request, branches in self._responses(requests).items():
            for response in branches.values():
                if response.error:
                    lines = response.error.split("\n")
                    raise Failure(Symptom.ERROR, self.steps, f"{search_for(request)} met an error", *lines)
            rankings[request] = {**branches[WHOLE].branches, **{name: each.hits for name, each in branches.items()}}
        whole = {hit.id: self.trace(hit) for each in rankings.values() for hit in each[WHOLE]}
        answers: Answers = {}
        for request, by_branch in rankings.items():
            # A branch often has bare ids, whose texts come with the final hits.
            answers[request] = {
                name: [self._traced(hit, whole.get(hit.id)) for hit in hits[: self.settings.k]]
                for name, hits in by_branch.items()
            }
        return answers

    def numbers_of_hits(self, requests: Sequence[Request], k: int) -> dict[Request, int]:
        """How many hits the retriever gives each request at another k. One that it refuses has none."""
        return {request: len(each[WHOLE].hits) for request, each in self._responses(requests, k).items()}

    def _responses(self, requests: Sequence[Request], k: int | None = None) -> dict[Request, dict[str, Response]]:
        """The response of the retriever, and of each branch that options run alone."""
        settings = self.settings
        requests = list(dict.fromkeys(requests))
        # A reopen may have replaced whatever the last searcher was bound to.
        searcher = Searcher.under(settings, self.instance, self._kind.name)
        options: dict[str, Mapping[str, Any]] = {WHOLE: settings.options}
        for name, branch in {**searcher.branches, **settings.branches}.items():
            options[name] = {**settings.options, **branch.options}
        responses: dict[Request, dict[str, Response]] = {request: {} for request in requests}
        for name, some in options.items():
            searcher.check(some)
            self._kind.searches += len(requests)
            for request, response in zip(requests, searcher.ask(requests, k or settings.k, some), strict=True):
                responses[request][name] = response
        return responses

    def _traced(self, hit: Hit, same: Traced | None = None) -> Traced:
        named = [name for text in (hit.doc or "", hit.id) for name in (text, *re.findall(ID_PATTERN, text))]
        doc = next((name for name in named if name in self._ids), None)
        if same is not None and doc is None and not hit.text:
            return Traced(hit, same.doc, same.paragraphs)
        return Traced(hit, doc, self._texts.paragraphs_in(hit.text or ""))

    def trace(self, hit: Hit) -> Traced:
        """A hit of the retriever, traced. Raises Stop if it is of nothing that was written."""
        traced = self._traced(hit)
        if traced.doc is None and (not hit.text or self._texts.is_foreign(hit.text)):
            self.is_ours = False
            what = f"the hit {passage_with_id(hit)} cannot be traced to a document that was written"
            remedy = "give each hit its document's id as doc, or its text as it was written"
            left = f"if it is other data, {self._kind.remedy}, and delete the documents ragcheck-* from that store"
            raise Stop(as_lines([what, remedy, left]))
        return traced


def name_of(settings: Settings) -> str:
    """The class as module:name."""
    given = settings[INDEX_CLASS]
    if isinstance(given, str):
        return given
    return f"{getattr(given, '__module__', '')}:{getattr(given, '__qualname__', type(given).__name__)}"


def search_for(request: Request, branch: str = WHOLE) -> str:
    """A request in words."""
    text = f'a search for "{excerpt(request.query, 50)}"'
    if request.scope:
        text += f" in {request.scope[0]}"
    return f"{text} on the {branch} branch" if branch else text


def _called(name: str, function: Callable[[], Any], timeout: float | None, steps: Steps) -> Any:
    def call() -> Any:
        return awaited(function())

    try:
        return within(timeout, call) if timeout else call()
    except BaseException as error:
        # Not just Exception: a class that skips or exits must not end the check as anything but a failure.
        if isinstance(error, KeyboardInterrupt) or is_alarm(error):
            raise
        raise Failure(Symptom.ERROR, steps, *f"{name} raised {with_last_frames(error)}".split("\n")) from None
