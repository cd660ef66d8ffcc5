"""reStructuredText, cut at its section titles. Stand-ins for directives and roles keep their words and run nothing."""

import re
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Directive, Parser, directives, roles
from docutils.statemachine import StringList

from ...core.errors import FormatError
from ...core.wording import clip, describe
from .sections import LINE, PARAGRAPH, Document, Prose, word_count


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_LEFT_TO_DOCUTILS = ("replace", "unicode", "list-table", "csv-table")
_WITHOUT_WORDS = _names(
    "index meta highlight highlightlang role default-role default-domain currentmodule py:currentmodule sectnum "
    "tabularcolumns testsetup testcleanup target-notes title program sectionauthor moduleauthor codeauthor"
)
_NAVIGATION = ("toctree", "contents")
# The text of these is in another file, in Python's docstrings, or in another markup.
_NOT_READ = re.compile(
    r"include|literalinclude|raw|auto(?:module|class|function|method|attribute|data|exception|summary)"
)
# The attributes by which a stand-in says what it has left out.
_UNREAD_DIRECTIVE = "not_read"
_MENU_TEXT = "navigation"
_CODE = _names("code code-block sourcecode doctest testcode testoutput ipython math productionlist graphviz mermaid")
# What follows the two colons is a setting, a language or a file. After "class" it is, in Sphinx, a signature.
_HEAD_IS_NO_TEXT = (_CODE - {"math", "productionlist"}) | _names(
    "image figure only ifconfig container rst-class cssclass grid grid-item"
)
_HEAD_IS_PROSE = ("admonition", "todo", "rubric", "topic", "sidebar")
_LEAD_INS = {
    "versionadded": "Added in version",
    "versionchanged": "Changed in version",
    "versionremoved": "Removed in version",
    "deprecated": "Deprecated since version",
    "seealso": "See also:",
    **{name: f"{name.title()}:" for name in _names("note warning tip hint important caution attention danger error")},
}
_OPTION = re.compile(r":([\w-]+):(?:\s+(.*)|$)")
# The options of docutils and Sphinx whose values are not shown. Any other option's may be.
_SETTINGS = _names(
    "alt align class name width widths height scale target figclass figwidth header-rows stub-columns number-lines "
    "lineno-start emphasize-lines dedent language module canonical label members exclude-members special-members "
    "private-members inherited-members member-order options skipif pyversion layout"
)
_TITLE_AND_TARGET = re.compile(r"(.+?)\s*(?<!\x00)<[^<>]*>", re.DOTALL)
_LITERAL_ROLES = ("", "code", "literal", "math", "samp", "file", "kbd", "command", "regexp")
_LOOK_UP_LOCK = threading.Lock()
_PARSER_SETTINGS = {
    "file_insertion_enabled": False,
    "raw_enabled": False,
    # Above the gravest message, so that none is printed and none stops the parser.
    "report_level": 5,
    "halt_level": 5,
    # A longer line would leave the whole document unread.
    "line_length_limit": 2**31,
}
_UNSEEN_NODES = (nodes.comment, nodes.substitution_definition, nodes.raw, nodes.pending)
_FIELDS_FOR_SPHINX = ("orphan", "tocdepth", "nocomments", "nosearch")
_ADORNMENT = re.compile(r"^([^\w\s])\1{2,}$", re.MULTILINE)
_ERROR = 3


def read_rest(source: str) -> Document:
    """The sections of a document. Nothing is included from other files, and no directive is run."""
    settings = frontend.get_default_settings(Parser)
    for name, value in _PARSER_SETTINGS.items():
        setattr(settings, name, value)
    tree = utils.new_document("", settings)
    writer = _TreeWriter(tree)
    try:
        with _any_markup():
            Parser().parse(source, tree)
        writer.write(tree, 0)
    except Exception as error:
        # Docutils meets some odd tables and deep nesting with errors of Python's own.
        raise FormatError(f"docutils cannot parse it ({clip(describe(error))}); correct its markup") from None
    gaps = []
    if writer.not_read:
        gaps.append(f"the text of {', '.join(sorted(writer.not_read))} is not read; name the built HTML to have it")
    return Document(writer.prose.finish(), tuple(gaps), left_out={"tables of contents": writer.words_of_navigation})


class _TreeWriter:
    """Writes the words of a parsed document as prose."""

    def __init__(self, tree: nodes.document) -> None:
        self.prose = Prose()
        # The directives whose text is elsewhere.
        self.not_read: set[str] = set()
        self.words_of_navigation = 0
        self._tree = tree

    def write(self, node: nodes.Node, depth: int) -> None:
        """Write a block that lies inside `depth` sections."""
        if not isinstance(node, nodes.Element):
            self.prose.words(node.astext())
        elif isinstance(node, nodes.system_message):
            self._rescue(node)
        elif isinstance(node, nodes.title) and isinstance(node.parent, nodes.section):
            self.prose.heading(depth, self._inline(node))
        elif isinstance(node, nodes.literal_block | nodes.doctest_block):
            self._block(node.astext())
        elif isinstance(node, nodes.field):
            self._field(node, depth)
        elif isinstance(node, nodes.option_group):
            self.prose.gap(LINE)
            self.prose.words(node.astext())
        elif isinstance(node, nodes.label):
            self.prose.gap(PARAGRAPH)
            self.prose.label(f"[{node.astext()}]")
        elif isinstance(node, _UNSEEN_NODES):
            return
        elif isinstance(node, nodes.TextElement):
            self._paragraph(node)
        else:
            self._container(node, depth)

    def _container(self, node: nodes.Element, depth: int) -> None:
        if _UNREAD_DIRECTIVE in node:
            self.not_read.add(node[_UNREAD_DIRECTIVE])
        self.words_of_navigation += word_count(node.get(_MENU_TEXT, ""))
        block: AbstractContextManager[None] = nullcontext()
        if isinstance(node, nodes.list_item):
            block = self.prose.item(_marker(node))
        elif isinstance(node, nodes.row):
            block = self.prose.row()
        elif isinstance(node, nodes.entry):
            self.prose.start_cell()
        with block:
            for child in node.children:
                self.write(child, depth + isinstance(node, nodes.section))
        if isinstance(node, nodes.table):
            self.prose.gap(PARAGRAPH)

    def _paragraph(self, node: nodes.Element) -> None:
        gap = PARAGRAPH
        if isinstance(node, nodes.line | nodes.term) or isinstance(node.parent, nodes.list_item | nodes.definition):
            gap = LINE
        self.prose.gap(gap)
        self.prose.words(self._inline(node))
        self.prose.gap(gap)

    def _block(self, text: str) -> None:
        self.prose.gap(PARAGRAPH)
        self.prose.verbatim(text.strip("\n"))
        self.prose.gap(PARAGRAPH)

    def _field(self, field: nodes.field, depth: int) -> None:
        name, body = field.children
        if name.astext() in _FIELDS_FOR_SPHINX:
            return
        with self.prose.item(f"{self._inline(name)}:"):
            self.write(body, depth)
        if not body.astext():
            self.prose.words(self._inline(name))
            self.prose.gap(LINE)

    def _rescue(self, message: nodes.system_message) -> None:
        """Keep the source of a block that the parser gave up on, without its complaint. A mere warning drops none."""
        if "csv-table" in message.astext() and message["level"] < _ERROR:
            self.not_read.add("csv-table")
        if message["level"] >= _ERROR:
            for source in message.findall(nodes.literal_block):
                self._block(_ADORNMENT.sub("", source.astext()))

    def _inline(self, node: nodes.Node, expanding: tuple[str, ...] = ()) -> str:
        """The words of running text. A substitution that is defined elsewhere, as in conf.py, stays as `|name|`."""
        if isinstance(node, nodes.substitution_reference):
            name = node["refname"]
            definition = self._tree.substitution_defs.get(self._tree.substitution_names.get(name.lower(), name))
            if definition is None or name in expanding or len(expanding) > 2:
                return f"|{name}|"
            return self._inline(definition, (*expanding, name))
        if isinstance(node, nodes.footnote_reference | nodes.citation_reference):
            return node.rawsource.removesuffix("_")
        if isinstance(node, nodes.Text):
            return node.astext()
        return "".join(self._inline(child, expanding) for child in node.children)


def _marker(item: nodes.list_item) -> str:
    items = item.parent
    if not isinstance(items, nodes.enumerated_list):
        return "-"
    number = items.get("start", 1) + items.index(item)
    if items["enumtype"] == "loweralpha":
        return f"{chr(ord('a') + number - 1)}."
    if items["enumtype"] == "upperalpha":
        return f"{chr(ord('A') + number - 1)}."
    return f"{number}."


class _AnyDirective(Directive):
    """A directive of docutils, Sphinx or an extension, read by its shape: a head, options and a body."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        # With its domain, since rst:role describes a role, where role only defines one.
        name = self.name.lower()
        if name in _WITHOUT_WORDS:
            return []
        container = nodes.container()
        if name in _NAVIGATION:
            container[_MENU_TEXT] = "\n".join(self.content)
            return [container]
        if _NOT_READ.fullmatch(name):
            container[_UNREAD_DIRECTIVE] = name
            if not name.startswith("auto"):
                return [container]
        head, options, body = self._parts()
        if "hide" in options:
            return []
        if name in _HEAD_IS_NO_TEXT:
            head = ""
        if name in _LEAD_INS:
            head = f"{_LEAD_INS[name]} {head}"
        if "`" in head or name in _HEAD_IS_PROSE or name in _LEAD_INS:
            container += self._paragraph(head)
        else:
            # A signature, whose asterisks are not emphasis.
            container += nodes.literal_block("", head)
        for key, value in options.items():
            if key not in _SETTINGS:
                container += self._paragraph(value)
        if name in _CODE:
            container += nodes.literal_block("", "\n".join(body))
        else:
            body.trim_left(_indentation(body))
            self.state.nested_parse(body, self.content_offset, container)
        return [container]

    def _parts(self) -> tuple[str, dict[str, str], StringList]:
        """The head, the options, and the body."""
        lines = list(self.content)
        first_line, _, rest = self.block_text.partition("\n")
        has_head = bool(first_line.partition("::")[2].strip())
        if not has_head and not rest.partition("\n")[0].strip():
            return "", {}, self.content
        is_code = self.name.lower() in _CODE
        end = 0
        while has_head and end < len(lines) and lines[end].strip() and not _OPTION.match(lines[end]):
            end += 1
            if is_code:
                break
        head = "\n".join(lines[:end])
        options: list[list[str]] = []
        while end < len(lines) and lines[end].strip():
            option = _OPTION.match(lines[end])
            if option:
                options.append([option[1], option[2] or ""])
            elif options and lines[end].startswith(" "):
                options[-1].append(lines[end])
            else:
                break
            end += 1
        return head, {key: " ".join(value) for key, *value in options}, self.content[end:]

    def _paragraph(self, text: str) -> nodes.paragraph:
        parts, _ = self.state.inline_text(text, self.lineno)
        return nodes.paragraph("", "", *parts)


def _indentation(lines: StringList) -> int:
    return min((len(line) - len(line.lstrip()) for line in lines if line.strip()), default=0)


def _any_role(name: str, source: str, text: str, *_: Any, **__: Any) -> tuple[list[nodes.Node], list[nodes.Node]]:
    """The words that Sphinx shows for a role: the title of `title <target>`, and the last name of `~a.b.name`."""
    name = (name or "").lower().rpartition(":")[2]
    if name in _LITERAL_ROLES:
        return [nodes.Text(utils.unescape(text, restore_backslashes=name == "math"))], []
    titled = _TITLE_AND_TARGET.fullmatch(text)
    if titled:
        text = titled[1]
    elif name in ("pep", "rfc"):
        text = f"{name.upper()} {text}"
    elif name in ("sup", "superscript") and text[:1].isdigit():
        text = f"^{text}"
    elif re.fullmatch(r"~[\w.]+(\(\))?", text):
        text = text[1:].rpartition(".")[2]
    elif re.match(r"![\w.-]", text):
        text = text[1:]
    return [nodes.Text(utils.unescape(text))], []


@contextmanager
def _any_markup() -> Iterator[None]:
    """While this lasts, docutils knows every directive and role. It has no hook for that, so Sphinx does the same."""
    with _LOOK_UP_LOCK:
        find_directive = directives.directive
        find_role = roles.role

        def directive(name: str, *context: Any) -> Any:
            if name.lower() in _LEFT_TO_DOCUTILS:
                return find_directive(name, *context)
            return _AnyDirective, []

        directives.directive = directive  # type: ignore[assignment]
        roles.role = lambda *_: (_any_role, [])  # type: ignore[assignment]
        try:
            yield
        finally:
            directives.directive = find_directive
            roles.role = find_role
