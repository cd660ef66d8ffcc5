import json
import random
import sys

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.core.cases import Gold
from pytest_ragcheck.core.errors import InputError, InputWarning, UnavailableError
from pytest_ragcheck.gold.locating import Locator
from pytest_ragcheck.readers.corpus import read_corpus
from pytest_ragcheck.readers.documents.sections import split_text

from folders import pdf, write_folder

pytestmark = pytest.mark.filterwarnings("error::pytest_ragcheck.core.errors.InputWarning")

BUILD = {
    "searchindex.js": "",
    "genindex.html": "Index",
    "guide/a.html": "<p>Text.",
    "_sources/guide/a.rst.txt": "Text.",
    "_sources/only.rst.txt": "Other.",
}


@pytest.fixture
def without_extra(monkeypatch):
    for library in ("selectolax", "docutils", "pypdfium2"):
        monkeypatch.setitem(sys.modules, library, None)


def documents_and_warning(folder, files):
    with pytest.warns(InputWarning) as caught:
        corpus = read_corpus(write_folder(folder, files))
    [warning] = caught
    return sorted({passage.doc for passage in corpus}), str(warning.message)


@pytest.mark.extras
def test_files_that_are_passed_over_are_counted_in_one_warning(tmp_path):
    files = {"a.md": "A.", "b.docx": "", "c/d.DOCX": "", "e.md.gz": "", "f.png": "", "g.html": "<script>a</script>"}
    documents, warning = documents_and_warning(tmp_path, files | {".git/h.docx": ""})
    assert documents == ["a.md"]
    assert warning.removeprefix(f"{tmp_path}: ").split(". ") == [
        "No text in 1 file: g.html",
        "Passed over as kinds that are not read: 2 .docx, 1 .md.gz",
        "Passed over as images, styles, scripts and the like: 1 file",
        f"List files that are no part of the corpus in {tmp_path / '.ragcheckignore'}",
    ]


def test_images_and_styles_alone_are_no_reason_to_warn(tmp_path):
    assert len(read_corpus(write_folder(tmp_path, {"a.md": "A.", "b.PNG": "", "c.css": "", "d.js.map": ""}))) == 1


def test_links_that_are_not_followed_are_named(tmp_path):
    write_folder(tmp_path, {"other/b.md": "B.", "docs/a.md": "A."})
    (tmp_path / "docs/linked").symlink_to(tmp_path / "other")
    (tmp_path / "docs/gone.md").symlink_to(tmp_path / "nowhere")
    documents, warning = documents_and_warning(tmp_path / "docs", {})
    assert documents == ["a.md"]
    assert "links to folders: linked" in warning
    assert "gone.md: it is a broken link" in warning


def test_ignored_files_are_neither_read_nor_counted(tmp_path):
    files = dict.fromkeys(["a.md", "x/b.html", "x/drafts/c.md", "d.docx", "old/e.md", "x/old/f.md", "x/g.md"], "Text.")
    write_folder(tmp_path, files | {".ragcheckignore": "# ours\r\n*.html\ndrafts/\n\n*.docx\n/old\nx/g.*\n"})
    assert [passage.doc for passage in read_corpus(tmp_path)] == ["a.md", "x/old/f.md"]


@pytest.mark.usefixtures("without_extra")
def test_without_the_extra_the_user_is_told_what_to_install(tmp_path):
    files = {"a.html": "A.", "b.rst": "B.", "c.pdf": pdf("C.")}
    advice = '1 .html, 1 .rst, 1 .pdf; run pip install "pytest-ragcheck[documents]"'
    with pytest.raises(UnavailableError) as caught:
        read_corpus(write_folder(tmp_path, files))
    assert advice in str(caught.value)
    with pytest.raises(UnavailableError, match=r"1 \.pdf; run pip install.*\.ragcheckignore"):
        read_corpus(write_folder(tmp_path, {"README.md": "Read me."}))
    write_folder(tmp_path, {".ragcheckignore": "*.html\n*.rst\n*.pdf"})
    assert [passage.doc for passage in read_corpus(tmp_path)] == ["README.md"]


@pytest.mark.extras
def test_a_page_of_a_sphinx_build_is_read_once(tmp_path):
    documents, warning = documents_and_warning(tmp_path, BUILD)
    assert documents == ["_sources/only.rst.txt", "guide/a.html"]
    assert "Sphinx's indexes and copies of pages: 1 .txt, 1 .html" in warning


@pytest.mark.extras
def test_a_build_beside_its_source_is_passed_over(tmp_path):
    files = {f"_build/html/{name}": content for name, content in BUILD.items()}
    documents, _ = documents_and_warning(tmp_path, files | {"conf.py": "", "guide/a.rst": "Text.", "only.md": "Other."})
    assert documents == ["guide/a.rst", "only.md"]


def test_the_copies_in_a_build_are_read_when_its_pages_are_not(tmp_path):
    corpus = read_corpus(write_folder(tmp_path, BUILD | {".ragcheckignore": "*.html"}))
    assert [passage.id for passage in corpus] == ["_sources/guide/a.rst.txt#0", "_sources/only.rst.txt#0"]


@pytest.mark.extras
def test_namesakes_are_both_read_and_named(tmp_path):
    documents, warning = documents_and_warning(tmp_path, {"a.md": "A.", "a.html": "A."})
    assert documents == ["a.html", "a.md"]
    assert "one page twice: a.html and a.md" in warning


@pytest.mark.extras
def test_a_page_is_parsed_once_for_each_content(tmp_path, monkeypatch):
    from pytest_ragcheck.readers.documents import html

    monkeypatch.setenv("RAGCHECK_CACHE", str(tmp_path / "cache"))
    parsed = []
    read_html = html.read_html
    monkeypatch.setattr(html, "read_html", lambda source: parsed.append(source) or read_html(source))

    def text_of(page):
        return read_corpus(write_folder(tmp_path / "docs", {"a.html": page})).passages[0].text

    assert [text_of(page) for page in ("One.", "Two.", "One.")] == ["One.", "Two.", "One."]
    assert parsed == ["One.", "Two."]
    for entry in (tmp_path / "cache/documents").iterdir():
        entry.write_text("[[")
    assert text_of("One.") == "One."
    monkeypatch.setenv("RAGCHECK_CACHE", str(tmp_path / "docs/a.html"))
    assert text_of("Three.") == "Three."


@pytest.mark.extras
def test_the_title_in_front_matter_is_searched_and_the_report_tells_of_other_files(tmp_path):
    files = {
        "raku.md": "---\ntitle: Raku firing\n---\n\nPots go into sawdust.",
        "shop.md": "# Shop\n\nClay by the bag.",
    }
    write_folder(tmp_path / "docs", files | {"prices.docx": "", "tools.rst": "Ribs and wires."})
    cases = [{"id": "c1", "query": "raku firing", "gold": {"doc": "raku.md"}}]
    report = evaluate(cases, corpus=tmp_path / "docs", embedder="none", k=1)
    assert report.mean("R@1") == 1
    report.write(tmp_path / "report.json")
    assert "1 .docx" in (tmp_path / "report.json").read_text()


@pytest.mark.slow
@pytest.mark.filterwarnings("default::pytest_ragcheck.core.errors.InputWarning")
def test_a_cached_index_follows_its_documents(project):
    def passes(files, query, gold):
        write_folder(project.path / "docs", files)
        project.write("cases.jsonl", json.dumps({"id": "c", "query": query, "gold": gold}))
        return project.pytester.runpytest(*flags).ret == 0

    flags = ["--rag-cases=cases.jsonl", "--rag-corpus=docs", "--rag-embedder=none", "--rag-k=1"]
    files = {"a.pdf": pdf("Wedge the clay.", "Sieve the glaze."), "b.html": "<p>Stack the shelves.", "c.rst": "Sweep."}
    assert passes(files, "sieve glaze", {"doc": "a.pdf", "page": 2})
    assert not passes({}, "sieve glaze", {"doc": "a.pdf", "page": 1})
    assert passes({"b.html": "<p>Trim the foot."}, "trim foot", {"doc": "b.html"})
    assert passes({"a.pdf": pdf("Burnish the rim.", "Sieve the glaze.")}, "burnish rim", {"doc": "a.pdf", "page": 1})
    assert passes({"a.pdf": pdf(b"", "Burnish the rim.", "Sieve the glaze.")}, "burnish", {"doc": "a.pdf", "page": 2})


@pytest.mark.slow
def test_a_built_index_is_refused_once_its_pages_have_moved(tmp_path):
    from ragcheck_retriever.cli import main as rag_index

    docs = write_folder(tmp_path / "docs", {"a.pdf": pdf("Wedge the clay.", "Sieve the glaze.")})
    assert rag_index(["build", str(docs), "--out", str(tmp_path / "index"), "--embedder", "none"]) == 0
    write_folder(docs, {"a.pdf": pdf("Wedge the clay.", b"", "Sieve the glaze.")})
    cases = [{"id": "c", "query": "sieve glaze", "gold": {"doc": "a.pdf", "page": 3}}]
    with pytest.raises(InputError, match="has moved from page 2 to 3"):
        evaluate(cases, corpus=docs, index=tmp_path / "index")


WRITERS = {
    "a.md": (lambda level, name: f"{'#' * level} {name}\n\n", "{}\n\n"),
    "a.html": (lambda level, name: f"<h{level}>{name}</h{level}>", "<p>{}</p>"),
    "a.rst": (lambda level, name: f"{name}\n{'=-~'[level - 1] * len(name)}\n\n", "{}\n\n"),
}


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name == "a.md" else pytest.mark.extras) for name in WRITERS]
)
def test_any_run_of_headings_and_paragraphs_can_be_quoted(tmp_path, name, seed):
    draw = random.Random(seed)
    heading, paragraph = WRITERS[name]
    blocks = []
    source = ""
    level = 0
    for _ in range(12):
        blocks.append(" ".join("".join(draw.choices("aeioklmnrst", k=7)) for _ in range(draw.randint(1, 4))).title())
        if draw.random() < 0.6:
            level = draw.randint(1, min(level + 1, 3))
            source += heading(level, blocks[-1])
        else:
            source += paragraph.format(blocks[-1])
    corpus = read_corpus(write_folder(tmp_path, {name: source}))
    read = " ".join(passage.content for passage in corpus).split()
    assert set(read) - {"#", "##", "###", ">"} == set(" ".join(blocks).split())
    locator = Locator(corpus)
    for start in range(len(blocks)):
        for length in (1, 2, 5):
            quote = "\n\n".join(blocks[start : start + length])
            assert locator(Gold(quote=quote)), quote


def test_a_heading_is_in_the_title_alone_and_is_quoted_from_the_first_passage_under_it(tmp_path):
    text = "The kiln cools slowly. " * 100
    source = f"# Guide\nRevised in March.\n## Cooling\n{text}\n## Unloading\nWear gloves."
    corpus = read_corpus(write_folder(tmp_path, {"a.md": source}))
    assert [passage.text for passage in corpus] == ["Revised in March.", *split_text(text, 1000), "Wear gloves."]

    def rank(quote, *numbers):
        ids = [f"a.md#{number}" for number in numbers]
        cases = [{"query": "q", "gold": {"quote": quote}}]
        return evaluate(cases, lambda query, k: ids, corpus=tmp_path).cases[0].rank

    assert rank("Cooling", 3, 2, 1) == 3
    assert rank("Guide", 4, 1, 0) == 3
    assert rank("in March.\n\n## Cooling", 0, 2, 1) == 3
    assert rank("kiln cools slowly. Wear gloves.", 3, 4) == 2
    assert rank("kiln cools slowly. Cooling", 1, 2, 3) is None


@pytest.mark.slow
def test_a_stored_index_knows_where_headings_stand(tmp_path):
    from ragcheck_retriever.cli import main as rag_index

    docs = write_folder(tmp_path / "docs", {"a.md": "# Cooling\nIt takes twelve hours.\n# Unloading\nWear gloves."})
    assert rag_index(["build", str(docs), "--out", str(tmp_path / "index"), "--embedder", "none"]) == 0
    cases = [{"query": "twelve hours unloading", "gold": {"quote": "It takes twelve hours.\n# Unloading"}}]
    assert evaluate(cases, index=tmp_path / "index").cases[0].rank == 2
