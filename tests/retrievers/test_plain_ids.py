import dataclasses
import pickle

import pytest

from pytest_ragcheck.core.hits import Hit
from pytest_ragcheck.retrievers.responses import read_response


def test_hits_of_plain_ids_are_like_those_made_one_by_one():
    hits = read_response(["a", "b"], 5).hits
    assert [dataclasses.astuple(hit) for hit in hits] == [dataclasses.astuple(Hit(id)) for id in "ab"]
    assert {type(hit) for hit in hits} == {Hit}
    assert "a" in hits
    assert pickle.loads(pickle.dumps(hits)) == (Hit("a"), Hit("b"))
    with pytest.raises(dataclasses.FrozenInstanceError):
        hits[0].id = "c"
    with pytest.raises(TypeError, match="cannot be changed"):
        hits[0].metadata["key"] = 1
