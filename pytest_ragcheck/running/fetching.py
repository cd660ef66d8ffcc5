"""Getting answers from a live retriever: each once, in batches, side by side or on a cluster."""

import json
import math
import secrets
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TextIO

from ..console.progress import Progress
from ..settings.values import Options
from .answers import Answer, Question
from .executors import DaskExecutor, Executor, LocalExecutor
from .loading import Recipe
from .searcher import Searcher
from .store import Store

BATCH_SIZE = 256
# Small enough to spread over workers, and to lose little when one dies.
REMOTE_BATCH_SIZE = 16


@dataclass(frozen=True)
class Variant:
    """One way to run the retriever. The full system, an ablation, a branch and a sweep point are each one."""

    k: int
    options: Options

    @cached_property
    def key(self) -> str:
        return json.dumps([self.k, self.options], sort_keys=True, default=_state)

    def changed(self, options: Options) -> "Variant":
        """This variant with other options, which may include `k`."""
        return Variant(options.get("k", self.k), {**self.options, **{n: v for n, v in options.items() if n != "k"}})


def _state(option: object) -> str:
    """An object's repr may stay the same while the object is changed."""
    return repr((option, getattr(option, "__dict__", None)))


class Fetcher:
    def __init__(self, recipe: Recipe, store: Store, progress: TextIO | None = None) -> None:
        self.store = store
        self.searcher: Searcher | None = None
        self._recipe = recipe
        self._settings = recipe.settings
        self._progress = progress
        self._cluster: DaskExecutor | None = None
        self._token = secrets.token_hex(8)

    @property
    def live(self) -> Searcher:
        assert self.searcher is not None, "the retriever is set before anything is asked"
        return self.searcher

    @property
    def in_bulk(self) -> bool:
        """Whether many questions are better asked together than each when it is needed."""
        return self.live.batches or self._settings.concurrency > 1 or self._settings.scheduler is not None

    def connect(self) -> Executor:
        if self._settings.scheduler is None:
            return LocalExecutor(self._settings.concurrency)
        self._cluster = self._cluster or DaskExecutor(self._settings.scheduler)
        return self._cluster

    def known(self, questions: Sequence[Question], variant: Variant) -> list[Answer | None]:
        """The answers that are in the store. Nothing is retrieved."""
        key = variant.key
        takes_scope = self.searcher.takes_scope if self.searcher else self.store.fact("takes_scope")
        return [self.store.get((each if takes_scope else Question(each.query), key)) for each in questions]

    def ask(self, questions: Sequence[Question], variant: Variant) -> list[Answer]:
        store, key = self.store, variant.key
        if not store.settle("takes_scope", self.live.takes_scope):
            questions = [Question(each.query) for each in questions]
        if missing := [each for each in dict.fromkeys(questions) if store.get((each, key)) is None]:
            with Progress("retrieving", len(missing), "queries", self._progress) as progress:
                for part in [missing] if self.in_bulk else ([each] for each in missing):
                    with store.lock(None if self.in_bulk else (part[0], key)):
                        # Another process may have retrieved some while this one waited.
                        still = [each for each in part if store.get((each, key)) is None]
                        progress.advance(len(part) - len(still))
                        for batch, answers in self._retrieve(still, variant):
                            store.put({(each, key): answer for each, answer in zip(batch, answers, strict=True)})
                            progress.advance(len(batch))
        return [store.get((each, key)) or Answer(error="the answer was lost") for each in questions]

    def ask_again(self, question: Question, variant: Variant, timed: bool = False) -> Answer:
        """Ask in this process, past the store and whatever the retriever remembers."""
        self.live.description.forget(timed)
        return self.live.ask([question], variant.k, variant.options, self._settings.timeout)[0]

    def _retrieve(self, questions: list[Question], variant: Variant) -> Iterator[tuple[list[Question], list[Answer]]]:
        settings, searcher = self._settings, self.live
        if settings.scheduler:
            size, work = REMOTE_BATCH_SIZE, _RemoteSearch(self._token, self._recipe, variant).ask
        else:
            size = min(BATCH_SIZE, math.ceil(len(questions) / settings.concurrency)) if searcher.batches else 1

            def work(questions: list[Question]) -> list[Answer]:
                return searcher.ask(questions, variant.k, variant.options, settings.timeout)

        return self.connect().map(work, [questions[i : i + size] for i in range(0, len(questions), max(size, 1))])

    def close(self) -> None:
        if self._cluster:
            self._cluster.close()
        self.store.close()


_remote_lock = threading.Lock()
_remote_searchers: dict[str, Searcher] = {}


@dataclass(frozen=True)
class _RemoteSearch:
    """Runs on a Dask worker, which makes the retriever once a run."""

    run: str
    recipe: Recipe
    variant: Variant

    def ask(self, questions: list[Question]) -> list[Answer]:
        with _remote_lock:
            if self.run not in _remote_searchers:
                _remote_searchers.clear()
                _remote_searchers[self.run] = self.recipe.make_afresh()
            searcher = _remote_searchers[self.run]
        return searcher.ask(questions, self.variant.k, self.variant.options, self.recipe.settings.timeout)
