"""The user's model: a function from a prompt to text."""

import inspect
from collections.abc import AsyncIterable, Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..extensions import guarded, import_named, with_last_frames
from ..text.wording import clip

_FORM = "def write(prompt: str) -> str"


class ModelError(Exception):
    """A call of the model raised an error. The message has the user's lines that led to it."""


class Model:
    """A function or a callable object, which may be async and may stream its reply."""

    def __init__(self, function: Callable[[str], Any], name: str) -> None:
        self._function = function
        self.name = name

    def reply_to(self, prompt: str) -> str:
        """The model's text. Raises ModelError if the call fails, and InputError if it gives something else."""
        try:
            returned = self._call(prompt)
        except (Exception, SystemExit) as error:
            raise ModelError(with_last_frames(error)) from None
        if not isinstance(returned, list):
            returned = [returned]
        return "\n".join(map(self._text_of, returned))

    def _call(self, prompt: str) -> Any:
        returned = self._function(prompt)
        if inspect.isawaitable(returned):
            returned = _resolve(returned)
        if isinstance(returned, AsyncIterable):
            returned = iter(_resolve(returned))
        if isinstance(returned, Iterator):
            return "".join(map(self._text_of, returned))
        return returned

    def _text_of(self, returned: Any) -> str:
        # OpenAI's client gives None for the content of a refusal.
        if returned is None:
            return ""
        # A message of LangChain has its text in `content`, and a completion of LlamaIndex in `text`.
        for text in (returned, getattr(returned, "content", None), getattr(returned, "text", None)):
            if isinstance(text, str):
                return text
        raise InputError(f"the model {self.name} returned {clip(repr(returned), 300)}; return the text alone: {_FORM}")


def _resolve(pending: Any) -> Any:
    # asyncio is slow to import.
    from ..retrievers.loop import resolve

    return resolve(pending)


def load_model(name: str, folders: Sequence[Path]) -> Model:
    """The model that module:name names. A class is created with no arguments."""
    if ":" not in name:
        raise InputError(f"the model {name!r} must read module:name, and name your own function: {_FORM}")
    function = import_named(name, "the model", folders)
    if inspect.isclass(function):
        remedy = "a class is created with no arguments; name an instance instead"
        function = guarded(f"cannot create the model {name}", function, remedy)
    if not callable(function):
        raise InputError(f"the model {name} is {clip(repr(function), 60)}; name a function: {_FORM}")
    return Model(function, name)
