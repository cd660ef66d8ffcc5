"""PDF files, page by page."""

import re
import threading
from contextlib import closing

import pypdfium2 as pdfium

from ...errors import InputError
from ...text.wording import first_few
from .sections import Document, Section

# PDFium puts this in place of a hyphen and the line end after it.
_BROKEN_WORD = re.compile(r"\b(\w*)[\x02\ufffe](\w*)")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u00ad]")
# What a font gives that does not say which letters its shapes are.
_NO_LETTER = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")
# A scanner may add a page number or a stamp of about this many characters as text.
_STAMP = 80
# PDFium may not be called from two threads, even for two files.
_LOCK = threading.Lock()


def read_pdf(data: bytes) -> Document:
    """A section for each page that has text, counted from 1. The others are named in the gaps."""
    with _LOCK, closing(_open(data)) as pdf:
        pages = [_read_page(pdf, index) for index in range(len(pdf))]
    if not any(text.strip() for text, _ in pages):
        raise InputError("no page has text that can be read; if it is a scan, run it through OCR")

    vocabulary = set(re.findall(r"\w+(?:-\w+)?", " ".join(text for text, _ in pages).lower()))
    sections = []
    unread = []
    for number, (text, is_scan) in enumerate(pages, 1):
        text = _BROKEN_WORD.sub(lambda match: _mend(match, vocabulary), text)
        text = _CONTROL.sub("", text.replace("\r\n", "\n").replace("\r", "\n").replace("\f", "\n")).strip()
        if text:
            sections.append(Section(text, page=number))
        if is_scan or not text:
            unread.append(number)

    gaps = []
    if unread:
        gaps.append(f"next to no text on page {first_few(unread, 5)} of {len(pages):,}; if scanned, run OCR")
    if b"%%EOF" not in data.rstrip(b"\0")[-2048:]:
        gaps.append("its end is missing, and pages may be too; get it again")
    return Document(tuple(sections), tuple(gaps))


def _open(data: bytes) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise InputError("it is encrypted; save a copy without the password") from None
        if data.startswith(b"version https://git-lfs"):
            raise InputError("it is a pointer of Git LFS; run git lfs pull") from None
        raise InputError("it is damaged, or is no PDF; get it again") from None


def _read_page(pdf: pdfium.PdfDocument, index: int) -> tuple[str, bool]:
    """The page's text, and whether it looks like a scan with a stamp. A damaged or garbled page has no text."""
    try:
        with closing(pdf[index]) as page, closing(page.get_textpage()) as text_page:
            text: str = text_page.get_text_bounded()
            if len(_NO_LETTER.findall(text)) > len(text) / 4:
                return "", False
            return text, len(text) < _STAMP and _is_mostly_image(page)
    except pdfium.PdfiumError:
        return "", False


def _is_mostly_image(page: pdfium.PdfPage) -> bool:
    covered = 0.0
    for image in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]):
        left, bottom, right, top = image.get_bounds()
        covered += (right - left) * (top - bottom)
    return bool(covered > page.get_width() * page.get_height() / 2)


def _mend(broken: re.Match[str], vocabulary: set[str]) -> str:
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
