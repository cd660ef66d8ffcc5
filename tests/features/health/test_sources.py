"""Text of the sources that no passage contains: what is caught, and which sound ingests pass."""

import random
import re
import textwrap

import pytest

from pytest_ragcheck.core.corpus import Corpus, Passage
from pytest_ragcheck.core.errors import EncodingError, FileAccessError, MissingError
from pytest_ragcheck.core.redaction import hiding
from pytest_ragcheck.features.health.sources import check_sources
from pytest_ragcheck.readers.corpus import read_corpus
from pytest_ragcheck.readers.decoding import decoding

from folders import pdf, write_folder

VOCABULARY = [start + end for start in ("ka", "mor", "til", "be", "sun", "o") for end in ("n", "ra", "lek", "dis", "v")]


def prose(seed, n):
    """So many words, of a vocabulary so small that only their order tells one text from another."""
    return " ".join(random.Random(seed).choices(VOCABULARY, k=n))


def chunks(text, size=400, overlap=0):
    return [text[start : start + size] for start in range(0, len(text), size - overlap)]


def corpus(texts):
    texts = list(texts)
    random.Random(0).shuffle(texts)
    return Corpus(Passage(str(number), text) for number, text in enumerate(texts))


def check(folder, files, texts):
    return check_sources([write_folder(folder, files)], corpus(texts))


PAGES = {f"p{n}.md": prose(n, 600) for n in range(12)}


@pytest.mark.parametrize(("size", "overlap"), [(45, 0), (400, 0), (400, 150), (100_000, 0)])
def test_any_chunk_size_and_overlap_passes(tmp_path, size, overlap):
    verdict = check(tmp_path, PAGES, [chunk for text in PAGES.values() for chunk in chunks(text, size, overlap)])
    assert (verdict.status, verdict.data) == ("passed", {})


def test_a_dropped_last_chunk_fails_with_its_place_and_its_words(tmp_path):
    files = {name: f"{text}\n\nFinally, Glaze-{name[1:-3]} {prose(name, 40)}" for name, text in PAGES.items()}
    verdict = check(tmp_path, files, PAGES.values())
    assert verdict.status == "failed"
    assert "in 12 of 12 source documents" in verdict.message
    assert "the end is missing of 12 of 12" in verdict.message
    assert re.search(r'p(\d+)\.md: 4\d words from "(Finally, )?Glaze-\1 ', verdict.message)
    assert verdict.data["lost_share"] == pytest.approx(43 / 643, abs=0.01)


def test_dropped_ends_fail_however_long_the_documents_are(tmp_path):
    files = {f"{n}.txt": prose(n, 9000) for n in range(4)}
    verdict = check(tmp_path, files, [text[:-200] for text in files.values()])
    assert verdict.status == "failed"
    assert verdict.data["lost_share"] < 0.01


def test_chunks_cut_to_a_length_fail(tmp_path):
    verdict = check(tmp_path, PAGES, [chunk[:256] for text in PAGES.values() for chunk in chunks(text)])
    assert verdict.status == "failed"
    assert verdict.data["lost_share"] == pytest.approx(0.35, abs=0.06)


def test_a_missing_document_fails_however_small_its_share_is(tmp_path):
    verdict = check(tmp_path, PAGES | {"new/kiln.md": prose("kiln", 30)}, PAGES.values())
    assert verdict.status == "failed"
    assert "1 of 13 documents or pages: new/kiln.md" in verdict.message


def test_a_corpus_of_few_of_the_documents_is_still_theirs(tmp_path):
    files = {f"{n}.txt": prose(n, 100) for n in range(40)}
    assert "39 of 40 documents" in check(tmp_path, files, [files["0.txt"]]).message


def test_a_small_loss_is_advisory_with_its_size(tmp_path):
    files = PAGES | {"p0.md": f"{prose('intro', 30)}\n\n{PAGES['p0.md']}"}
    verdict = check(tmp_path, files, PAGES.values())
    assert verdict.status == "advisory"
    assert re.search(r"(29|30|31) words \(0\.4\d%\), in 1 of 12", verdict.message)


@pytest.mark.parametrize("texts", [[prose("other", 5000)], [""]], ids=["other text", "no text"])
def test_the_sources_of_another_corpus_fail_as_such(tmp_path, texts):
    verdict = check(tmp_path, PAGES, texts)
    assert verdict.status == "failed"
    assert "do not seem to be those of this corpus" in verdict.message


LINKS = [(prose(n, 2), f"https://example.org/{prose(-n, 20).replace(' ', '/')}") for n in range(1, 9)]
BODY = prose("body", 80)
MARKDOWN = "\n".join(
    [
        f"---\ndescription: {prose('front', 30)}\n---",
        f"# {prose('heading', 20)}",
        f"<!-- {prose('comment', 30)} -->",
        f'<div class="{prose("class", 30)}">![{prose("alt", 30)}](kiln.png)</div>',
        *[f"{number}. [{text}]({url})" for number, (text, url) in enumerate(LINKS, 1)],
        f"\n{BODY}",
    ]
)


@pytest.mark.parametrize(
    "texts",
    [
        chunks(MARKDOWN, 700),
        [" ".join(text for text, _ in LINKS), BODY],
        ["".join(text for text, _ in LINKS).upper(), "-\n".join(chunks(BODY, 23))],
    ],
    ids=["markup kept", "markup stripped", "other case, spacing and hyphens"],
)
def test_markup_may_be_kept_or_stripped(tmp_path, texts):
    assert check(tmp_path, {"a.md": MARKDOWN}, texts).status == "passed"


def test_a_table_may_be_laid_out_in_another_way_but_not_dropped(tmp_path):
    rows = [(f"cone{n}", str(1000 + 7 * n), f"{n}h") for n in range(60)]
    files = {"a.md": "\n".join([BODY, "", *(" | ".join(row) for row in rows)])}
    as_records = " ".join(f"Hold: {hold}; name: {name}; heat: {heat}." for name, heat, hold in rows)
    assert check(tmp_path, files, [BODY, as_records]).status == "passed"
    assert check(tmp_path, files, [BODY]).status == "failed"


def test_a_line_that_many_documents_repeat_may_be_dropped(tmp_path):
    files = {name: f"{text}\n\n{prose('footer', 60)}" for name, text in PAGES.items()}
    assert check(tmp_path, files, PAGES.values()).status == "passed"


def test_text_without_spaces(tmp_path):
    text = "".join(random.Random(0).choices("窑炉冷却需要十二小时釉料流动温度上升之后。，", k=3000))
    assert check(tmp_path, {"a.txt": text}, [" ".join(chunk) for chunk in chunks(text, 100)]).status == "passed"
    verdict = check(tmp_path, {"a.txt": text}, [text[:2800]])
    assert verdict.status == "failed"
    assert text[2805:2840] in verdict.message


def test_our_own_passages_of_several_folders_pass(tmp_path):
    folders = [write_folder(tmp_path / "a", PAGES), write_folder(tmp_path / "b", {"p0.md": BODY})]
    assert check_sources(folders, read_corpus(tmp_path)).status == "passed"
    assert "b/p0.md" in check_sources(folders, read_corpus(tmp_path / "a")).message


def test_the_missing_text_is_hidden_if_passages_are(tmp_path):
    with hiding([], passages=True):
        verdict = check(tmp_path, PAGES | {"a.md": BODY}, PAGES.values())
    assert '"[hidden]"' in verdict.message
    assert BODY[10:30] not in verdict.message


def test_a_file_that_is_not_read_is_named(tmp_path):
    assert check(tmp_path, PAGES | {"logo.png": b"png"}, PAGES.values()).status == "passed"
    verdict = check(tmp_path, {"terms.docx": b"PK"}, PAGES.values())
    assert verdict.status == "advisory"
    assert ".docx" in verdict.data["missing"][0]


def test_sources_that_cannot_be_read_are_an_error(tmp_path):
    with pytest.raises(FileAccessError, match="nowhere"):
        check_sources([tmp_path / "nowhere"], corpus([BODY]))
    with pytest.raises(MissingError, match=r"\.docx"):
        check(tmp_path, {"terms.docx": b"PK", "empty.md": "---"}, [BODY])
    with pytest.raises(EncodingError, match=r"a\.txt"):
        check(tmp_path, {"a.txt": f"café {BODY}".encode("cp1252")}, [BODY])


def test_sources_are_read_in_the_encoding_that_is_set(tmp_path):
    with decoding({str(tmp_path.resolve()): "cp1252"}):
        assert check(tmp_path, {"a.txt": f"café {BODY}".encode("cp1252")}, [BODY]).status == "passed"


@pytest.mark.extras
def test_a_pdf_may_lose_its_running_heads_but_not_its_later_pages(tmp_path):
    texts = [textwrap.fill(prose(n, 200), 80) for n in range(8)]
    head = "The handbook of kilns and glazes, second edition, for use in the workshop only. Page"
    files = {"kiln.pdf": pdf(*(f"{head} {number} of 8\n{text}" for number, text in enumerate(texts, 1)))}
    assert check(tmp_path, files, texts).status == "passed"
    verdict = check(tmp_path, files, texts[:7])
    assert verdict.status == "failed"
    assert "kiln.pdf page 8: " in verdict.message
    assert "broken.pdf" in check(tmp_path, {"broken.pdf": b"%PDF"}, texts).data["missing"][0]


@pytest.mark.extras
def test_the_navigation_of_html_may_be_kept_or_dropped(tmp_path):
    files = {"a.html": f"<nav>{prose('menu', 60)}</nav><main><p>{BODY}</p></main><aside>{prose('ad', 60)}</aside>"}
    assert check(tmp_path, files, [BODY]).status == "passed"
    assert check(tmp_path, files, chunks(files["a.html"])).status == "passed"
