"""Stand-ins for the directives and roles of reStructuredText, which keep their words and run nothing."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from docutils import nodes, utils
from docutils.parsers.rst import Directive, directives, roles
from docutils.statemachine import StringList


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
NOT_READ = "not_read"
NAVIGATION = "navigation"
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
            container[NAVIGATION] = "\n".join(self.content)
            return [container]
        if _NOT_READ.fullmatch(name):
            container[NOT_READ] = name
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
def any_markup() -> Iterator[None]:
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
