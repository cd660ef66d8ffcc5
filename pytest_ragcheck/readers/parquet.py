"""The rows of a Parquet file."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import display_path
from ..text.wording import clip


def parquet_rows(path: Path, needed: Collection[str] = ()) -> list[dict[str, Any]]:
    """The `needed` columns, and the others but for those such as vectors that are large and of no use here."""
    with _opened(path) as file:
        wanted = []
        for column in file.schema_arrow:
            if column.name.lower() in needed or _is_plain(column.type):
                wanted.append(column.name)
        return list(file.read(columns=wanted).to_pylist())


def parquet_records(path: Path) -> list[dict[str, Any]]:
    """Every column, as JSON would hold it. In a file of cases, a list of fractions may be pages or grades."""
    with _opened(path) as file:
        from pyarrow import types

        table = file.read()
        columns = {}
        for name, column in zip(table.column_names, table.columns, strict=True):
            if types.is_temporal(column.type):
                column = column.cast("string")
            columns[name] = [_as_json(value) for value in column.to_pylist()]
        return [{name: column[row] for name, column in columns.items()} for row in range(table.num_rows)]


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    name = display_path(path)
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise InputError(f"{name}: reading Parquet needs pyarrow: pip install pyarrow") from None
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            yield file
    except (OSError, ValueError, pyarrow.ArrowException) as error:
        raise InputError(f"{name}: cannot be read as Parquet ({clip(str(error))}); check the file") from None


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_json(each) for key, each in value.items()}
    if isinstance(value, list):
        # Arrow gives a map as a list of pairs.
        if value and isinstance(value[0], tuple):
            return {str(key): _as_json(each) for key, each in value}
        return [_as_json(each) for each in value]
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    # NaN, which is how pandas writes an empty cell, is the one number that differs from itself.
    if value is None or value != value:
        return None
    if isinstance(value, str | int | float):
        return value
    return str(value)


def _is_plain(kind: Any) -> bool:
    """Whether a column of this Arrow type is small and safe to read as metadata, unlike vectors, images and times."""
    from pyarrow import types

    if types.is_struct(kind):
        return all(_is_plain(field.type) for field in kind)
    if hasattr(kind, "value_type"):
        return _is_plain(kind.value_type) and not types.is_floating(kind.value_type)
    is_text = types.is_string(kind) or types.is_large_string(kind)
    return bool(is_text or types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind))
