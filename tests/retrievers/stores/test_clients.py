"""Each table of docs/reference/stores.md, on replies that the store's own client made. See support/clients.py."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from pytest_ragcheck.readers.field_paths import HIT_KEYS, parse_paths

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[3]
PAGE = (ROOT / "docs/reference/stores.md").read_text().partition("## Settings for other stores")[2]
SECTIONS = re.findall(r"^### (.*?)\n(.*?)```toml\n(.*?)```", PAGE, re.M | re.S)
MAPS = {name: parse_paths(tomllib.loads(table)["hits"], name, HIT_KEYS) for name, _, table in SECTIONS}
CANNOT_SAY = {name for name, words, _ in SECTIONS if "has no field that says it is partial" in " ".join(words.split())}
TEXTS = ["A laptop can be returned within 30 days.", "A refund takes five working days."]
SCORES = {"Weaviate": [-0.25, -0.5], "RedisVL": [-0.25, -0.5], "Typesense": [75, 50], "An MCP tool": [None, None]}
# These are plain series of records with an id or a document under a usual name.
NEED_NO_MAP = ("RedisVL", "MongoDB")
OFFLINE = {"AWS_EC2_METADATA_DISABLED": "true", "OTEL_SDK_DISABLED": "true", "NO_PROXY": "127.0.0.1"}


@pytest.fixture(scope="module")
def read(missing, tmp_path_factory):
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    folder = Path(os.environ.get("RAGCHECK_CLIENTS", cache / "ragcheck-clients"))
    if not (folder / "installed").exists():
        missing("the stores' clients are not here; run .ci/clients")

    def run(release, maps):
        path = os.pathsep.join(filter(None, [str(folder / release), os.environ.get("PYTHONPATH")]))
        done = subprocess.run(
            [sys.executable, "-P", ROOT / "tests/support/clients.py"],
            input=json.dumps(maps),
            env=os.environ | OFFLINE | {"PYTHONPATH": path},
            cwd=tmp_path_factory.mktemp("clients"),
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    older = run("older", {"Pinecone": MAPS["Pinecone"]})
    return run("current", MAPS | {"others": {}}) | {"Pinecone 7": older["Pinecone"]}


each_store = pytest.mark.parametrize("name", [*MAPS, "Pinecone 7"])


@each_store
def test_the_table_reads_the_reply(read, name):
    ids, texts, docs, collections, scores = map(list, zip(*read[name]["whole"], strict=True))
    assert (texts, docs, collections) == (TEXTS, ["returns.md", "refunds.md"], [None, None])
    assert scores == SCORES.get(name, [0.75, 0.5])
    if name in ("Bedrock", "OpenAI vector stores"):
        assert [id.partition("#")[0] for id in ids] == docs
    else:
        assert ids == ["a" * 24, "b" * 24]
    assert read[name]["empty"] == []
    assert "no hit has a doc at 'flie'" in read[name]["mistyped"]


@each_store
def test_a_partial_reply_is_an_error(read, name):
    if name.removesuffix(" 7") in CANNOT_SAY:
        assert read[name]["partial"] is None
    elif name == "Azure AI Search":
        assert "no hit has a score at '@search.reranker_score'" in read[name]["partial"]
    else:
        assert "failed or is partial" in read[name]["partial"]
        assert name == "Bedrock" or "failed or is partial" in read[name]["partial, with no error in the map"]


@each_store
def test_with_no_table_one_is_proposed_that_reads_the_texts(read, name):
    if name in NEED_NO_MAP:
        assert len(read[name]["no map"]) == 2
    else:
        assert "this table reads 2 hits" in read[name]["no map"]
        assert [hit[1] for hit in read[name]["as proposed"]] == TEXTS


def test_what_only_looks_like_a_ranking_is_asked_about(read):
    others = read["others"]
    assert "type Series, which is not a list of hits" in others["a Series"]
    assert [(hit[0], hit[4]) for hit in others["its items"] + others["a DataFrame"]] == [("a", 3), ("b", 1), ("a", 0.5)]
    assert "--rag-hit text=fields.words" in others["Vespa's hits"]
    assert [hit[1] for hit in others["its hits"]] == TEXTS


def test_one_page_is_not_a_corpus(read):
    others = read["others"]
    assert "may be one page of many" in others["a page of Solr"]
    assert "may be one page of many" in others["a page of Meilisearch"]
    assert "the store has 1,000 passages, and it gave 2" in others["a search of Meilisearch"]
    assert others["its documents"] == 2
