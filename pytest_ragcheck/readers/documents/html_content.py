"""The parts of an HTML page: its content, the text around that, and its menus and controls."""

import re
from collections import Counter

from selectolax.lexbor import LexborNode

from ...errors import InputError

# The parser's time grows with a page's size times its depth. Browsers stop nesting at about 500.
MAX_DEPTH = 5000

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


class Layout:
    """A parsed page, taken apart. Each word that a reader sees is in `content`, in `around` or in `left_out`."""

    def __init__(self, body: LexborNode) -> None:
        self.left_out = [node.attrs.get("value") or "" for node in body.css("input[value]:not([type=hidden i])")]
        _detached(body.css(_UNSEEN))
        _detached([link for link in body.css("a[href*='#']") if _PERMALINK_MARK.fullmatch(link.text())])
        # A <nav> that was never closed holds the rest of the page.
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
    """Whether a header or footer holds no article. One that was never closed holds the whole page."""
    return node.css_first("article, section, h1 ~ h2 ~ p, h2 ~ p ~ h2") is None


def _is_menu(node: LexborNode) -> bool:
    """Whether it is named like a menu and is mostly links. The name alone will not do: a sidebar may hold prose."""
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
    """A block with a paragraph of prose is not, however long a menu stands in it too."""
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


def check_depth(source: str) -> None:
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
        if len(stack) > MAX_DEPTH:
            line = source.count("\n", 0, tag.start()) + 1
            raise InputError(f"at line {line} its elements are nested more than {MAX_DEPTH:,} deep; close its tags")
