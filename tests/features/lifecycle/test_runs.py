"""The lifecycle checks under pytest: their items and output, the test to paste, and what keeps real data safe."""

import inspect
import json

import pytest

from pytest_ragcheck import InputError, Passage, evaluate, replay
from pytest_ragcheck.core.corpus import Corpus
from pytest_ragcheck.features.lifecycle.sequences import sequences
from pytest_ragcheck.features.lifecycle.steps import Change, Contents
from pytest_ragcheck.features.lifecycle.texts import NOTES, texts_of

from applications import small
from project import XDIST, case

STEPS, HEALTH = "test_lifecycle[steps]", "test_lifecycle[health]"
ADD = {"call": "upsert", "documents": [{"id": "a", "paragraphs": ["bees-1"]}]}

REAL_STORE = """
import json, pathlib
FILE = pathlib.Path("rows.json")
FILE.write_text(json.dumps({"real": "Rechnungen kommen monatlich"}))

class Index:
    def __init__(self, folder):
        pass

    def upsert(self, documents):
        FILE.write_text(json.dumps(json.loads(FILE.read_text()) | {each.id: each.text for each in documents}))

    def delete(self, ids):
        FILE.write_text(json.dumps({id: text for id, text in json.loads(FILE.read_text()).items() if id not in ids}))

    def search(self, query, k):
        return [id for id, text in json.loads(FILE.read_text()).items() if set(query.split()) & set(text.split())]

    def close(self):
        FILE.write_text("{}")
"""


@pytest.fixture(autouse=True)
def no_wait(monkeypatch, project):
    monkeypatch.setattr("pytest_ragcheck.features.lifecycle.feature._PAUSE", 0)
    project.write("stores.py", inspect.getsource(small))


def run(project, name, *args, steps=8):
    given = (f"--rag-lifecycle=stores:{name}", f"--rag-lifecycle-steps={steps}", "--rag-report=report.json")
    return project.run(*given, *args, cases=None)


def own_corpus():
    """The built-in text spelt backwards, so that it has none of that text's words."""
    paragraphs = list(texts_of(None).by_name.values())[:125]
    return [{"id": f"p{number}", "text": each.text[::-1], "team": "red"} for number, each in enumerate(paragraphs)]


@pytest.mark.parametrize("more", [(), XDIST])
def test_it_runs_alone_and_says_what_was_tried(project, more):
    outcome = run(project, "Vectors", *more)
    assert (outcome.code, outcome.items) == (0, {STEPS: "passed", HEALTH: "passed"})
    assert "ragcheck: stores:Vectors" in outcome.text
    assert "8 steps in 1 sequence on built-in text" in outcome.text
    assert [check["kind"] for check in outcome.report["checks"]] == ["lifecycle", "lifecycle"]


def test_it_runs_beside_the_cases_and_has_a_marker(project):
    project.suite([case("q")], {"q": ["a"]}, settings='lifecycle = "stores:Vectors"\nlifecycle_steps = 2')
    assert {"test_case[q]", "test_health[ties]", STEPS, HEALTH} <= project.run().items.keys()
    assert project.run("-m", "rag_lifecycle").items == {STEPS: "passed", HEALTH: "passed"}


@pytest.mark.parametrize("flags", [(), ("--rag-corpus=corpus.jsonl", "--rag-k=5")])
def test_the_printed_test_fails_until_the_fault_is_fixed(project, monkeypatch, flags):
    project.write("corpus.jsonl", own_corpus())
    monkeypatch.setenv("COLUMNS", "60")
    outcome = run(project, "KeepsOldChunks", "-k", "steps", *flags)
    source = outcome.check("steps")["test"]
    assert outcome.code == 1
    assert f"\n{source}\n" in outcome.text
    assert source in outcome.messages[STEPS]
    assert ('corpus="corpus.jsonl", k=5' in source) == bool(flags)
    project.write("test_pasted.py", source)
    assert "text that was replaced or deleted" in project.run(cases=None).messages["test_lifecycle"]
    project.write("stores.py", inspect.getsource(small) + "\nKeepsOldChunks = FullText\n")
    assert project.run(cases=None).items == {"test_lifecycle": "passed"}


def test_no_output_has_a_passage_if_that_is_asked(project):
    corpus = own_corpus()
    project.write("corpus.jsonl", corpus)
    outcome = run(project, "NeverDeletes", "--rag-corpus=corpus.jsonl", "--rag-no-passages", "-v", steps=15)
    assert outcome.failed == {STEPS, HEALTH}
    printed = outcome.text + json.dumps([outcome.report, outcome.messages])
    assert [each["id"] for each in corpus if each["text"][2:22] in printed] == []


def recording(base, log):
    class Index(base):
        def upsert(self, documents):
            log.append(documents)
            super().upsert(documents)

        def delete(self, ids):
            log.append(ids)
            super().delete(ids)

        def close(self):
            log.append("close")

    return Index


def test_documents_come_from_the_corpus_and_few_texts_recur():
    log = []
    corpus = own_corpus()
    steps, _ = evaluate(lifecycle=recording(small.Vectors, log), corpus=corpus, lifecycle_steps=40).checks
    assert "text from the corpus" in steps.message
    documents = [each for call in log for each in call if isinstance(each, Passage)]
    paragraphs = {text for document in documents for text in document.text.split("\n\n")}
    paragraphs -= set(NOTES.values())
    assert 100 < len(paragraphs) <= 125
    assert all(any(text in passage["text"] for passage in corpus) for text in paragraphs)
    assert {(each.doc == each.id, each.metadata["team"]) for each in documents} == {(True, "red")}
    assert max(len(document.text) for document in documents) > 4000


@pytest.mark.parametrize("texts", [["too short"] * 50, ["one and the same text is in every passage here"] * 50])
def test_a_corpus_with_too_little_text_is_not_used(texts):
    assert texts_of(Corpus(Passage(f"p{number}", text) for number, text in enumerate(texts))).is_built_in


@pytest.mark.parametrize("base", [small.FullText, small.Vectors])
def test_nothing_is_written_to_an_index_that_is_not_empty(base):
    log = []

    class Index(recording(base, log)):
        def __init__(self, folder):
            super().__init__(folder)
            base.write(self, Passage("real", "Invoices are sent on the first day of the month."))
            log.clear()

    report = evaluate(lifecycle=Index)
    assert (report.passed, log) == (False, [])
    for check in report.checks:
        assert check.message.startswith("a new index is not empty, so nothing was written")


def test_nothing_is_written_to_an_index_that_cannot_be_seen_to_be_empty():
    log = []

    class Index(recording(small.Vectors, log)):
        def search(self, query, k):
            return 1 / len(self.rows) and super().search(query, k)

    steps, _ = evaluate(lifecycle=Index).checks
    assert (steps.status, log) == ("failed", [])
    assert "ZeroDivisionError" in steps.message


@pytest.mark.parametrize("selected", ["steps", "not steps"])
def test_a_real_store_that_no_search_shows_is_left_as_it_was(project, selected):
    project.write("real.py", REAL_STORE)
    outcome = project.run("--rag-lifecycle=real:Index", "-k", selected, cases=None)
    assert outcome.code == 1
    assert "a new index has the documents of another" in outcome.text
    assert json.loads((project.path / "rows.json").read_text()) == {"real": "Rechnungen kommen monatlich"}


@pytest.mark.parametrize("hit", ["row-17", {"id": "7", "text": "Rechnungen " * 20}])
def test_a_hit_that_was_not_written_stops_either_check_and_nothing_is_closed(hit):
    closed = []

    class Index(small.Vectors):
        def search(self, query, k):
            return [hit] if len(self.rows) > 4 else super().search(query, k)

        def close(self):
            closed.append(len(self.rows))

    for check in evaluate(lifecycle=Index).checks:
        assert "cannot be traced to a document" in check.message
    assert max(closed) == 4


def test_each_index_has_a_new_folder_which_is_deleted():
    folders = []

    class Index(small.FullText):
        def __init__(self, folder):
            assert list(folder.iterdir()) == []
            folders.append(folder)
            super().__init__(folder)

    assert evaluate(lifecycle=Index, lifecycle_steps=3).passed
    assert len({folder.name for folder in folders}) == len(folders) > 3
    assert not any(folder.exists() for folder in folders)


def test_an_error_in_close_is_a_failure():
    class Index(small.Vectors):
        def close(self):
            raise PermissionError("may not drop a table")

    assert "close raised PermissionError" in evaluate(lifecycle=Index).checks[0].message


def test_words_across_the_join_of_two_paragraphs_are_not_a_third_one():
    corpus = own_corpus()
    corpus[0]["text"] = corpus[0]["text"][:150] + " so it ends"
    corpus[1]["text"] = "and starts " + corpus[1]["text"][:150]
    corpus[2]["text"] = "so it ends and starts " + corpus[2]["text"][:150]
    steps = [{"call": "upsert", "documents": [{"id": "a", "paragraphs": ["p0-1", "p1-1"]}]}]
    steps += [{"call": "upsert", "documents": [{"id": "b", "paragraphs": ["p2-1"]}]}]
    replay(small.WholeDocuments, steps, corpus=corpus)


@pytest.mark.parametrize("leave", [lambda: pytest.skip("no store"), lambda: exit(0)])
def test_a_class_that_skips_or_exits_fails(leave):
    class Index(small.Vectors):
        def upsert(self, documents):
            leave()

    assert [check.status for check in evaluate(lifecycle=Index).checks] == ["failed", "failed"]


def test_a_seed_gives_the_same_steps_and_the_budget_bounds_them():
    texts = texts_of(None)
    drawn = sequences(texts, True, True, 200, 1)
    assert drawn == sequences(texts, True, True, 200, 1) != sequences(texts, True, True, 200, 2)
    assert sum(map(len, drawn)) == 200
    for steps in drawn:
        for position, step in enumerate(steps):
            assert set(step.ids) <= Contents.of(steps[:position]).documents.keys()
            assert len({document.id for document in step.documents}) == len(step.documents)
    fixed = drawn[0]
    changes = [Contents.of(fixed[:position]).changes_by(step) for position, step in enumerate(fixed)]
    assert set().union(*changes) == set(Change)


@pytest.mark.parametrize(
    ("flags", "parts"),
    [
        (["--rag-lifecycle=stores:tokens"], ["stores:tokens is <function", "name a class"]),
        (["--rag-lifecycle=pathlib:Path"], ["has no upsert, delete, search"]),
        (["--rag-lifecycle=stores:Vektors"], ["did you mean 'Vectors'"]),
        (["--rag-lifecycle=stores:Vectors", "--rag-lifecycle-steps=0"], ["--rag-lifecycle-steps"]),
        (["--rag-lifecycle=stores:Vectors", "--rag-set", "mode=fts"], ["does not take the option 'mode'"]),
        (["--rag-lifecycle=stores:Vectors", "--rag-sources=."], ["sources is not used by the lifecycle checks"]),
        (["--rag-lifecycle=stores:Vectors", "--rag-gate", "R@5 >= 0.5"], ["needs cases"]),
        (["--rag-retriever=stores:tokens", "--rag-lifecycle-seed=2"], ["does nothing without --rag-lifecycle"]),
    ],
)
def test_bad_input_is_a_usage_error(project, flags, parts):
    project.run(*flags, cases=None).assert_usage_error(*parts)


@pytest.mark.parametrize(
    ("steps", "keywords", "part"),
    [
        ([], {}, "no steps"),
        ([{"call": "insert"}], {}, "insert"),
        ([{"call": "upsert"}], {}, "an upsert has documents"),
        ([{"call": "upsert", "documents": [{"id": "a", "paragraphs": ["bees-9"]}]}], {}, "no paragraph 'bees-9'"),
        ([ADD], {"check": "helth"}, "did you mean 'health'"),
    ],
)
def test_replay_refuses_bad_steps(steps, keywords, part):
    with pytest.raises(InputError, match=part):
        replay(small.Vectors, steps, **keywords)


def test_replay_takes_ids_of_the_users_own():
    steps = [ADD, {"call": "delete", "ids": ["a"]}]
    replay(small.Vectors, steps)
    with pytest.raises(AssertionError, match="a deleted document is still found"):
        replay(small.NeverDeletes, steps)
