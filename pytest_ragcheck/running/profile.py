"""What is known of a system before it is asked anything."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import InputError, at
from ..extensions import guarded
from ..model.branches import Branch
from ..model.corpus import Corpus, Passage
from ..model.description import Description, Limit
from ..readers.in_memory import corpus_from
from ..readers.values import as_list
from ..settings.values import Options
from ..text.wording import clip


class DefaultCorpus:
    """The passages that a retriever can supply if the user gave none. They are read once, and only when asked for."""

    def __init__(self, read: Callable[[], Corpus | None] | None = None, known: Corpus | None = None) -> None:
        self._read = read
        self.known = known

    def get(self) -> Corpus | None:
        """The passages, if there are any."""
        if self._read is not None:
            self.known = self._read()
            self._read = None
        return self.known


@dataclass(frozen=True)
class Profile:
    """The facts of a retriever's signature and description. Unlike the retriever, they can cross to another process."""

    name: str
    # Whether a scope reaches the retriever, and whether it has a parameter of that name, not just **kwargs.
    takes_scope: bool = False
    names_scope: bool = False
    corpus: Corpus | None = None
    branches: Mapping[str, Branch] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    # The keyword arguments that its search names, besides the query, k and the scope.
    parameters: tuple[str, ...] = ()
    limits: tuple[Limit, ...] = ()
    default_corpus: DefaultCorpus = field(default_factory=DefaultCorpus, compare=False, repr=False)

    def to_json(self) -> dict[str, Any]:
        """The profile as plain data."""
        data = dict(vars(self))
        data["branches"] = {name: vars(branch) for name, branch in self.branches.items()}
        data["limits"] = [vars(limit) for limit in self.limits]
        data["corpus"] = _corpus_to_json(self.corpus)
        data["default_corpus"] = _corpus_to_json(self.default_corpus.known)
        return data

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Profile":
        """The profile that `to_json` wrote."""
        values = dict(data)
        values["corpus"] = _corpus_from_json(data["corpus"])
        values["default_corpus"] = DefaultCorpus(known=_corpus_from_json(data["default_corpus"]))
        values["branches"] = {name: Branch(**fields) for name, fields in data["branches"].items()}
        values["limits"] = tuple(Limit(**fields) for fields in data["limits"])
        for key in ("notes", "parameters"):
            values[key] = tuple(data[key])
        return cls(**values)


def _corpus_to_json(corpus: Corpus | None) -> list[dict[str, Any]] | None:
    if corpus is None:
        return None
    return [passage.to_json() | {"metadata": passage.metadata} for passage in corpus]


def _corpus_from_json(passages: list[dict[str, Any]] | None) -> Corpus | None:
    if passages is None:
        return None
    return Corpus(Passage(**fields) for fields in passages)


def description_of(retriever: Any, options: Options) -> Description | None:
    """What the retriever's `rag_describe` returns, if it has one."""
    # Not hasattr, which a proxy or a mock answers for any name.
    if inspect.getattr_static(retriever, "rag_describe", None) is None:
        return None
    description = guarded("rag_describe failed", lambda: retriever.rag_describe(options))
    if not isinstance(description, Description):
        raise InputError(f"rag_describe returned {clip(repr(description), 60)}; return a pytest_ragcheck.Description")
    return description


def profile_of(name: str, description: Description, takes_scope: bool, names_scope: bool) -> Profile:
    """The profile, with the description's fields checked and each in one form."""
    with at(f"the description of {name}"):
        corpus = None
        if description.corpus is not None:
            corpus = guarded("its corpus cannot be read", lambda: corpus_from(description.corpus))
        if not isinstance(description.branches, Mapping):
            raise InputError('branches must be a mapping, such as {"keyword": Branch({"mode": "fts"}, kind="fts")}')
        branches = {}
        for branch_name, branch in description.branches.items():
            if not isinstance(branch, Branch):
                branch = Branch(branch)
            branches[str(branch_name)] = branch
        limits = checked_limits(description.limits)
    notes = tuple(map(str, as_list(description.notes)))
    default = DefaultCorpus(lambda: _default_corpus(name, description))
    return Profile(name, takes_scope, names_scope, corpus, branches, notes, limits=limits, default_corpus=default)


def checked_limits(given: Any) -> tuple[Limit, ...]:
    """The limits that a description gives, in one form."""
    if isinstance(given, Sequence) and all(isinstance(limit, Limit) for limit in given):
        return tuple(given)
    from ..adapters.limits import is_count

    if not isinstance(given, Mapping) or not all(map(is_count, given.values())):
        raise InputError('limits must map each place to a number of hits, such as {"TOP_K in app/config.py": 4}')
    return tuple(Limit(str(place), int(value)) for place, value in given.items())


def _default_corpus(name: str, description: Description) -> Corpus | None:
    if description.default_corpus is None:
        return None
    with at(f"the description of {name}"):
        passages = guarded("its corpus cannot be read", description.default_corpus)
        if passages is None:
            return None
        corpus: Corpus = guarded("its corpus cannot be read", lambda: corpus_from(passages))
    return corpus


def databases_of(name: str, description: Description) -> dict[str, Any]:
    """The description's LanceDB tables and folders, checked. They are asked for late, since that may build an index."""
    given = description.databases
    with at(f"the description of {name}"):
        if callable(given):
            given = guarded("its databases cannot be listed", given)
        if not isinstance(given, Mapping):
            raise InputError('databases must be a mapping, such as {"main": "data/lance"}')
        databases = {}
        for label, database in given.items():
            if isinstance(database, str | Path):
                database = Path(database)
            elif not hasattr(database, "list_indices"):
                raise InputError(f"the database {label} is {clip(repr(database), 40)}; give a LanceDB folder or table")
            databases[str(label)] = database
    return databases
