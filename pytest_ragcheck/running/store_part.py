"""A rival's part of the run's store."""

from contextlib import AbstractContextManager

from ..model.requests import Response
from .store import Key, Store


class StorePart(Store):
    """Keeps its responses in another store, apart from those that other systems gave to the same requests."""

    def __init__(self, whole: Store, name: str) -> None:
        super().__init__()
        self._whole = whole
        self._name = name
        self.run = whole.run
        self.is_shared = whole.is_shared

    def count_retries(self, response: Response) -> None:
        """They count for the whole run."""
        self._whole.count_retries(response)

    def get(self, key: Key) -> Response | None:
        """The response, if this system has given it."""
        return self._whole.get(self._own(key))

    def put(self, key: Key, response: Response) -> None:
        """Keep a response for the rest of the run."""
        self._whole.put(self._own(key), response)

    def lock(self, key: Key | None) -> AbstractContextManager[object]:
        """That of the whole store."""
        return self._whole.lock(key)

    def _own(self, key: Key) -> Key:
        request, variant = key
        return request, f"{self._name!r} {variant}"
