"""Parquet files: what is kept of them, and how far they may expand."""

import datetime
import decimal
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pytest_ragcheck.core.errors import BadValueError, TooLargeError
from pytest_ragcheck.readers.corpus import read_corpus
from pytest_ragcheck.readers.parquet import parquet_rows

pytestmark = pytest.mark.extras

DAY = datetime.date(2024, 1, 2)
VALUES = {
    "date": (pa.array([DAY]), "2024-01-02"),
    "nanoseconds": (pa.array([1], pa.timestamp("ns")), "1970-01-01 00:00:00.000000001"),
    "dates": (pa.array([[DAY]]), ["2024-01-02"]),
    "null": (pa.array([None]), None),
    "nan": (pa.array([float("nan")]), None),
    "decimal": (pa.array([decimal.Decimal("1.50")]), "1.50"),
    "box": (pa.array([[0.5, 1.5]]), [0.5, 1.5]),
    "vector": (pa.array([[0.5] * 384]), None),
    "map": (pa.array([[("from", DAY)]], pa.map_(pa.string(), pa.date32())), {"from": "2024-01-02"}),
    "map of numbers": (pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())), {"a": 1}),
    "category": (pa.array(["a"]).dictionary_encode(), "a"),
    "text as bytes": (pa.array(["café".encode()]), "café"),
    "image": (pa.array([b"\x89PNG"]), "<4 bytes>"),
}


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("kind", VALUES)
def test_a_field_of_any_type_is_kept_with_the_rest_of_the_metadata(tmp_path, kind, nested):
    array, expected = VALUES[kind]
    columns = {"tenant": pa.array(["acme"]), "a.b": array}
    if nested:
        columns = {"metadata": pa.StructArray.from_arrays(columns.values(), columns.keys())}
    pq.write_table(pa.table({"id": ["p"], "text": ["words"], **columns}), tmp_path / "c.parquet")
    (passage,) = read_corpus(tmp_path / "c.parquet")
    assert (passage.metadata["tenant"], passage.metadata.get("a.b")) == ("acme", expected)


def test_text_that_is_not_utf8_is_refused_and_not_replaced(tmp_path):
    pq.write_table(pa.table({"id": ["p"], "text": ["café".encode("cp1252")]}), tmp_path / "c.parquet")
    with pytest.raises(BadValueError, match=r"c\.parquet:1: .*column 'text'.*UTF-8"):
        read_corpus(tmp_path / "c.parquet")


def repeated(count, size):
    return pa.DictionaryArray.from_arrays(pa.array([0] * count), ["x" * size])


def by_prefix():
    return pa.chunked_array([pa.array(["x" * 2**20])] * 100)


EXPANDING = {
    "dictionary": (lambda: repeated(3000, 2**20), {"store_schema": False}),
    "category": (lambda: repeated(3000, 2**20), {}),
    "one row's list": (lambda: pa.ListArray.from_arrays([0, 3000], repeated(3000, 2**20)), {"store_schema": False}),
    "struct": (lambda: pa.StructArray.from_arrays([repeated(3000, 2**20)], ["a"]), {"store_schema": False}),
    "large text": (lambda: pa.chunked_array([pa.array(["x" * 2**16], pa.large_string())] * 1100), {}),
    "compression": (by_prefix, {"use_dictionary": False}),
    "prefixes": (by_prefix, {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}),
    "nulls": (lambda: pa.nulls(10**7), {}),
}


@pytest.mark.parametrize("read", [parquet_rows, partial(parquet_rows, with_vectors=True)])
@pytest.mark.parametrize("kind", EXPANDING)
def test_a_small_file_that_expands_far_is_refused(tmp_path, kind, read):
    make, options = EXPANDING[kind]
    pq.write_table(pa.table({"text": make()}), path := tmp_path / "c.parquet", compression="zstd", **options)
    assert path.stat().st_size < 100_000
    with pytest.raises(TooLargeError, match=r"c\.parquet: .*200 times.*64 MiB"):
        next(iter(read(path)))


def test_texts_that_repeat_are_read_below_the_limit(tmp_path):
    pq.write_table(pa.table({"id": range(20_000), "text": repeated(20_000, 500)}), tmp_path / "c.parquet")
    assert len(read_corpus(tmp_path / "c.parquet")) == 20_000
