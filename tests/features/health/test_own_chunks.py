"""The corpus is a folder of documents, and the retriever cuts them up in its own way."""

import pytest

from library import CORPUS, engine, examined, leads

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


@pytest.mark.parametrize(("query", "status"), [("étrange", "advisory"), ("etrange", "failed")])
def test_accents_that_matter_fail_if_the_cases_leave_them_out(query, status):
    corpus = [each | {"text": f"étrange {each['text'].replace('zi', 'zé')}"} for each in CORPUS]
    cases = [{"query": f"{query} {each['text'].split()[30]}", "gold": each["id"]} for each in corpus[:3]]
    _, checks = examined(engine(corpus, tokenizer="unicode61 remove_diacritics 0"), cases, corpus)
    assert checks["word_forms"].status == status
