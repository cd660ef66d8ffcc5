"""The rows of a Parquet file, with the values that JSON would have.

A small file can expand to a huge one, so its size in memory is measured before any row is made.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..core.errors import FormatError, InputError, TooLargeError, UnavailableError
from ..core.files import display_path
from ..core.wording import clip
from .decoding import FREE_EXPANSION, MAX_EXPANSION, expansion_limit
from .field_paths import LONGEST_LIST_OF_FRACTIONS
from .values import DoubtfulCell

_BATCH_ROWS = 2**13
# The least that a value takes once it is read, even a null.
_VALUE_BYTES = 8
_LIST_ITEM = re.compile(r"\.list\.(element|item)$")


def parquet_rows(path: Path, with_vectors: bool = False) -> Iterator[dict[str, Any]]:
    """Each row. Vectors are large and of no use, but in a file of cases a long list of fractions may be grades."""
    name = display_path(path)
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise UnavailableError(f"{name}: reading Parquet needs pyarrow: pip install pyarrow") from None
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            footer = file.metadata
            leaves = [leaf for leaf in range(footer.num_columns) if with_vectors or not _is_vector(footer, leaf)]
            if _expands_too_far(path, footer, leaves):
                limit = f"{MAX_EXPANSION} times its size and {FREE_EXPANSION // 2**20} MiB"
                remedy = "if it is sound, write it with compression=None and use_dictionary=False, or as JSONL"
                raise TooLargeError(f"{name}: the file expands to more than {limit}; {remedy}")
            for batch in file.iter_batches(_BATCH_ROWS, columns=_paths(footer, leaves)):
                columns = list(map(_values, batch.schema.names, batch.columns))
                for row in zip(*columns, strict=True):
                    yield dict(zip(batch.schema.names, row, strict=True))
    except InputError:
        raise
    except (OSError, ValueError, pyarrow.ArrowException) as error:
        raise FormatError(f"{name}: cannot be read as Parquet ({clip(str(error))}); check the file") from None


def _paths(footer: Any, leaves: Sequence[int]) -> list[str]:
    return [footer.schema.column(leaf).path for leaf in leaves]


def _chunks(footer: Any, leaf: int) -> list[Any]:
    """The footer's entry in each group of rows for a leaf, which is a column or a field inside one."""
    return [footer.row_group(group).column(leaf) for group in range(footer.num_row_groups)]


def _is_vector(footer: Any, leaf: int) -> bool:
    column = footer.schema.column(leaf)
    is_fraction = column.physical_type in ("FLOAT", "DOUBLE") or str(column.logical_type) == "Float16"
    if not is_fraction or column.max_repetition_level != 1 or not _LIST_ITEM.search(column.path):
        return False
    return bool(sum(chunk.num_values for chunk in _chunks(footer, leaf)) > LONGEST_LIST_OF_FRACTIONS * footer.num_rows)


def _expands_too_far(path: Path, footer: Any, leaves: Sequence[int]) -> bool:
    """Whether the rows would take too much memory. Texts that are stored once and used often must be measured."""
    from pyarrow.parquet import ParquetFile

    room = expansion_limit(path.stat().st_size)
    unpacked = 0
    in_dictionary = []
    by_prefix = []
    batch_rows = 2**16
    for leaf in leaves:
        column = footer.schema.column(leaf)
        chunks = _chunks(footer, leaf)
        unpacked += sum(chunk.total_uncompressed_size for chunk in chunks)
        room -= sum(chunk.num_values for chunk in chunks) * max(_VALUE_BYTES, column.length)
        if column.physical_type != "BYTE_ARRAY":
            continue
        if any("DELTA_BYTE_ARRAY" in chunk.encodings for chunk in chunks):
            # These are measured by reading them, a few at a time. None is longer than its chunk.
            by_prefix.append(leaf)
            batch_rows = min(batch_rows, max(1, room // max(1, *(chunk.total_uncompressed_size for chunk in chunks))))
        elif any(chunk.has_dictionary_page for chunk in chunks):
            in_dictionary.append(leaf)
    if room < 0 or unpacked > expansion_limit(path.stat().st_size):
        return True
    # Whole columns, since the keys of a map cannot be read without its values.
    tops = {each.partition(".")[0] for each in _paths(footer, in_dictionary + by_prefix)}
    measured = [each for each in _paths(footer, leaves) if each.partition(".")[0] in tops]
    with ParquetFile(path, read_dictionary=in_dictionary) as file:
        for batch in file.iter_batches(batch_rows, columns=measured):
            room -= sum(map(_expanded_bytes, batch.columns))
            if room < 0:
                return True
    return False


def _expanded_bytes(array: Any) -> int:
    """The bytes that an Arrow array would take if each use of a dictionary's text were a copy of it."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if isinstance(array, pa.ExtensionArray):
        return _expanded_bytes(array.storage)
    if pa.types.is_dictionary(array.type):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if pa.types.is_struct(array.type):
        return sum(map(_expanded_bytes, array.flatten()))
    if pa.types.is_nested(array.type):
        return _expanded_bytes(array.values)
    return int(array.nbytes)


def _values(name: str, array: Any) -> list[Any]:
    from pyarrow import types

    kind = _with_times_as_text(array.type)
    if kind != array.type:
        array = array.cast(kind)
    values: list[Any] = array.to_pylist()
    if types.is_string(kind) or types.is_large_string(kind) or types.is_integer(kind):
        return values
    return [_as_json(value, name) for value in values]


def _with_times_as_text(kind: Any) -> Any:
    """An Arrow type with text for its dates and times, at any depth. Python's own have no nanoseconds."""
    import pyarrow as pa

    if pa.types.is_temporal(kind):
        return pa.string()
    if not pa.types.is_nested(kind):
        return kind
    fields = [kind.field(index) for index in range(kind.num_fields)]
    changed = [field.with_type(_with_times_as_text(field.type)) for field in fields]
    if changed == fields:
        return kind
    if pa.types.is_struct(kind):
        return pa.struct(changed)
    if pa.types.is_map(kind):
        return pa.map_(*changed[0].type)
    return pa.large_list(changed[0])


def _as_json(value: Any, column: str) -> Any:
    if isinstance(value, dict):
        return {key: _as_json(each, column) for key, each in value.items()}
    if isinstance(value, list):
        # Arrow gives a map as a list of pairs.
        if value and isinstance(value[0], tuple):
            return {str(_as_json(key, column)): _as_json(each, column) for key, each in value}
        return [_as_json(each, column) for each in value]
    if isinstance(value, bytes):
        # Some writers do not mark a column as text. Others keep images in one.
        try:
            return value.decode()
        except UnicodeDecodeError:
            problem = "holds bytes that are not UTF-8; store it as text"
            return DoubtfulCell(f"<{len(value):,} bytes>", f"the column {column!r}", problem)
    # NaN, which is how pandas writes an empty cell, is the one number that differs from itself.
    if value is None or value != value:
        return None
    if isinstance(value, str | int | float):
        return value
    return str(value)
