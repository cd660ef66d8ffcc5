"""A retriever of the zoo, and the data that it is built on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from pytest_ragcheck.features.health.findings import Cause
from pytest_ragcheck.readers.case_files import read_cases
from pytest_ragcheck.readers.corpus import read_corpus
from pytest_ragcheck.settings.files import find_suite
from pytest_ragcheck.tools.main import main as rag_cases
from ragcheck_retriever.embedding import DEFAULT_MODEL, Embedder

CORPORA = ("scifact", "clapnq")


@dataclass(frozen=True, eq=False)
class Data:
    """One public data set. Its passages are in four collections, by a hash of each title."""

    name: str
    passages: tuple
    cases: tuple
    # A scratch folder, and a function that returns the URL of a PostgreSQL server with pgvector.
    folder: Path
    postgres: Callable[[], str]

    @cached_property
    def vectors(self):
        """A unit vector for each passage."""
        return embed_passages([passage.content for passage in self.passages])


def load(name, public_data, folder, postgres):
    """SciFact with its 300 claims, or ClapNQ with its 208 rewritten questions."""
    suite = folder / "suite"
    if name == "scifact":
        arguments = ["import", str(public_data / "scifact"), "--origin", "expert"]
    else:
        arguments = ["clapnq", "--source", str(public_data / "mtrag")]
    assert rag_cases([*arguments, "--out", str(suite)]) == 0
    settings = find_suite([suite])
    cases = [case for case in read_cases(settings.cases) if case.origin == "expert"]
    passages = read_corpus(settings.corpus).partitioned(4).passages
    return Data(name, passages, tuple(cases), folder, postgres)


def embed_passages(texts, model=DEFAULT_MODEL):
    return Embedder(model).embed(texts, "document")


@cache
def embed_query(query, model=DEFAULT_MODEL):
    return Embedder(model).embed([query], "query")[0]


@dataclass(frozen=True)
class Built:
    """A retriever, and the corpus and cases that its owner would give with it, if those are not the data set's."""

    search: Callable
    corpus: tuple | None = None
    cases: tuple | None = None


@dataclass(frozen=True)
class Specimen:
    """`build` takes the data and returns a retriever, or a Built. A fault has a cause, and the sound twin's name."""

    build: Callable
    engine: str
    cause: Cause | None = None
    twin: str | None = None
    corpora: tuple = CORPORA

    @property
    def name(self):
        return self.build.__name__

    @property
    def description(self):
        return self.build.__doc__

    def on(self, data):
        built = self.build(data)
        if not isinstance(built, Built):
            built = Built(built)
        return Built(built.search, built.corpus or data.passages, built.cases or data.cases)


class Zoo(dict):
    """Specimens by name. Its two decorators add a function that builds one."""

    def sound(self, engine, corpora=CORPORA):
        return lambda build: self._add(Specimen(build, engine, corpora=corpora))

    def fault(self, engine, cause, twin, corpora=CORPORA):
        return lambda build: self._add(Specimen(build, engine, Cause(cause), twin.__name__, corpora))

    def _add(self, specimen):
        assert specimen.name not in self
        self[specimen.name] = specimen
        return specimen.build
