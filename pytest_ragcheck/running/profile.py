"""What is known of a system before it is asked anything."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import InputError, at
from ..extensions import guarded
from ..formats.in_memory import corpus_from
from ..formats.values import as_list
from ..model.branches import Branch
from ..model.corpus import Corpus, Passage
from ..model.description import Description
from ..settings.values import Options
from ..text.wording import clip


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

    def to_json(self) -> dict[str, Any]:
        """The profile as plain data."""
        data = dict(vars(self))
        data["branches"] = {name: vars(branch) for name, branch in self.branches.items()}
        if self.corpus is not None:
            data["corpus"] = [passage.to_json() | {"metadata": passage.metadata} for passage in self.corpus]
        return data

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Profile":
        """The profile that `to_json` wrote."""
        corpus = None
        if data["corpus"] is not None:
            corpus = Corpus(Passage(**fields) for fields in data["corpus"])
        branches = {name: Branch(**fields) for name, fields in data["branches"].items()}
        tuples = {key: tuple(data[key]) for key in ("notes", "parameters")}
        return cls(**{**data, **tuples, "corpus": corpus, "branches": branches})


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
    notes = tuple(map(str, as_list(description.notes)))
    return Profile(name, takes_scope, names_scope, corpus, branches, notes)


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
