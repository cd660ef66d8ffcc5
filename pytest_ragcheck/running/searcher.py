"""Any retriever behind one interface: sync or async, a query or a batch at a time."""

import inspect
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError, suggest
from ..settings.values import Options
from ..text.wording import clip, count, describe
from .adapters import adapt
from .answers import Answer, Question, read_answer
from .description import Description
from .executors import within

_FORM = "def search(query: str, k: int) -> list[str]"
_PACKAGE = str(Path(__file__).parents[1])


class Searcher:
    def __init__(self, retriever: Any, options: Options, name: str | None = None) -> None:
        target: Any = adapt(retriever)
        self.batches = callable(getattr(target, "search_batch", None))
        self._function: Callable[..., Any] = target.search_batch if self.batches else getattr(target, "search", target)
        if not callable(self._function):
            found = clip(repr(retriever), 60)
            raise InputError(f"{name or 'the retriever'} is {found}, which cannot search; give a function: {_FORM}")
        describes = hasattr(type(target), "rag_describe")
        self.description: Description = target.rag_describe(options) if describes else Description()
        self.name: str = name or self.description.name or getattr(target, "__name__", type(target).__name__)
        self._scope_key = "scopes" if self.batches else "scope"
        self._read_signature()

    def _read_signature(self) -> None:
        try:
            self._signature = inspect.signature(self._function)
        except (TypeError, ValueError):
            self._signature = inspect.signature(lambda *args, **kwargs: None)
        every = list(self._signature.parameters.values())
        positional = [each.name for each in every if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
        named = {each.name: each for each in every if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)}
        self._k_by_name = "k" in named and positional[1:2] != ["k"]
        self._takes_any = any(each.kind is each.VAR_KEYWORD for each in every)
        self._options = set(named) - {*positional[: 1 if self._k_by_name else 2], "k", self._scope_key}
        self.names_scope = self._scope_key in named
        self.takes_scope = self.names_scope or self._takes_any
        self._needs_scope = self.names_scope and named[self._scope_key].default is inspect.Parameter.empty

    def check(self, options: Options) -> None:
        """Raise InputError unless a search with these options can be made."""
        for key in options:
            if key in ("k", "query", "queries", "scope", "scopes"):
                raise InputError(f"{key} is not an option; k is set by --rag-k, and the query and scope by each case")
            if key not in self._options and not self._takes_any:
                remedy = suggest(key, self._options) if self._options else "it takes none; add a keyword argument"
                raise InputError(f"the retriever {self.name} does not take the option {key!r}; {remedy}")
        args, kwargs = self._arguments([Question("")], 1, options)
        try:
            self._signature.bind(*args, **kwargs)
        except TypeError as error:
            remedy = f"its form is {_FORM}, and --rag-set gives any other argument"
            raise InputError(f"the retriever {self.name} cannot be called ({error}); {remedy}") from None
        self.description.check(options)

    def ask(self, questions: Sequence[Question], k: int, options: Options, timeout: float | None) -> list[Answer]:
        """An answer to each question. What the retriever raises becomes the error of an answer."""
        together = self.batches and len(questions) > 1
        outcome = self._attempt(questions, k, options, timeout) if together else None
        if isinstance(outcome, list):
            return outcome
        # A failed batch is asked again singly, or a case's score would depend on which others shared its batch.
        singly = [self._attempt([question], k, options, timeout) for question in questions]
        answers = [each[0] if isinstance(each, list) else each for each in singly]
        # The timeout is the exception: it is a batch's size that can pass it, and no fault.
        timed_out = outcome is not None and "(--rag-timeout)" in (outcome.error or "")
        if outcome is not None and not timed_out and not any(answer.error for answer in answers):
            return [outcome] * len(questions)
        return answers

    def _attempt(
        self, questions: Sequence[Question], k: int, options: Options, timeout: float | None
    ) -> list[Answer] | Answer:
        try:
            if timeout:
                return within(timeout, lambda: self._call(questions, k, options, timeout))
            return self._call(questions, k, options, None)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            # Not just Exception: a retriever that skips or exits must not end the case as anything but a failure.
            frames = [each for each in traceback.extract_tb(error.__traceback__) if _PACKAGE not in each.filename]
            where = "".join(traceback.format_list(frames[-3:])).rstrip()
            return Answer(error=f"the retriever raised {describe(error)}\n{where}".rstrip())

    def _call(self, questions: Sequence[Question], k: int, options: Options, timeout: float | None) -> list[Answer]:
        args, kwargs = self._arguments(questions, k, options)
        returned = self._function(*args, **kwargs)
        if inspect.isawaitable(returned) or inspect.isasyncgen(returned):
            from .loop import resolve

            # `within` reports the timeout; this later one only cancels the coroutine that it left behind.
            returned = resolve(returned, timeout and timeout + 0.1)
        if not self.batches:
            return [read_answer(returned, k)]
        rankings = list(returned)
        if len(rankings) != len(questions):
            given = f"{count(len(rankings), 'ranking')} for {count(len(questions), 'query')}"
            return [Answer(error=f"search_batch returned {given}; return one for each, in order")] * len(questions)
        return [read_answer(ranking, k) for ranking in rankings]

    def _arguments(self, questions: Sequence[Question], k: int, options: Options) -> tuple[list[Any], dict[str, Any]]:
        args: list[Any] = [[each.query for each in questions] if self.batches else questions[0].query]
        kwargs = dict(options)
        if self._k_by_name:
            kwargs["k"] = k
        else:
            args.append(k)
        if self._needs_scope or (self.takes_scope and any(each.scope for each in questions)):
            scopes = [list(each.scope) if each.scope else None for each in questions]
            kwargs[self._scope_key] = scopes if self.batches else scopes[0]
        return args, kwargs
