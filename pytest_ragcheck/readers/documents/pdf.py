"""PDF files, page by page."""

import ctypes
import re
import threading
from collections.abc import Callable
from contextlib import closing

import pypdfium2 as pdfium

from ...core.errors import FileAccessError, FormatError, MissingError
from ...core.wording import first_few
from .sections import Document, Section

# PDFium puts this in place of a hyphen and the line end after it.
_BROKEN_WORD = re.compile(r"\b(\w*)[\x02\ufffe](\w*)")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u00ad]")
# What a font gives that does not say which letters its shapes are.
_NO_LETTER = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")
# Such a shape inside a word is as a rule a ligature, so that "first" reads "rst".
_LOST_LETTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffd][^\W\d_]")
# A scanner may add a page number or a stamp of about this many characters as text.
_STAMP = 80
# The value of these is a state, such as Off, and no text.
_TICKED_FIELDS = (pdfium.raw.FPDF_FORMFIELD_CHECKBOX, pdfium.raw.FPDF_FORMFIELD_RADIOBUTTON)
# PDFium may not be called from two threads, even for two files.
_LOCK = threading.Lock()


def read_pdf(data: bytes) -> Document:
    """A section for each page that has text, counted from 1. The others are named in the gaps."""
    with _LOCK, closing(_open(data)) as pdf:
        pdf.init_forms()
        pages = [_read_page(pdf, index) for index in range(len(pdf))]
    if not any(text.strip() for text, _ in pages):
        raise MissingError("no page has text that can be read; if it is a scan, run it through OCR")

    vocabulary = set(re.findall(r"\w+(?:-\w+)?", " ".join(text for text, _ in pages).lower()))
    sections = []
    unread = []
    garbled = []
    for number, (text, is_scan) in enumerate(pages, 1):
        text = _BROKEN_WORD.sub(lambda match: _rejoined(match, vocabulary), text)
        if _LOST_LETTER.search(text):
            garbled.append(number)
        text = _CONTROL.sub("", text.replace("\r\n", "\n").replace("\r", "\n").replace("\f", "\n")).strip()
        if text:
            sections.append(Section(text, page=number))
        if is_scan or not text:
            unread.append(number)

    gaps = []
    if unread:
        gaps.append(f"next to no text on page {first_few(unread, 5)} of {len(pages):,}; if scanned, run OCR")
    if garbled:
        gaps.append(f"a font does not name some of its characters on page {first_few(garbled, 5)}; export it again")
    if b"%%EOF" not in data.rstrip(b"\0")[-2048:]:
        gaps.append("its end is missing, and pages may be too; get it again")
    return Document(tuple(sections), tuple(gaps))


def _open(data: bytes) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise FileAccessError("it is encrypted; save a copy without the password") from None
        if data.startswith(b"version https://git-lfs"):
            raise FormatError("it is a pointer of Git LFS; run git lfs pull") from None
        raise FormatError("it is damaged, or is no PDF; get it again") from None


def _read_page(pdf: pdfium.PdfDocument, index: int) -> tuple[str, bool]:
    """The page's text, and whether it looks like a scan with a stamp. A damaged or garbled page has no text."""
    try:
        with closing(pdf[index]) as page, closing(page.get_textpage()) as text_page:
            text: str = text_page.get_text_bounded()
            if len(_NO_LETTER.findall(text)) > len(text) / 4:
                return "", False
            is_scan = len(text) < _STAMP and _is_mostly_image(page)
            return "\n\n".join([text, *_annotations(pdf, page)]), is_scan
    except pdfium.PdfiumError:
        return "", False


def _annotations(pdf: pdfium.PdfDocument, page: pdfium.PdfPage) -> list[str]:
    """The texts that were typed on the page: the values of its form fields, its text boxes and its comments."""
    raw = pdfium.raw
    texts = []
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        is_hidden = raw.FPDFAnnot_GetFlags(annotation) & (raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW)
        if is_hidden or kind in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            pass
        elif kind != raw.FPDF_ANNOT_WIDGET:
            texts.append(_string_from(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"))
        elif not pdf.formenv:
            texts.append(_string_from(raw.FPDFAnnot_GetStringValue, annotation, b"V"))
        elif raw.FPDFAnnot_GetFormFieldType(pdf.formenv, annotation) not in _TICKED_FIELDS:
            texts.append(_string_from(raw.FPDFAnnot_GetFormFieldValue, pdf.formenv, annotation))
        raw.FPDFPage_CloseAnnot(annotation)
    return [text for text in texts if text.strip()]


def _string_from(getter: Callable[..., int], *arguments: object) -> str:
    """A string from PDFium, which gives its size when called with no buffer, and then fills one with UTF-16."""
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(ctypes.c_ushort)), size)
    return buffer.raw[:-2].decode("utf-16-le", "replace")


def _is_mostly_image(page: pdfium.PdfPage) -> bool:
    covered = 0.0
    for image in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]):
        left, bottom, right, top = image.get_bounds()
        covered += (right - left) * (top - bottom)
    return bool(covered > page.get_width() * page.get_height() / 2)


def _rejoined(broken: re.Match[str], vocabulary: set[str]) -> str:
    """A word that was broken at the end of a line. It keeps the hyphen if the document spells it so elsewhere."""
    start, end = broken.groups()
    joined = start + end
    hyphenated = f"{start}-{end}"
    if not joined.isalpha() or not start or not end:
        return hyphenated
    if joined.lower() in vocabulary:
        return joined
    if hyphenated.lower() in vocabulary or start[-1].islower() != end[0].islower():
        return hyphenated
    # A word that has hyphens, as cut-and-paste does, is as a rule broken at one of them.
    if broken.string.endswith("-", 0, broken.start()) or broken.string.startswith("-", broken.end()):
        return hyphenated
    return joined
