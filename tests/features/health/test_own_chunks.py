"""The corpus is a folder of documents, and the retriever cuts them up in its own way."""

import pytest

from pytest_ragcheck import evaluate

from library import CORPUS, engine, examined, leads, sound

pytestmark = pytest.mark.slow

DOCUMENTS = {f"d{n}.md": "\n\n".join(each["text"] for each in CORPUS[n * 15 : n * 15 + 15]) for n in range(12)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("docs")
    for name, text in DOCUMENTS.items():
        (path / name).write_text(f"# Manual\n\n{text}")
    return path


def chunked(size, id_of, documents=DOCUMENTS):
    chunks = []
    for name, text in documents.items():
        words = text.split()
        for number, start in enumerate(range(0, len(words), size * 4 // 5)):
            chunks.append({"id": id_of(name, number), "text": " ".join(words[start : start + size])})
    return engine(chunks)


def like_ours(name, number):
    return f"{name}#{number}"


def unlike_ours(name, number):
    return f"{number}-of-{name[:-3]}"


@pytest.mark.parametrize("id_of", [like_ours, unlike_ours])
@pytest.mark.parametrize("size", [25, 100, 400])
def test_other_chunks_are_no_fault(folder, size, id_of):
    report, checks = examined(chunked(size, id_of), None, folder)
    assert report.passed, str(report)
    assert checks["self_retrieval"].status == "passed"


def test_lost_documents_are_still_found(folder):
    search = chunked(100, unlike_ours, dict(list(DOCUMENTS.items())[2:]))
    assert leads(examined(search, None, folder)[1]) == {"self_retrieval": "missing_rows"}


@pytest.mark.parametrize("id_of", [like_ours, unlike_ours])
@pytest.mark.parametrize(("indexed", "found"), [(100, {}), (60, {"passage_end": "partial_text"})])
def test_the_end_of_its_own_chunks_is_tried(folder, id_of, indexed, found):
    chunks = []
    for name, text in DOCUMENTS.items():
        words = text.split()
        for start in range(0, len(words), 100):
            chunks.append({"id": id_of(name, start // 100), "text": " ".join(words[start : start + 100])})
    search = engine(chunks, indexed=lambda text: " ".join(text.split()[:indexed]))
    _, checks = examined(search, None, folder)
    assert leads(checks) == found


def test_the_folder_is_not_compared_with_itself(folder):
    search = chunked(100, unlike_ours)
    for sources, status in (([], "not_checked"), ([folder], "failed")):
        report = evaluate(None, search, corpus=folder, sources=sources)
        (check,) = (each for each in report.checks if each.name == "source_text")
        assert (check.status, "needs the chunks that were indexed" in check.message) == (status, True)


def test_a_run_with_no_cases_says_what_a_check_left_out(folder):
    summary = str(evaluate(None, chunked(100, unlike_ours), corpus=folder))
    assert "passed      health: self_retrieval, " in summary
    assert "not checked in self_retrieval: a wrong model and small losses" in summary


def test_ids_that_repeat_with_no_text_are_not_called_distinct():
    def search(query, k):
        ids = [hit["id"] for hit in sound(query, k)]
        return [*ids[: k - 1], ids[len(query) % 3]]

    _, checks = examined(search, None, CORPUS)
    assert "hits with one id" in checks["duplicates"].data["missing"][0]


@pytest.mark.parametrize(("query", "status"), [("étrange", "advisory"), ("etrange", "failed")])
def test_accents_that_matter_fail_if_the_cases_leave_them_out(query, status):
    corpus = [each | {"text": f"étrange {each['text'].replace('zi', 'zé')}"} for each in CORPUS]
    cases = [{"query": f"{query} {each['text'].split()[30]}", "gold": each["id"]} for each in corpus[:3]]
    _, checks = examined(engine(corpus, tokenizer="unicode61 remove_diacritics 0"), cases, corpus)
    assert checks["word_forms"].status == status
