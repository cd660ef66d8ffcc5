"""A map of fields while it is being worked out."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..paths import is_under
from .field_map import FieldMap, paths_in
from .survey import Column


@dataclass
class Guess:
    """A map of fields. It may be used only if there is no `doubt`, which says what could not be told."""

    fields: dict[str, tuple[str, ...]] = field(default_factory=dict)
    doubt: str = ""

    def ask(self, doubt: str) -> None:
        """Note a doubt. The first one stands, since the others may follow from it."""
        self.doubt = self.doubt or doubt


def is_mapped(column: Column, fields: FieldMap, ours: Sequence[str]) -> bool:
    """Whether the map reads one of these from the column, also by a path that is written from outside the record."""
    return any(is_under(column.path, path) or path.endswith(f".{column.path}") for path in paths_in(fields, ours))
