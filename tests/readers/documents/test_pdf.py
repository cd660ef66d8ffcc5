import io

import pypdf
import pytest
from pypdf.annotations import FreeText
from pypdf.generic import ArrayObject, DictionaryObject, NameObject

from pytest_ragcheck.core.errors import InputWarning, MissingError
from pytest_ragcheck.readers.corpus import read_corpus

from folders import IMAGE, drawn, pdf, write_folder

pytestmark = [pytest.mark.extras, pytest.mark.filterwarnings("error::pytest_ragcheck.core.errors.InputWarning")]


def passages_of(folder, data):
    return [(passage.id, passage.page, passage.text) for passage in read_corpus(write_folder(folder, {"a.pdf": data}))]


def encrypted(password):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf("One.")))
    writer.encrypt(password, "owner")
    writer.write(stream := io.BytesIO())
    return stream.getvalue()


def test_no_passage_spans_pages_which_count_from_one(tmp_path):
    long_page = "\n".join(["The kiln cools for twelve hours."] * 40)
    passages = passages_of(tmp_path, pdf("Café\nopen", long_page, "End."))
    assert [(id, page) for id, page, _ in passages] == [("a.pdf#0", 1), ("a.pdf#1", 2), ("a.pdf#2", 2), ("a.pdf#3", 3)]
    assert passages[0][2] == "Café\nopen"
    assert f"{passages[1][2]}\n{passages[2][2]}" == long_page


def test_a_word_that_a_line_end_broke_is_whole(tmp_path):
    [(_, _, text)] = passages_of(tmp_path, pdf("A tem-\nperature for low-\nfire clay, as low-fire as S-\nplus."))
    assert text == "A temperature for low-fire clay, as low-fire as S-plus."


def test_a_word_with_other_hyphens_keeps_the_one_at_the_line_end(tmp_path):
    [(_, _, text)] = passages_of(tmp_path, pdf("Use cut-and-\npaste or drag-\nand-drop."))
    assert text == "Use cut-and-paste or drag-and-drop."


def test_pages_without_text_are_named_at_every_run(tmp_path):
    data = pdf("One.", IMAGE, IMAGE + drawn("Page 3"), "Four.")
    for _ in ("read", "cached"):
        with pytest.warns(InputWarning, match=r"a\.pdf in part: next to no text on page 2, 3 of 4"):
            assert [page for _, page, _ in passages_of(tmp_path, data)] == [1, 3, 4]


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (pdf(IMAGE, IMAGE), "no page has text"),
        (encrypted("secret"), "it is encrypted"),
        (pdf("One.")[:200], "it is damaged"),
        (b"", "it is damaged"),
        (b"version https://git-lfs.github.com/spec/v1\n", "it is a pointer of Git LFS"),
    ],
    ids=["scan", "encrypted", "cut", "empty", "pointer"],
)
def test_a_file_that_cannot_be_read_is_named(tmp_path, data, reason):
    with pytest.raises(MissingError, match=f"a.pdf: {reason}"):
        passages_of(tmp_path, data)
    with pytest.warns(InputWarning, match=f"a.pdf: {reason}"):
        assert len(read_corpus(write_folder(tmp_path, {"b.md": "Text."}))) == 1


def test_a_file_that_opens_without_a_password_is_read(tmp_path):
    assert passages_of(tmp_path, encrypted("")) == [("a.pdf#0", 1, "One.")]


def test_a_file_that_is_cut_off_and_still_opens_is_named(tmp_path):
    with pytest.warns(InputWarning, match="its end is missing"):
        passages_of(tmp_path, pdf("One.").removesuffix(b"%%EOF\n"))


def test_what_was_typed_on_a_page_is_read(tmp_path):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf("Cone:")))
    writer.add_annotation(0, FreeText(text="Café glaze", rect=(50, 500, 200, 550)))
    fields = [
        writer.add_annotation(0, {"/Subtype": "/Widget", "/FT": kind, "/T": name, "/V": value, "/Rect": [0, 0, 9, 9]})
        for kind, name, value in [("/Tx", "cone", "six"), ("/Btn", "fired", "/Off")]
    ]
    form = DictionaryObject({NameObject("/Fields"): ArrayObject(field.indirect_reference for field in fields)})
    writer.root_object[NameObject("/AcroForm")] = form
    writer.write(stream := io.BytesIO())
    assert passages_of(tmp_path, stream.getvalue()) == [("a.pdf#0", 1, "Cone:\n\nCafé glaze\n\nsix")]


def test_a_letter_that_the_font_does_not_name_is_told(tmp_path):
    with pytest.warns(InputWarning, match="does not name some of its characters on page 2"):
        passages_of(tmp_path, pdf("One.", "Load the kiln \x0erst."))
