"""HTML pages, cut at their headings."""

import re
from collections.abc import Iterator
from pathlib import Path

import webencodings
from selectolax.lexbor import LexborHTMLParser, LexborNode

from ..decoding import read_bytes, read_text
from ..encoding_setting import UTF8
from .html_content import Layout, check_depth
from .sections import LINE, PARAGRAPH, SPACE, Document, Prose, word_count

_LEVELS = {"h1": 1, "h2": 2, "h3": 3, "h4": 4, "h5": 5, "h6": 6}
_PARAGRAPHS = "p pre blockquote table dl figure section article aside header footer details fieldset form hr address"
_LINES = "div br dt dd ul ol menu caption figcaption summary legend center hgroup main dialog"
_GAPS = {
    **dict.fromkeys([*_PARAGRAPHS.split(), *_LEVELS], PARAGRAPH),
    **dict.fromkeys(_LINES.split(), LINE),
    **dict.fromkeys(["button", "label", "img", "input", "option", "text"], SPACE),
}
# The heading of such a box ends with the box, and is not that of the text after it.
_BOXES = {"note", "tip", "warning", "caution", "important", "admonition", "alert", "callout"}
# XHTML may close any element in its start tag, where an HTML parser would take what follows to be inside it.
# To that parser </br> is a second line break.
_SELF_CLOSED = re.compile(r"<(?!br\b)([a-z][a-z0-9]*)(\s[^<>]*[\"'\s]|\s?)/>", re.IGNORECASE)
_XML_DECLARATION = re.compile(r"\s*<\?xml\s[^<>]*encoding\s*=\s*[\"']([\w-]+)")
_CHARSET = re.compile(r"charset\s*=\s*[\"']?([\w-]+)", re.IGNORECASE)
# A page declares its encoding within so many bytes.
_HEAD_BYTES = 2**16
# Browsers read these labels as a larger encoding. A declaration that can be read as ASCII is not in UTF-16.
_READ_AS = {"gbk": "gb18030", "utf-16le": UTF8, "utf-16be": UTF8, "replacement": None, "x-user-defined": None}


def html_source(path: Path) -> str:
    """The page as text, in the encoding that it declares."""
    return read_text(path, _declared_codec(read_bytes(path)))


def _declared_codec(data: bytes) -> str | None:
    """The parser is not left to decode: it replaces bad bytes, and reads a label as Python does, not as browsers do."""
    head = data[:_HEAD_BYTES].decode("latin-1")
    labels = []
    for meta in LexborHTMLParser(head).css("meta[charset], meta[http-equiv=content-type i]"):
        labels += [meta.attrs.get("charset") or "", *_CHARSET.findall(meta.attrs.get("content") or "")]
    if xml := _XML_DECLARATION.match(head):
        labels.insert(0, xml[1])
    encoding = next(filter(None, map(webencodings.lookup, labels)), None)
    return _READ_AS.get(encoding.name, encoding.codec_info.name) if encoding else None


def read_html(source: str) -> Document:
    """The sections of the page's content, and the text around it. Its <title> stands in for a missing <h1>."""
    source = _SELF_CLOSED.sub(r"<\1\2></\1>", source)
    check_depth(source)
    page = LexborHTMLParser(source, scripting=True)
    has_moved = page.css_first("head > meta[http-equiv=refresh i][content^='0;']") is not None
    if has_moved or page.body is None:
        return Document(())
    title = page.css_first("title:not(svg title)")
    layout = Layout(page.body)
    if title is None or any(root.css_first("h1") is not None for root in layout.content):
        content = Prose()
    else:
        content = Prose(" ".join(title.text().split()))
    around = Prose(has_sections=False)
    for prose, roots in ((content, layout.content), (around, layout.around)):
        for root in roots:
            _write(root, prose)
    text_around = "".join(section.text for section in around.finish())
    left_out = {"menus and controls": word_count(" ".join(layout.left_out))}
    return Document(content.finish(), around=text_around, left_out=left_out)


def _write(root: LexborNode, prose: Prose) -> None:
    """Walk the tree with a stack, since tags that are never closed nest deeper than Python's calls may."""
    numbers: dict[int, int] = {}
    stack = [iter([root])]
    while stack:
        node = next(stack[-1], None)
        if node is None:
            stack.pop()
        elif node.is_text_node:
            prose.words(node.text_content or "")
        elif node.is_element_node:
            stack.append(_element(node, prose, numbers))
    prose.gap(LINE)


def _element(node: LexborNode, prose: Prose, numbers: dict[int, int]) -> Iterator[LexborNode]:
    """Write what stands before and after an element's children, and between them yield those that are to be read."""
    tag = node.tag or ""
    children = node.iter(include_text=True)
    gap = _GAPS.get(tag, "")
    if tag == "p" and node.parent is not None and node.parent.tag in ("li", "dd"):
        gap = LINE
    prose.gap(gap)
    if tag in _LEVELS and prose.has_sections and _is_heading(node):
        prose.heading(_LEVELS[tag], _text_with_lines(node))
    elif tag == "pre":
        prose.verbatim(_text_with_lines(node).strip("\n").rstrip())
    elif tag in ("li", "tr"):
        with prose.row() if tag == "tr" else prose.item(_marker(node, numbers)):
            yield from children
    else:
        if tag in ("td", "th"):
            prose.start_cell()
        elif tag == "sup" and re.match(r"[-−]?\d", node.text()):
            # Or ten cubed would read 103.
            prose.words("^")
        yield from children
    prose.gap(gap)


def _is_heading(node: LexborNode) -> bool:
    if node.css_first("p, pre, table, ul, ol") is not None:
        # It was never closed, and holds the text that follows it.
        return False
    box = node.parent
    return box is None or _BOXES.isdisjoint((box.attrs.get("class") or "").split()) or node.tag in ("h1", "h2")


def _text_with_lines(node: LexborNode) -> str:
    """An element's text as it stands, with the line ends that highlighters write as <br> or as a <div> a line."""
    pieces = [""]
    for part in node.traverse(include_text=True):
        if part.is_text_node:
            pieces.append(part.text_content or "")
        elif part.tag == "br" or (part.tag in ("div", "p") and not pieces[-1].endswith("\n")):
            pieces.append("\n")
    return "".join(pieces)


def _marker(item: LexborNode, numbers: dict[int, int]) -> str:
    """The bullet or the number of an item. `numbers` has the next number of each list."""
    parent = item.parent
    if parent is None or parent.tag != "ol":
        return "-"
    start = parent.attrs.get("start") or ""
    if not re.fullmatch(r"[0-9]{1,9}", start):
        start = "1"
    number = numbers.get(parent.mem_id, int(start))
    numbers[parent.mem_id] = number + 1
    return f"{number}."
