import pickle
import threading
import uuid

import numpy as np

from pytest_ragcheck.core.hits import Request
from pytest_ragcheck.retrievers.cache import SharedCache, from_plain, to_plain
from pytest_ragcheck.retrievers.responses import read_response


def test_any_metadata_crosses_to_another_process(tmp_path):
    key = uuid.uuid4()
    hit = {"id": "a", "parent": {"tenant": key}, "lock": threading.Lock(), "years": np.array([1, 2]), "tags": {"x"}}
    hit["parent"]["children"] = [hit]
    response = read_response([hit, hit], 1)
    cache = SharedCache(tmp_path)
    cache.put((Request("q"), ""), response)
    for crossed in (cache.get((Request("q"), "")), from_plain(pickle.loads(pickle.dumps(to_plain(response))))):
        metadata = crossed.hits[0].metadata
        assert (metadata["parent"]["tenant"], metadata["years"], metadata["tags"]) == (str(key), [1, 2], ["x"])
    cache.close()
