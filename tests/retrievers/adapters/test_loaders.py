"""The names and pages that the libraries' own loaders give to real files."""

from pathlib import Path

import pytest
from libraries import check_of, langchain_embeddings, llama_embedding, run

from pytest_ragcheck.retrievers.adapters.documents import document_hit

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::DeprecationWarning")]

FILES = {"billing/returns.md": "laptops come back", "a/index.md": "apples grow", "b/index.md": "pears ripen"}
PAGES = ["apples", "bananas", "cherries", "damsons", "elderberries", "grapefruit"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path("kb", name).parent.mkdir(parents=True)
        Path("kb", name).write_text(text)


def langchain_store(documents):
    from langchain_core.vectorstores import InMemoryVectorStore

    return InMemoryVectorStore.from_documents(documents, langchain_embeddings())


def langchain():
    from langchain_community.document_loaders import DirectoryLoader, TextLoader

    return langchain_store(DirectoryLoader("kb", "**/*.md", loader_cls=TextLoader).load())


def llamaindex(ids=None, **options):
    from llama_index.core import SimpleDirectoryReader, VectorStoreIndex

    documents = SimpleDirectoryReader("kb", recursive=True, **options).load_data()
    for document in documents:
        document.excluded_embed_metadata_keys.append("file_path")
        if ids:
            document.id_ = ids(document)
    return VectorStoreIndex.from_documents(documents, embed_model=llama_embedding())


def haystack_retriever(documents, by="word"):
    from haystack.components.preprocessors import DocumentSplitter
    from haystack.components.retrievers.in_memory import InMemoryBM25Retriever
    from haystack.document_stores.in_memory import InMemoryDocumentStore

    store = InMemoryDocumentStore()
    length = 1 if by == "page" else 100
    store.write_documents(DocumentSplitter(split_by=by, split_length=length).run(documents)["documents"])
    return InMemoryBM25Retriever(store)


def haystack(store_full_path=True):
    from haystack.components.converters import TextFileToDocument

    converter = TextFileToDocument(store_full_path=store_full_path)
    return haystack_retriever(converter.run(sorted(Path("kb").rglob("*.md")))["documents"])


def ranks(retriever, pairs, **settings):
    cases = [{"id": str(n), "query": query, "gold": {"doc": doc}} for n, (query, doc) in enumerate(pairs)]
    return [case.rank for case in run(retriever, cases, k=1, **settings).cases]


@pytest.mark.parametrize("make", [langchain, llamaindex, lambda: llamaindex(filename_as_id=True), haystack])
@pytest.mark.parametrize("settings", [{}, {"corpus": "kb"}], ids=["alone", "corpus"])
def test_a_path_or_a_bare_name_is_met_and_a_namesake_is_not(make, settings):
    pairs = [
        ("laptops", "billing/returns.md"),
        ("laptops", "returns.md"),
        ("apples", "a/index.md"),
        ("apples", "b/index.md"),
        ("laptops", "shop/returns.md"),
    ]
    assert ranks(make(), pairs, **settings) == [1, 1, 1, None, None]


def test_a_chosen_document_id_and_the_path_both_name_the_document():
    index = llamaindex(ids=lambda document: document.text.split()[0])
    pairs = [("apples", "apples"), ("apples", "a/index.md"), ("apples", "pears"), ("apples", "b/index.md")]
    assert ranks(index, pairs) == [1, 1, None, None]
    (case,) = run(index, [{"query": "apples", "gold": {"doc": "apples"}, "forbidden": ["a/index.md"]}], k=1).cases
    assert "forbidden hits were returned" in case.fails


def test_the_name_of_an_upload_is_kept_beside_its_temporary_path():
    def search(query, k):
        return [document_hit("x", "text", {"file_name": "report.pdf", "file_path": "/uploads/tmp81"})]

    assert ranks(search, [("q", "report.pdf"), ("q", "uploads/tmp81"), ("q", "other.pdf")]) == [1, 1, None]


def test_haystacks_bare_names_are_no_hit_and_the_miss_says_why():
    from pytest_ragcheck.report.evidence import evidence

    (case,) = run(haystack(store_full_path=False), [{"query": "apples", "gold": {"doc": "b/index.md"}}], k=1).cases
    assert case.rank is None
    assert "store_full_path=True" in evidence(case)[-1]


def write_pdf(path):
    from pypdf import PdfWriter
    from pypdf.generic import DictionaryObject, NameObject, StreamObject

    def names(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer = PdfWriter()
    font = names(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for word in PAGES:
        page = writer.add_blank_page(300, 300)
        page[NameObject("/Resources")] = names(Font=names(F1=font))
        content = StreamObject()
        content.set_data(f"BT /F1 12 Tf 20 150 Td (all about {word}) Tj ET".encode())
        page.replace_contents(content)
    writer.write(path)
    return path


def langchain_pdf(path):
    from langchain_community.document_loaders import PyPDFLoader

    return langchain_store(PyPDFLoader(path).load())


def haystack_pdf(path):
    from haystack.components.converters import PyPDFToDocument

    return haystack_retriever(PyPDFToDocument().run([path])["documents"], by="page")


@pytest.mark.parametrize(("make", "first"), [(langchain_pdf, 0), (haystack_pdf, 1)])
def test_pages_are_read_and_those_off_by_one_are_named(make, first):
    from pytest_ragcheck.report.evidence import evidence

    def report(start, k):
        cases = [{"query": word, "gold": {"doc": "fruit.pdf", "page": n}} for n, word in enumerate(PAGES, start)]
        return run(retriever, cases, ["gold_present"], k=k)

    retriever = make(write_pdf("fruit.pdf"))
    right = report(first, 1)
    assert (right.mean("R@1"), check_of(right, "gold_present").status) == (1, "passed")
    assert f"off by one; if the retriever counts pages from {first}" in evidence(report(1 - first, 1).cases[2])[-1]
    # With a large k the neighbouring page is returned too, and the cases pass by accident.
    finding = check_of(report(1 - first, 6), "gold_present")
    assert finding.status == "failed"
    assert "pages are off by one: for 6 of 6 gold entries" in finding.message
