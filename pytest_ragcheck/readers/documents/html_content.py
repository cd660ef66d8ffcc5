"""What each part of an HTML page is, by its own markup: content, the frame around it, or navigation.

Nothing is judged by its looks. Only links of navigation and a few controls are left out, and their words are counted.
"""

import re
from collections import Counter
from enum import Enum, auto

from selectolax.lexbor import LexborHTMLParser, LexborNode

from ...errors import InputError

# The parser's time grows with a page's size times its depth. Browsers stop nesting at about 500.
MAX_DEPTH = 5000

_UNSEEN = (
    "script, style, template, noscript, iframe, canvas, audio, video, datalist, annotation, rp, title, "
    "svg desc, svg metadata"
)
# These stand inside a sentence, a signature or code, and a quote would not have them. Sphinx adds the last two.
_CONTROLS = "rt, button[class*=copy i], .viewcode-link, .viewcode-back"
# DocBook has classes in place of <nav>.
_NAVIGATION = "nav, [role=navigation], [role=doc-toc], .navheader, .navfooter"
_MAIN = "main, [role=main]"
_FRAME = "header, footer, [role=banner], [role=contentinfo], [role=complementary], [role=search]"
_ARTICLES = ("article", "section", "blockquote", "figure", "table")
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


class Part(Enum):
    """Where an element stands."""

    # Inside <main> or an article, where a header or footer is content too.
    ARTICLE = auto()
    # Elsewhere in a page that has no <main>.
    BODY = auto()
    # Outside <main>, or in the page's header or footer. It may be the site's, and may be this page's alone.
    FRAME = auto()
    NAVIGATION = auto()


class Layout:
    """The parts of a parsed page. Making one takes out of the page what is not seen, and its controls."""

    def __init__(self, page: LexborHTMLParser, body: LexborNode) -> None:
        for node in reversed(body.css(_UNSEEN)):
            node.decompose(recursive=False)
        # The text that a reader sees and that is in no passage.
        self.left_out: list[str] = []
        for node in reversed(body.css(_CONTROLS)):
            self._take_out(node)
        for node in reversed(body.css(".linenos, .lineno")):
            # Pygments gives its class to the numbers, and some other highlighters to the code that has them.
            if not any(character.isalpha() for character in node.text()):
                self._take_out(node)
        for link in reversed(body.css("a[href*='#']")):
            if _PERMALINK_MARK.fullmatch(link.text()):
                link.decompose(recursive=False)

        mains = page.css(_MAIN)
        if not any(node.text().strip() for node in mains):
            mains = []
        self.top = Part.FRAME if mains else Part.BODY
        self._mains = {node.mem_id for node in mains}
        self._navigation = {node.mem_id for node in body.css(_NAVIGATION)}
        self._frame = {node.mem_id for node in body.css(_FRAME)}
        headings = body.css("h1")
        self.has_heading = any(node.css_first("h1") is not None for node in mains or [body])
        # A header that has the page's only <h1> is the start of its content.
        above = headings[0].parent if len(headings) == 1 else None
        while above is not None:
            self._frame.discard(above.mem_id)
            above = above.parent

    def part_of(self, node: LexborNode, around: Part) -> Part:
        """Where an element stands, given where its parent does."""
        if node.mem_id in self._mains:
            return Part.ARTICLE
        if node.mem_id in self._navigation:
            return Part.NAVIGATION
        if around is Part.BODY and node.mem_id in self._frame:
            return Part.FRAME
        if around is Part.BODY and node.tag in _ARTICLES:
            return Part.ARTICLE
        return around

    def _take_out(self, node: LexborNode) -> None:
        self.left_out.append(node.text())
        node.decompose(recursive=False)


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
