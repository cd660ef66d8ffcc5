"""The part of an HTML page that is its own content, without what the site puts around it."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

_NEVER_CONTENT = (
    "script, style, template, noscript, iframe, svg, canvas, audio, video, select, annotation, rp, rt, title, "
    "nav, [role=navigation], [role=search], [role=banner], [role=contentinfo], span[aria-hidden=true], "
    # What DocBook and Sphinx add.
    "button[class*=copy i], .navheader, .navfooter, .viewcode-link, .viewcode-back"
)
_AROUND_THE_PAGE = (
    "header, footer, [role=complementary], #page-header, #footer, #sidebar, #hd, #ft, "
    "div.footer, .site-header, .site-footer"
)
_HOLDS_CONTENT = ("main", "article", "section", "blockquote", "figure", "table")
_MAY_BE_MENU = "aside, div[class], div[id], ul[class], ul[id], ol[class], table[class], p[class], a[class]"
_MENU_NAME = re.compile(
    r"(?:^|[\s_-])(?:nav|navbar|navigation|menu|sidebar|sphinxsidebar|breadcrumbs?|toc|toctree|contents|pagination"
    r"|header|footer|skip|quickview|toplang|bottomlang)(?:$|[\s_-])",
    re.IGNORECASE,
)
_FEWEST_WORDS_OF_PROSE = 15
# The last range is where fonts of icons keep their signs.
_PERMALINK_MARK = re.compile("[\\s¶§#🔗⚓\u200b\ufe0e\ufe0f\ue000-\uf8ff]*")


def main_content(page: LexborHTMLParser) -> list[LexborNode]:
    """The elements that the page marks as main, or else its body. All that is not content is taken out of them."""
    if page.body is None:
        return []
    _remove(page.body.css(_NEVER_CONTENT), page.body)
    _remove([node for node in page.body.css(".linenos, .lineno") if _is_line_numbers(node)], page.body)
    roots: list[LexborNode] = []
    for node in page.body.css("main, [role=main]"):
        if not _is_inside(node, roots) and node.text().strip():
            roots.append(node)
    if not roots:
        roots = [page.body]
        _remove([node for node in page.body.css(_AROUND_THE_PAGE) if _is_around_the_page(node)], page.body)
        _remove(_links_above_the_text(page.body), page.body)
    for root in roots:
        _remove([link for link in root.css("a[href*='#']") if _PERMALINK_MARK.fullmatch(link.text())], root)
        _remove([node for node in root.css(_MAY_BE_MENU) if _is_menu(node)], root)
    return roots


def _remove(nodes: list[LexborNode], root: LexborNode) -> None:
    for node in reversed(nodes):
        if node.mem_id != root.mem_id:
            node.decompose(recursive=False)


def _is_inside(node: LexborNode, others: list[LexborNode]) -> bool:
    ids = {other.mem_id for other in others}
    above: LexborNode | None = node
    while above is not None and above.mem_id not in ids:
        above = above.parent
    return above is not None


def _is_line_numbers(node: LexborNode) -> bool:
    """Pygments gives its class to the numbers, and some other highlighters to the code that has them."""
    return not any(character.isalpha() for character in node.text())


def _is_around_the_page(node: LexborNode) -> bool:
    """Whether a header or footer is the site's, and not that of an article."""
    above = node.parent
    while above is not None:
        if above.tag in _HOLDS_CONTENT:
            return False
        above = above.parent
    # A header that was never closed holds the whole page.
    return node.css_first("article, section, h1 ~ h2 ~ p, h2 ~ p ~ h2") is None


def _is_menu(node: LexborNode) -> bool:
    """Whether it is named like a menu and is mostly links. The name alone will not do: a sidebar may hold prose."""
    names = f"{node.attrs.get('class') or ''} {node.id or ''}"
    if node.tag != "aside" and not _MENU_NAME.search(names):
        return False
    if node.tag == "a":
        return "skip" in names
    if node.css_first("h1") is not None or "footnote" in names:
        return False
    heading = node.css_first("h2, h3, h4, h5, h6")
    if heading is not None and len(node.css("a[href]")) == 1:
        # A heading that links to itself.
        return False
    return _is_mostly_links(node)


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
    for paragraph in node.css("p"):
        if len(paragraph.text(deep=False).split()) >= _FEWEST_WORDS_OF_PROSE:
            return False
    linked = sum(len(link.text(strip=True)) for link in node.css("a[href]"))
    return linked > 0.7 * len(node.text(strip=True))
