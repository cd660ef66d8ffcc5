"""reStructuredText, cut at its section titles."""

import re

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Parser

from ...errors import InputError
from ...text.wording import clip, describe
from .prose import LINE, PARAGRAPH, Prose
from .rest_markup import NAVIGATION, NOT_READ, any_markup
from .sections import Document, word_count

_SETTINGS = {
    "file_insertion_enabled": False,
    "raw_enabled": False,
    # Above the gravest message, so that none is printed and none stops the parser.
    "report_level": 5,
    "halt_level": 5,
    # A longer line would leave the whole document unread.
    "line_length_limit": 2**31,
}
_WITHOUT_WORDS = (nodes.comment, nodes.substitution_definition, nodes.raw, nodes.pending)
_FIELDS_FOR_SPHINX = ("orphan", "tocdepth", "nocomments", "nosearch")
_ADORNMENT = re.compile(r"^([^\w\s])\1{2,}$", re.MULTILINE)
_ERROR = 3


def read_rest(source: str) -> Document:
    """The sections of a document. Nothing is included from other files, and no directive is run."""
    settings = frontend.get_default_settings(Parser)
    for name, value in _SETTINGS.items():
        setattr(settings, name, value)
    tree = utils.new_document("", settings)
    writer = _TreeWriter(tree)
    try:
        with any_markup():
            Parser().parse(source, tree)
        writer.write(tree, 0)
    except Exception as error:
        # Docutils meets some odd tables and deep nesting with errors of Python's own.
        raise InputError(f"docutils cannot parse it ({clip(describe(error))}); correct its markup") from None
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
            self.prose.start_item(f"[{node.astext()}]")
        elif isinstance(node, _WITHOUT_WORDS):
            return
        elif isinstance(node, nodes.TextElement):
            self._paragraph(node)
        else:
            self._container(node, depth)

    def _container(self, node: nodes.Element, depth: int) -> None:
        if NOT_READ in node:
            self.not_read.add(node[NOT_READ])
        self.words_of_navigation += word_count(node.get(NAVIGATION, ""))
        if isinstance(node, nodes.section):
            depth += 1
        elif isinstance(node, nodes.list_item):
            self.prose.start_item(_marker(node))
        elif isinstance(node, nodes.row):
            self.prose.start_row()
        elif isinstance(node, nodes.entry):
            self.prose.start_cell()
        for child in node.children:
            self.write(child, depth)
        if isinstance(node, nodes.list_item):
            self.prose.end_item()
        elif isinstance(node, nodes.row):
            self.prose.end_row()
        elif isinstance(node, nodes.table):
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
        if name.astext() not in _FIELDS_FOR_SPHINX:
            self.prose.start_item(f"{self._inline(name)}:")
            self.write(body, depth)
            if not body.astext():
                self.prose.end_item()
                self.prose.words(self._inline(name))
            self.prose.end_item()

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
