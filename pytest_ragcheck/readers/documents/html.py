"""HTML pages, cut at their headings.

A page is first taken apart into its content, the text around that, and its menus and controls. Only the content has
sections. The text around it is kept unless other pages have it too, and menus are counted and left out.
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import webencodings
from selectolax.lexbor import LexborHTMLParser, LexborNode

from ...core.errors import TooLargeError
from ..decoding import UTF8, line_at, read_bytes, read_text
from .sections import LINE, PARAGRAPH, SPACE, Document, Prose, word_count

# The parser's time grows with a page's size times its depth. Browsers stop nesting at about 500.
_MAX_DEPTH = 5000

_UNSEEN = (
    "script, style, template, noscript, iframe, canvas, audio, video, datalist, annotation, rp, title, "
    "svg desc, svg metadata"
)
_MAIN = "main, [role=main]"
# DocBook has classes in place of <nav>, and Sphinx adds links to the source.
_MENUS_AND_CONTROLS = (
    "nav, [role=navigation], [role=search], .navheader, .navfooter, "
    "rt, span[aria-hidden=true], button[class*=copy i], .viewcode-link, .viewcode-back"
)
_BESIDE_THE_TEXT = "svg, select, [role=banner], [role=contentinfo]"
_HEADER_OR_FOOTER = (
    ":is(header, footer, [role=complementary], #page-header, #footer, #sidebar, #hd, #ft, div.footer, .site-header, "
    ".site-footer):not(:is(main, article, section, blockquote, figure, table) *)"
)
_MAY_BE_MENU = "aside, div[class], div[id], ul[class], ul[id], ol[class], table[class], p[class], a[class*=skip]"
_MENU_NAME = re.compile(
    r"(?:^|[\s_-])(?:nav|navbar|navigation|menu|sidebar|sphinxsidebar|breadcrumbs?|toc|toctree|contents|pagination"
    r"|header|footer|skip|quickview|toplang|bottomlang)(?:$|[\s_-])",
    re.IGNORECASE,
)
_FEWEST_WORDS_OF_PROSE = 15
# The last range is where fonts of icons keep their signs.
_PERMALINK_MARK = re.compile("[\\s¶§#🔗⚓\u200b\ufe0e\ufe0f\ue000-\uf8ff]*")

_TAG = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style|textarea)\b.*?(?:</\1|\Z)|<(/?)([a-z][^\s/<>]*+)[^<>]*+>",
    re.IGNORECASE | re.DOTALL,
)
_NEVER_NESTED = re.compile("a|area|base|body|br|col|embed|head|hr|html|img|input|link|meta|param|source|track|wbr")
# The next of these closes the one before, and the inline elements that were left open in it.
_END_IS_OPTIONAL = re.compile("caption|colgroup|dd|dt|li|optgroup|option|p|rp|rt|tbody|td|tfoot|th|thead|tr")
_INLINE = re.compile("b|big|cite|code|em|font|i|kbd|nobr|s|small|span|strike|strong|sub|sup|tt|u|var")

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


def read_html(source: str) -> Document:
    """The sections of the page's content, and the text around it. Its <title> replaces a missing <h1>."""
    source = _SELF_CLOSED.sub(r"<\1\2></\1>", source)
    _check_depth(source)
    page = LexborHTMLParser(source, scripting=True)
    has_moved = page.css_first("head > meta[http-equiv=refresh i][content^='0;']") is not None
    if has_moved or page.body is None:
        return Document(())
    title = page.css_first("title:not(svg title)")
    layout = _Layout(page.body)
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


class _Layout:
    """A parsed page, taken apart. Each word that a reader sees is in `content`, in `around` or in `left_out`."""

    def __init__(self, body: LexborNode) -> None:
        self.left_out = [node.attrs.get("value") or "" for node in body.css("input[value]:not([type=hidden i])")]
        _detached(body.css(_UNSEEN))
        _detached([link for link in body.css("a[href*='#']") if _PERMALINK_MARK.fullmatch(link.text())])
        # A <nav> that was never closed contains the rest of the page.
        self._leave_out([node for node in body.css(_MENUS_AND_CONTROLS) if node.css_first(_MAIN) is None])
        # Pygments gives its class to the numbers, and some other highlighters to the code that has them.
        self._leave_out([node for node in body.css(".linenos, .lineno") if not any(map(str.isalpha, node.text()))])
        self.around = _detached(body.css(_BESIDE_THE_TEXT))
        self.content = [node for node in body.css(f":is({_MAIN}):not(:is({_MAIN}) *)") if node.text().strip()]
        if not self.content:
            self.content = [body]
            self.around += _detached([node for node in body.css(_HEADER_OR_FOOTER) if _is_of_the_site(node)])
            self._leave_out(_links_above_the_text(body))
        elif _detached(self.content):
            self.around.insert(0, body)
        for root in self.content:
            self._leave_out([node for node in root.css(_MAY_BE_MENU) if node.mem_id != root.mem_id and _is_menu(node)])
        for root in self.around:
            self._leave_out(_links_in_no_sentence(root))

    def _leave_out(self, nodes: list[LexborNode]) -> None:
        self.left_out += [node.text(separator=" ") for node in _detached(nodes)]


def _detached(nodes: list[LexborNode]) -> list[LexborNode]:
    """The elements, each taken out of the page and out of the others. The page's body stays."""
    nodes = list({node.mem_id: node for node in nodes if node.tag != "body"}.values())
    for node in nodes:
        node.decompose(recursive=False)
    return nodes


def _is_of_the_site(node: LexborNode) -> bool:
    """Whether a header or footer contains no article. One that was never closed contains the whole page."""
    return node.css_first("article, section, h1 ~ h2 ~ p, h2 ~ p ~ h2") is None


def _is_menu(node: LexborNode) -> bool:
    """Whether it is named like a menu and is mostly links. The name alone will not do: a sidebar may have prose."""
    names = f"{node.attrs.get('class') or ''} {node.id or ''}"
    if (node.tag != "aside" and not _MENU_NAME.search(names)) or "footnote" in names:
        return False
    is_linked_heading = node.css_first("h2, h3, h4, h5, h6") is not None and len(node.css("a[href]")) == 1
    return not is_linked_heading and node.css_first("h1") is None and _is_mostly_links(node)


def _links_above_the_text(body: LexborNode) -> list[LexborNode]:
    """The blocks of links before the first heading, which are menus and breadcrumbs whatever they are named."""
    found: list[LexborNode] = []
    for node in body.traverse():
        if node.tag in ("h1", "h2", "h3"):
            return [block for block in found if block.css_first("h1, h2, h3") is None and _is_mostly_links(block)]
        if node.tag in ("div", "ul", "table"):
            found.append(node)
    return []


def _is_mostly_links(node: LexborNode) -> bool:
    """Whether most of a block's text is links. One with a paragraph of prose is not, however long its menu is."""
    if any(len(paragraph.text(deep=False).split()) >= _FEWEST_WORDS_OF_PROSE for paragraph in node.css("p")):
        return False
    linked = sum(len(link.text(strip=True)) for link in node.css("a[href]"))
    return linked > 0.7 * len(node.text(strip=True))


def _links_in_no_sentence(root: LexborNode) -> list[LexborNode]:
    """The links that have no word beside them in their paragraph, item or other block."""
    links = []
    has_words: dict[int, bool] = {}
    for link in root.css("a[href]"):
        block = link.parent or root
        if _INLINE.fullmatch(block.tag or ""):
            block = block.parent or root
        if block.mem_id not in has_words:
            has_words[block.mem_id] = any(map(str.isalpha, block.text(deep=False)))
        if not has_words[block.mem_id]:
            links.append(link)
    return links


def _check_depth(source: str) -> None:
    """Refuse a page that has too many elements open at once. It is counted from the tags, before the slow parse."""
    stack: list[str] = []
    times_open: Counter[str] = Counter()
    for tag in _TAG.finditer(source):
        name = (tag[3] or "").lower()
        if not name or _NEVER_NESTED.fullmatch(name):
            continue
        if _END_IS_OPTIONAL.fullmatch(name):
            while stack and _INLINE.fullmatch(stack[-1]):
                times_open[stack.pop()] -= 1
        elif not tag[2]:
            stack.append(name)
            times_open[name] += 1
        elif times_open[name]:
            # An end tag closes what is open inside its element, but an inline one closes no block.
            before = times_open[name]
            while times_open[name] == before and (_INLINE.fullmatch(stack[-1]) or not _INLINE.fullmatch(name)):
                times_open[stack.pop()] -= 1
        if len(stack) > _MAX_DEPTH:
            problem = f"at line {line_at(source, tag.start())} its elements are nested more than {_MAX_DEPTH:,} deep"
            raise TooLargeError(f"{problem}; close its tags")


def _declared_codec(data: bytes) -> str | None:
    """The codec that a page declares. The parser would replace bad bytes, and not read a label as browsers do."""
    head = data[:_HEAD_BYTES].decode("latin-1")
    labels = []
    for meta in LexborHTMLParser(head).css("meta[charset], meta[http-equiv=content-type i]"):
        labels += [meta.attrs.get("charset") or "", *_CHARSET.findall(meta.attrs.get("content") or "")]
    if xml := _XML_DECLARATION.match(head):
        labels.insert(0, xml[1])
    encoding = next(filter(None, map(webencodings.lookup, labels)), None)
    return _READ_AS.get(encoding.name, encoding.codec_info.name) if encoding else None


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
    """Write what comes before and after an element's children, and between them yield those that are to be read."""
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
        # It was never closed, and contains the text that follows it.
        return False
    box = node.parent
    return box is None or _BOXES.isdisjoint((box.attrs.get("class") or "").split()) or node.tag in ("h1", "h2")


def _text_with_lines(node: LexborNode) -> str:
    """An element's text as it is, with the line ends that highlighters write as <br> or as a <div> a line."""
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
