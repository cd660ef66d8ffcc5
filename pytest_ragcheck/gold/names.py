"""When two names are those of one document: paths, titles and URLs.

Every name has two forms. `as_path` is without what can never make another document, such as a URL's scheme, and only
that form earns credit. `plain` is also without what seldom does, such as letter case: it serves hints, and keeps a
forbidden document from passing under another spelling.
"""

import posixpath
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from urllib.parse import unquote

EXTENSIONS = "pdf|docx?|odt|rtf|txt|text|mdx?|markdown|re?st|adoc|tex|x?html?|xml|jsonl?|ya?ml|[ct]sv|xlsx?|pptx?"
EXTENSIONS += "|ipynb|epub|eml"
_FILE = re.compile(rf"(?<=[^/\\])\.(?:{EXTENSIONS})\Z", re.IGNORECASE)
_FOLDER_OR_EXTENSION = re.compile(r"[/\\]|\.[A-Za-z]\w{0,9}\Z")
_IDLE_STEPS = re.compile(r"/(?:\.?/)+")
# In other schemes, such as s3, a # or a % is a character of the key.
_URL = re.compile(r"(https?|file)://([^/?#]*)(.*)", re.IGNORECASE | re.DOTALL)
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}
_WEB = "https://"
# Most sites, but not all, serve the same page with and without these.
_SITE_ALIAS = re.compile(r"^www\.|/index\.html?$")
# The escapes of # % & / = and ?, which would mean something else if they were decoded.
_DELIMITER = re.compile("(%(?:2[356f]|3[df]))", re.IGNORECASE)
PIECE_WORD = r"(?:chunk|part|page|passage|para|section|seg|split|node)"
# What a chunker puts after a document's name. "refund-policy" is no piece of "refund", but "refund-2" may be.
_PIECE = re.compile(rf"[#:/\\|@?\[~]|[\W_]+(?:{PIECE_WORD}|[cps])?[\W_]*\d|[\W_]+[0-9a-f]{{8}}", re.IGNORECASE)


def is_same_document(named: str, found: str | None) -> bool:
    """Whether `found` is the document that a case has `named`, perhaps under more folders or on a site."""
    if found is None:
        return False
    if is_whole_name(named, found):
        return True
    path, section = _parse(found)
    readings = [as_path(named)]
    if is_url(found) and not is_url(named):
        link, part = _parse_link(named.removeprefix("/"))
        # With another fragment it may be the id of one chunk, as kiln.md#3 is.
        if part in ("", section):
            readings.append(link)
    for wanted in readings:
        # Document 7 is not report/7, which is more likely the seventh chunk of a report.
        if path.endswith(wanted) and wanted in endings(path) and not wanted.isdigit():
            return True
    return False


def is_whole_name(named: str, found: str) -> bool:
    """Whether two names differ only in spelling. A URL that was `found` may be without its scheme."""
    if named == found:
        return True
    wanted, part = _parse(named)
    path, section = _parse(found)
    return wanted in (path, _WEB + path) and not _differ(part, section)


def is_path(name: str) -> bool:
    """Whether a name has a folder or an extension. A title such as IP has neither, and is not the end of TCP/IP."""
    return _FOLDER_OR_EXTENSION.search(name) is not None


def as_path(name: str) -> str:
    """The one form of all the spellings of a document's whole name."""
    return _parse(name)[0]


def is_url(name: str) -> bool:
    """Whether the name is an http, https or file URL."""
    return _URL.match(name) is not None


def section_of(name: str) -> str:
    """The part of a page that a URL's fragment names, or ""."""
    return _parse(name)[1]


def is_file_name(name: str) -> bool:
    """Whether the name ends as the file of a document does."""
    return _FILE.search(name) is not None


def without_extension(name: str) -> str:
    """The name without the extension of a document's file, also where a piece's number follows it."""
    path, mark, piece = name.partition("#")
    return _FILE.sub("", path) + mark + piece


def plain(name: str) -> str:
    """The name's path without letter case, escapes, a leading slash or a scheme."""
    if name.isalnum() and name.isascii():
        return name.lower()
    return _tidied(unquote(as_path(name.strip())).removeprefix(_WEB)).casefold().strip("/")


def search_keys(name: str) -> list[str]:
    """The plain forms, with no extension, in which another name for this document may end."""
    link, _ = _parse_link(name)
    return sorted({without_extension(plain(name)), without_extension(plain(link))})


def bare_name(name: str) -> str:
    """The last part of the plain name, without its extension."""
    stem, extension = posixpath.splitext(posixpath.basename(plain(name)))
    # The end of "v1.2" is no extension.
    if extension[1:2].isalpha():
        return stem
    return stem + extension


def may_be_same(name: str, found: str) -> bool:
    """Whether two names could be one document's, but for folders, an extension, letter case or what a link adds."""
    first = plain(name)
    second = plain(found)
    # A link may have no host, as /help/kiln#cooling.
    if "/" in second or is_url(found) or is_file_name(second.partition("#")[0]):
        second = posixpath.normpath(second)
        if "#" not in first and "#/" not in second:
            second = second.partition("#")[0]
        if "?" not in first:
            second = second.partition("?")[0]
    if "://" in found:
        first, second = (_SITE_ALIAS.sub("", path) for path in (first, second))
    if is_file_name(first) != is_file_name(second):
        first = without_extension(first)
        second = without_extension(second)
    return is_same_document(first, second) or is_same_document(second, first)


def may_be_piece(id: str, name: str) -> bool:
    """Whether the id is the name and then a piece of that document, as kb/hr/pay.md#3 is for hr/pay.md."""
    text = plain(id)
    for mark in re.finditer(r"(?<=.)[\W_]", text):
        start = text[: mark.start()]
        rest = text[mark.start() :]
        if rest.startswith("/") and not is_file_name(start):
            # The folder hr of hr/faq#1 is not the document kb/hr.md.
            if is_same_document(plain(name), start):
                return True
        elif (is_file_name(start) or _PIECE.match(rest)) and may_be_same(name, start):
            return True
    return False


def may_lie_under(found: str, name: str) -> bool:
    """Whether the name is meant as a folder or a pattern, such as hr/ or hr/*.md, that takes in what was found."""
    if "*" in name:
        pattern = plain(name)
    elif name.endswith(("/", "\\")) and "://" not in name:
        pattern = f"{plain(name)}/*"
    else:
        return False
    return fnmatchcase(f"/{plain(found)}", f"*/{pattern}")


def endings(path: str) -> Iterator[str]:
    """The path without its first folder, without its first two, and so on. A URL's query has no folders."""
    last = len(path)
    if path.startswith(_WEB):
        path = path.removeprefix(_WEB)
        last = len(path.partition("?")[0])
        yield path
    for slash in re.finditer("/", path[:last]):
        yield path[slash.end() :]


@lru_cache(maxsize=65_536)
def _parse(name: str) -> tuple[str, str]:
    """A name's path, and its section if it is a URL that has one."""
    url = _URL.fullmatch(name.strip())
    if url is None:
        return _tidied(name), ""
    scheme, host = url[1].lower(), url[2].lower()
    path, section = _parse_link(url[3])
    if scheme == "file":
        # A host is the first folder of a share's path, and a drive's letter has no slash before it.
        path = path if host in ("", "localhost") else f"/{host}{path}"
        return re.sub("^/(?=[A-Za-z]:)", "", path), section
    host = host.rpartition("@")[2].removesuffix(_DEFAULT_PORTS[scheme]).removesuffix(".")
    with suppress(UnicodeError):
        host = host.encode().decode("idna")
    return _WEB + host + path, section


def _parse_link(link: str) -> tuple[str, str]:
    """The page and the section that a URL names after its host."""
    address, _, fragment = link.partition("#")
    path, _, query = address.partition("?")
    page = posixpath.normpath(_tidied(_decoded(path))).rstrip("/") if path else ""
    if query:
        parameters = _decoded(query.replace("+", " ")).split("&")
        page += "?" + "&".join(sorted(parameters, key=lambda parameter: parameter.partition("=")[0]))
    # A site that is routed in the browser names its pages #/page or #!page.
    if fragment.startswith(("/", "!")):
        route, _, fragment = fragment.partition("#")
        if route.strip("!/"):
            page += f"#/{_decoded(route.strip('!/'))}"
    # What follows :~: is text for the browser to highlight.
    return page, _decoded(fragment.partition(":~:")[0])


def _decoded(text: str) -> str:
    parts = _DELIMITER.split(text)
    parts[::2] = [unquote(part, errors="backslashreplace") for part in parts[::2]]
    parts[1::2] = [escape.upper() for escape in parts[1::2]]
    return unicodedata.normalize("NFC", "".join(parts))


def _tidied(path: str) -> str:
    """The path with forward slashes, without steps that lead nowhere, and composed, since macOS decomposes names."""
    path = unicodedata.normalize("NFC", path).replace("\\", "/")
    return _IDLE_STEPS.sub("/", path).removeprefix("./").removesuffix("/") or path


def _differ(section: str, other: str) -> bool:
    """Whether two sections of a page are not the same. An empty one is the whole page, which has them all."""
    return bool(section and other) and section.casefold() != other.casefold()
