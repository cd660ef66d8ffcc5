"""The lifecycle checks under pytest: their items and output, the test to paste, and what keeps real data safe."""

import inspect
import json

import pytest

from pytest_ragcheck import InputError, Passage, evaluate, replay
from pytest_ragcheck.core.corpus import Corpus
from pytest_ragcheck.features.lifecycle.sequences import sequences
from pytest_ragcheck.features.lifecycle.steps import Change, Contents
from pytest_ragcheck.features.lifecycle.texts import texts_of

from applications import small
from project import XDIST, case

STEPS, HEALTH = "test_lifecycle[steps]", "test_lifecycle[health]"
ADD = {"call": "upsert", "documents": [{"id": "a", "paragraphs": ["bees-1"]}]}


@pytest.fixture(autouse=True)
def no_wait(monkeypatch, project):
    monkeypatch.setattr("pytest_ragcheck.features.lifecycle.feature._PAUSE", 0)
    project.write("stores.py", inspect.getsource(small))


def run(project, name, *args, steps=8):
    given = (f"--rag-lifecycle=stores:{name}", f"--rag-lifecycle-steps={steps}", "--rag-report=report.json")
    return project.run(*given, *args, cases=None)


def own_corpus():
    """The built-in text spelt backwards, so that it has none of that text's words."""
    paragraphs = list(texts_of(None).by_name.values())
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
    outcome = run(project, "NeverDeletes", "--rag-corpus=corpus.jsonl", "--rag-no-passages", "-v", steps=13)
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


def test_indexes_that_share_their_data_are_refused():
    class Index(small.Vectors):
        rows, vectors = {}, {}

        def __init__(self, folder):
            pass

        def delete(self, ids):
            for id in [id for id, row in self.rows.items() if row["doc"] in ids]:
                del self.rows[id]

    steps, _ = evaluate(lifecycle=Index, lifecycle_steps=3).checks
    assert "a new index is not empty" in steps.message


def test_a_hit_that_was_not_written_stops_the_run():
    log = []

    class Index(recording(small.Vectors, log)):
        def search(self, query, k):
            return ["row-17"] if self.rows else []

    steps, _ = evaluate(lifecycle=Index, health={"calls": 0}).checks
    assert "the hit row-17 cannot be traced to a document" in steps.message
    assert "steps" not in steps.data


def test_one_index_is_open_at_a_time_and_its_folder_is_deleted():
    folders = []

    class Index(small.FullText):
        def __init__(self, folder):
            assert list(folder.iterdir()) == []
            assert not any(each.exists() for each in folders)
            folders.append(folder)
            super().__init__(folder)

    assert evaluate(lifecycle=Index, lifecycle_steps=3).passed
    assert len({folder.name for folder in folders}) == len(folders) > 3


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
