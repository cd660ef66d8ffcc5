"""rag-index, and the index that --rag-corpus keeps."""

import json
import resource
import shutil
import signal
import subprocess
import sys
import uuid

import lancedb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_ragcheck.core.corpus import Corpus, Passage
from pytest_ragcheck.readers.cases import parse_case
from ragcheck_retriever import Retriever, embedding, models
from ragcheck_retriever.cli import main as rag_index
from ragcheck_retriever.index import Index
from ragcheck_retriever.pool import draw_pool

from project import NO_HEALTH

pytestmark = pytest.mark.extras

BUILD = ["build", "corpus.jsonl", "--out", "index", "--embedder", "none"]
CONFIG = "--rag-config=index/ragcheck.toml"


def passages(word="word", n=40):
    """Passages that each have a word of their own, two to a title."""
    rows = []
    for i in range(n):
        rows.append({"id": f"p{i}", "title": f"T{i // 2}", "text": f"passage {word}{i} about topic{i // 2}"})
    return rows


@pytest.fixture
def built(project):
    """A project with two cases and a full-text index of a pool, in four collections."""
    project.write("corpus.jsonl", passages())
    project.write("cases.jsonl", [{"id": f"q{n}", "query": f"word{n}", "gold": f"p{n}"} for n in (0, 9)])
    assert rag_index([*BUILD, "--cases", "cases.jsonl", "--collections", "4", "--budget", "30"]) == 0
    return project


def found(query):
    """The ids that the project's index returns for a query."""
    return [hit.id for hit in Retriever.from_index("index").search(query)]


def start_build(prelude="", **options):
    """Start a build in another process, which first runs the code in `prelude`."""
    args = [*BUILD, "--collections", "3"]
    code = f"{prelude}\nimport sys\nfrom ragcheck_retriever.cli import main\nsys.exit(main({args}))"
    return subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options
    )


@given(st.lists(st.integers(0, 9), min_size=1, max_size=30), st.integers(1, 40), st.integers(0, 3), st.data())
def test_a_pool_holds_all_gold_and_whole_titles_in_any_corpus_order(titles, budget, seed, data):
    corpus = [Passage(f"p{n}", "", f"T{title}") for n, title in enumerate(titles)]
    gold = data.draw(st.lists(st.sampled_from(corpus), min_size=1, max_size=3))
    cases = [parse_case({"query": "q", "gold": [each.id for each in gold]})]
    pool = draw_pool(Corpus(corpus), cases, budget, seed)
    kept = {each.title for each in pool.corpus}
    assert set(gold) <= set(pool.corpus) == {each for each in corpus if each.title in kept}
    assert len(pool.corpus) <= max(budget, pool.floor)
    assert set(draw_pool(Corpus(data.draw(st.permutations(corpus))), cases, budget, seed).corpus) == set(pool.corpus)


@pytest.mark.parametrize(
    ("budget", "messages"),
    [
        (1, ["2 gold titles with 4 passages, and 0 distractors", "no distractors", "under the floor of 4"]),
        (99, ["36 distractors", "over the corpus"]),
    ],
)
def test_the_pool_is_reported(built, capsys, budget, messages):
    assert rag_index([*BUILD, "--cases", "cases.jsonl", "--budget", str(budget)]) == 0
    printed = "".join(capsys.readouterr())
    for message in messages:
        assert message in printed


@pytest.mark.slow
def test_the_written_config_runs_the_index_and_keeps_what_the_user_adds(built):
    config = built.path / "index/ragcheck.toml"
    config.write_text('gates = ["R@1 >= 1"]  # mine\n' + config.read_text())
    built.write("index/notes.txt", "mine")
    assert rag_index([*BUILD, "--cases", "cases.jsonl", "--collections", "2"]) == 0
    result = built.run(CONFIG, cases=None, apart=True)
    assert (result.code, result.items["test_gate[all-R@1]"]) == (0, "passed")
    assert "# mine" in config.read_text()
    assert (built.path / "index/notes.txt").exists()
    assert len(list(built.path.glob("index/build-*/*"))) == 2


def test_an_index_that_differs_from_the_config_is_refused(built):
    built.run(CONFIG, "--rag-embedder=all-MiniLM-L6-v2", cases=None).assert_usage_error("another embedder", "with none")
    built.write("other.jsonl", passages("other"))
    built.run(CONFIG, "--rag-corpus=other.jsonl", cases=None).assert_usage_error("another corpus")
    config = built.path / "index/ragcheck.toml"
    config.write_text(config.read_text().replace(', "c3"', ""))
    built.run(CONFIG, cases=None).assert_usage_error("another partition", "it has c0, c1, c2, c3")


def test_a_missing_collection_or_a_later_format_is_an_error(built):
    gone = Index(built.path / "index").paths["c2"]
    shutil.rmtree(gone)
    built.run(CONFIG, cases=None).assert_usage_error("the collection 'c2' is missing")
    assert (rag_index(["status", "index"]), rag_index(["repair", "index"]), gone.exists()) == (1, 4, False)
    manifest = built.path / "index/index.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 5}))
    built.run(CONFIG, cases=None).assert_usage_error("format 5")


def test_a_build_never_drops_the_embedder_for_want_of_a_flag(built, capsys):
    before = (built.path / "index/ragcheck.toml").read_text()
    assert rag_index(["build", "corpus.jsonl", "--out", "index"]) == 4
    assert "to keep them add --embedder none" in capsys.readouterr().err
    assert (built.path / "index/ragcheck.toml").read_text() == before


def test_a_folder_that_holds_other_files_is_left_alone(project):
    project.write("corpus.jsonl", passages())
    project.write("index/ragcheck.toml", "mine")
    assert rag_index(BUILD) == 4
    assert [path.read_text() for path in (project.path / "index").iterdir()] == ["mine"]


def test_collections_keep_their_names_whatever_they_are(project):
    names = ["../x", "o'brien", "A", "a", "发票", "/abs", "."]
    project.write("corpus.jsonl", [{"id": name, "text": "word", "collection": name} for name in names])
    assert rag_index(BUILD) == 0
    assert {path.name for path in project.path.iterdir()} == {"corpus.jsonl", "index"}
    assert len(list(project.path.glob("index/build-*/*/passages.lance"))) == len(names)
    retriever = Retriever.from_index("index")
    for name in names:
        assert [hit.id for hit in retriever.search("word", scope=[name])] == [name]


@pytest.mark.slow
def test_two_builders_at_once_leave_one_whole_index(project):
    project.write("corpus.jsonl", passages())
    builders = [start_build(), start_build()]
    for builder in builders:
        builder.communicate()
    assert [builder.returncode for builder in builders] == [0, 0]
    assert (len(Index(project.path / "index").corpus), found("word3")) == (40, ["p3"])


@pytest.mark.parametrize(
    ("step", "word"),
    [
        ("collection.Collection.index_text", "word"),
        ("building.write_files", "word"),
        ("building.remove_unused", "new"),
    ],
)
@pytest.mark.slow
def test_a_killed_build_leaves_the_old_index_or_the_new(built, step, word):
    built.write("corpus.jsonl", passages("new"))
    killer = (
        f"import os\nfrom ragcheck_retriever import building, collection\n{step} = lambda *_: os.kill(os.getpid(), 9)"
    )
    builder = start_build(killer)
    builder.communicate()
    assert (builder.returncode, found(f"{word}0"), rag_index(["status", "index"])) == (-signal.SIGKILL, ["p0"], 0)
    assert rag_index(["repair", "index"]) == 0
    assert len(list(built.path.glob("index/build-*"))) == 1


@pytest.mark.slow
def test_a_write_that_runs_out_of_room_leaves_the_old_index(built):
    built.write("corpus.jsonl", passages("new", 20_000))
    builder = start_build(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)))
    _, error = builder.communicate()
    assert (builder.returncode, found("word0")) == (4, ["p0"])
    assert "is unchanged" in error
    assert len(list(built.path.glob("index/build-*"))) == 1


def test_add_upserts_and_leaves_coverage_whole(built, capsys):
    built.write("more.jsonl", [{"id": "p0", "title": "Moved", "text": "zebra"}, {"id": "new", "text": "zebra herd"}])
    assert rag_index(["add", "index", "more.jsonl"]) == 0
    assert (sorted(found("zebra")), found("word0")) == (["new", "p0"], [])
    assert capsys.readouterr().out.count("(100%)") >= 4
    assert built.run(CONFIG, "-k", "q9", cases=None).code == 0
    built.run(CONFIG, "--rag-corpus=corpus.jsonl", cases=None).assert_usage_error("another corpus")


def test_a_folders_document_replaces_all_its_earlier_passages(built):
    built.write("docs/guide.md", "# One\n\nzebra\n\n# Two\n\ngiraffe\n")
    assert (rag_index(["add", "index", "docs"]), found("giraffe")) == (0, ["guide.md#1"])
    built.write("docs/guide.md", "# One\n\nzebra\n")
    assert (rag_index(["add", "index", "docs"]), found("giraffe")) == (0, [])
    assert (found("zebra"), found("word0")) == (["guide.md#0"], ["p0"])
    built.write("docs/guide.md", "\n")
    built.write("docs/other.md", "okapi")
    assert (rag_index(["add", "index", "docs"]), found("zebra")) == (0, [])


def test_remove_takes_out_passages_and_documents(built, capsys):
    built.write("docs/guide.md", "# One\n\nzebra\n\n# Two\n\nzebra herd\n")
    assert rag_index(["add", "index", "docs"]) == 0
    assert rag_index(["remove", "index", "p0", "guide.mb"]) == 4
    assert "did you mean 'guide.md'" in capsys.readouterr().err
    assert found("word0") == ["p0"]
    assert rag_index(["remove", "index", "p0", "guide.md"]) == 0
    assert (found("zebra"), found("word0"), found("word1")) == ([], [], ["p1"])
    assert built.run(CONFIG, "-k", "q9", cases=None).code == 0
    assert rag_index(["remove", "index", *Index(built.path / "index").corpus.by_id]) == 4
    assert found("word1") == ["p1"]


def test_status_shows_unindexed_rows_and_repair_indexes_them(built, capsys):
    table = lancedb.connect(Index(built.path / "index").paths["c0"]).open_table("passages")
    table.add([{"id": "late", "text": "zebra", "folded": "zebra"}])
    assert rag_index(["status", "index"]) == 1
    assert "rag-index repair" in capsys.readouterr().out
    assert (rag_index(["repair", "index"]), found("zebra")) == (0, ["late"])


def test_search_explains_its_hits(built, capsys):
    built.write("terms.jsonl", [{"name": "first", "terms": ["word0 topic0"], "docs": ["T0"]}])
    assert rag_index(["search", "index", "word0 topic0", "--terms", "terms.jsonl"]) == 0
    assert "fts rank 1, list first leads by 2 (boosted)" in capsys.readouterr().out


@pytest.mark.slow
def test_the_corpus_index_is_reused_until_the_corpus_changes(built, monkeypatch):
    monkeypatch.setenv("RAGCHECK_CACHE", str(built.path / "cache"))

    def builds(*args):
        assert built.run("--rag-corpus=corpus.jsonl", "--rag-embedder=none", *NO_HEALTH, *args, apart=True).code == 0
        return list(built.path.glob("cache/indexes/*/build-*"))

    assert builds("--rag-set=mode=bm25") == []
    (first,) = builds("-n", "2")
    assert builds("--rag-set=depth=50", "--rag-set=boost=2") == [first]
    built.write("corpus.jsonl", passages(n=41))
    (second,) = builds()
    assert second != first


@pytest.mark.model
def test_a_stopped_build_resumes_and_one_changed_passage_is_one_embedding(tmp_path, monkeypatch):
    monkeypatch.setenv("RAGCHECK_CACHE", str(tmp_path))
    monkeypatch.setattr(models, "_SHARD", 4)
    encode = embedding.Embedder.encode
    embedded = []
    stopped = []

    def counted(self, role, texts):
        if len(embedded) == 8 and not stopped:
            stopped.append(True)
            raise KeyboardInterrupt
        if role == "document":
            embedded.extend(texts)
        return encode(self, role, texts)

    monkeypatch.setattr(embedding.Embedder, "encode", counted)
    corpus = passages(n=12)
    with pytest.raises(KeyboardInterrupt):
        Retriever.from_passages(corpus).search("q")
    Retriever.from_passages(corpus).search("q")
    assert len(embedded) == 12
    changed = uuid.uuid4().hex
    Retriever.from_passages([*corpus[1:], {"id": "p0", "text": changed}]).search("q")
    assert embedded[12:] == [changed]
