"""What no output may show: credentials always, and the text of passages if the run asks for that.

A credential is known by the name that it is given under, by its place in a URL, or because an option or an environment
variable with such a name has it as its value. A value that the settings read as ${NAME} is shown as that, whatever its
name. Messages are worded everywhere and in several threads, so what a run hides is kept here, for as long as it is
inside `hiding`.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote, urlsplit

MASK = "***"
# What may stand in the place of a secret. A text may have the same of its own.
MASKS = re.compile(r"\*\*\*|\$\{\w+\}")

# Most count only at the end of a name, so that `max_tokens`, `token_budget` and `auth_mode` are no secrets.
_SECRET_NAME = re.compile(
    r"pass(word|wd|phrase)|secret(s?$|_)|credential"
    r"|(token|signature|authorization|bearer|cookie|conn(ection)?_?(str(ing)?|info)|(^|_)(auth|pwd|dsn|jwt|hmac|sig)"
    r"|(api|access|account|admin|auth|master|private|subscription)_?keys?(_?id)?)$"
)
# Under these names only a value such as Zq9x7Tb2 is a secret, and `sort_key=price` or `code=404` is none.
_AMBIGUOUS_NAME = re.compile(r"(key|(^|_)(code|pass|pat))$")
_LETTERS_AND_DIGITS = re.compile(r"(?<![^\W_])(?=\d*[A-Za-z])(?=[A-Za-z]*\d)[A-Za-z\d]{8}")
_LONG = 16
_FEWEST_CHARACTERS = 4

# In http://host:80/a@b, what follows the colon is a port.
_URL_PASSWORD = re.compile(
    r"""((?:(?<!http)(?<!https)://|://(?![^\s/:@]{1,256}:\d+[/?#]))[^\s/:@\[]{0,256}:)([^\s"']{1,512})(?=@)"""
)
_URL_TOKEN = re.compile(r"(https?://)([^\s/:@?#]{1,512})(?=@)")
_URL_PARAMETER = re.compile(r"""([?&#;]([\w.-]{1,64})=)([^\s&#;"'<>)\]]+)""")
_NAME_BEFORE = re.compile(r"""([\w.-]+)(\\?["']?) ?\Z""")
# In quotes, in brackets, or bare.
_VALUE = re.compile(
    r""" ?(?:b?\\?(["']))?((?(1)(?:(?!\\?\1).){1,4096}|(?:[(\[{][^)\]}\n]{1,4096}[)\]}]?"""
    r"""|(?:(?:Bearer|Basic|Token) )?[^\s&;,"')\]}]{1,4096})))"""
)
_BEARER = re.compile(r"(?<=\bBearer )[\w.~+/=-]{8,}")
# This only names a secret. The patterns above may cut off its closing brace.
_REFERENCE = re.compile(r"(\w+ )?\$\{\w+\}?\\?")


@dataclass(frozen=True, eq=False)
class _Hidden:
    secrets: frozenset[str]
    passages: bool
    # ${NAME} for each way in which the value of a variable may be written.
    references: Mapping[str, str]


_runs: list[_Hidden] = []


@contextmanager
def hiding(
    options: Iterable[Mapping[str, Any]], passages: bool, environment: Mapping[str, str] | None = None
) -> Iterator[None]:
    """While the block runs, messages hide the secrets among these options and, if `passages`, all text of passages.

    They hide the values of `environment` too, but for a short or plain word, which may as well be one of ours.
    """
    secrets: set[str] = set()
    for table in options:
        secrets.update(each for each in _secrets_in("", table) if not _REFERENCE.fullmatch(each))
    references: dict[str, str] = {}
    for name, value in (environment or {}).items():
        if len(value) >= _LONG // 2 and _is_distinctive(value):
            references |= dict.fromkeys(_spellings(value), f"${{{name}}}")
    hidden = _Hidden(frozenset(each for each in secrets if len(each) >= _FEWEST_CHARACTERS), passages, references)
    _runs.append(hidden)
    try:
        yield
    finally:
        _runs.remove(hidden)


def hides_passages() -> bool:
    """Whether the text and the titles of passages must stay out of all output."""
    for run in _runs:
        if run.passages:
            return True
    return False


def may_have_a_credential(text: str) -> bool:
    """Whether `redact_urls` could change this text. It is quick enough for the millions of hits of a large run."""
    if "=" in text or "://" in text:
        return True
    for run in _runs:
        for value in run.references:
            if value in text:
                return True
    return False


def without_values(environment: Mapping[str, str], text: str) -> str:
    """What a service said, with ${NAME} in place of each of these variables' values, and of the host of a URL."""
    references: dict[str, str] = {}
    for name, value in environment.items():
        with suppress(ValueError):
            url = urlsplit(value)
            references |= dict.fromkeys(filter(None, [url.netloc, url.hostname]), f"${{{name}}}")
        references |= dict.fromkeys(_spellings(value), f"${{{name}}}")
    return _with_references(references, text)


def _spellings(value: str) -> list[str]:
    """The value as it is, and as a URL or JSON has it."""
    value = value.strip()
    return [value, value.rstrip("/"), quote(value, safe="", errors="replace"), json.dumps(value)[1:-1]]


def _with_references(references: Mapping[str, str], text: str) -> str:
    values = frozenset(value for value in references if len(value) >= _FEWEST_CHARACTERS)
    return _pattern_of(values).sub(lambda match: references[match[0]], text) if values else text


def _without_the_environment(text: str) -> str:
    for run in _runs:
        if run.references:
            text = _with_references(run.references, text)
    return text


def redact_urls(text: str) -> str:
    """The text without the passwords, tokens and signatures of its URLs. An id or a passage is otherwise unchanged."""
    if not may_have_a_credential(text):
        return text
    text = _without_the_environment(text)
    if "://" in text:
        text = _URL_TOKEN.sub(_masked, _URL_PASSWORD.sub(_masked, text))
        text = _without(frozenset().union(*(run.secrets for run in _runs)), text)
    return _URL_PARAMETER.sub(_redact_parameter, text)


def redact(message: str) -> str:
    """The message without any credential: those of its URLs, those that it names, and those of the run."""
    message = _without_the_environment(message)
    message = _without(frozenset(_secrets_in_environment().union(*(run.secrets for run in _runs))), message)
    message = _BEARER.sub(MASK, redact_urls(message))
    parts = []
    position = 0
    for start, end in _named_secrets(message):
        parts += [message[position:start], MASK]
        position = end
    return "".join(parts) + message[position:]


def redact_options(value: Any, name: str = "") -> Any:
    """Options, or the value of one, with a mask in place of each secret."""
    if _is_secret(name, value):
        return MASK
    if isinstance(value, Mapping):
        return {key: redact_options(inner, _name_inside(name, key)) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [redact_options(inner, name) for inner in value]
    if isinstance(value, str):
        return redact(value)
    return value


def _name_inside(table: str, key: object) -> str:
    """The name that decides whether an entry is secret. All that a table such as `credentials` contains is."""
    return table if _SECRET_NAME.search(_words_of(table)) else str(key)


def _masked(match: re.Match[str]) -> str:
    """The start of a URL with its password or token masked, unless that is only a ${NAME}."""
    return match[0] if _REFERENCE.fullmatch(match[2]) else match[1] + MASK


def _redact_parameter(match: re.Match[str]) -> str:
    """A URL's parameter, masked if secret. `key` may be, but `pageKey` tells one document from another."""
    name, value = _words_of(match[2]), match[3]
    is_a_key = name in ("key", "code") and len(value) >= _LONG and _is_secret(name, value)
    if (is_a_key or _SECRET_NAME.search(name)) and not _REFERENCE.fullmatch(value):
        return match[1] + MASK
    return match[0]


def _named_secrets(text: str) -> Iterator[tuple[int, int]]:
    """The span of the value in each `password=...`, `'api_key': '...'` or `X-Api-Key: ...` outside a URL's query."""
    position = 0
    for sign in re.finditer("[=:]", text):
        name = _NAME_BEFORE.search(text, max(position, sign.start() - 64), sign.start())
        if name is None or text[name.start() - 1 : name.start()] in ("?", "&") or not _may_be_secret(name[1]):
            continue
        value = _VALUE.match(text, sign.end())
        if value is None:
            continue
        position = value.end()
        # "Unexpected token: <" is a sentence, and a header is not.
        is_prose = sign[0] == ":" and not name[2] and not _LETTERS_AND_DIGITS.search(value[2])
        if _is_secret(name[1], value[2]) and not is_prose and not _REFERENCE.fullmatch(value[2]):
            yield value.span(2)
        elif value[1]:
            position = value.start(2)


@lru_cache(maxsize=4096)
def _words_of(name: str) -> str:
    """A name in lower case with underscores: "X-Api-Key" is x_api_key, and "accessToken2" is access_token."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", name).lower().strip("_0123456789")


def _may_be_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(_words_of(name)) or _AMBIGUOUS_NAME.search(_words_of(name)))


def _is_secret(name: str, value: object) -> bool:
    if isinstance(value, bool) or not isinstance(value, str | int) or not _may_be_secret(name):
        return False
    return bool(_SECRET_NAME.search(_words_of(name)) or _LETTERS_AND_DIGITS.search(str(value)))


def _secrets_in(name: str, value: object) -> Iterator[str]:
    """The secrets in an option's value, each as an error might repeat it."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _secrets_in(_name_inside(name, key), inner)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _secrets_in(name, inner)
    else:
        text = str(value)
        if _is_secret(name, value):
            yield from (text, quote(text, safe="", errors="replace"), text.removeprefix("Bearer "))
        if isinstance(value, str):
            yield from filter(_is_distinctive, _passwords_in(value))


def _passwords_in(address: str) -> Iterator[str]:
    for match in _URL_PASSWORD.finditer(address):
        yield from (match[2], unquote(match[2]))
    for match in _URL_PARAMETER.finditer(address):
        if _redact_parameter(match) != match[0]:
            yield match[3]
    for start, end in _named_secrets(address):
        yield address[start:end]


def _is_distinctive(secret: str) -> bool:
    """Whether a secret can be masked wherever it occurs. The password `postgres` is also a word of messages."""
    return len(secret) >= _LONG or not (secret.isalpha() and secret.islower())


def _secrets_in_environment() -> set[str]:
    """The secrets of environment variables, read each time, since the retriever may load a .env file."""
    secrets: set[str] = set()
    for name, value in os.environ.items():
        secrets.update(_secrets_in_variable(name, value))
    return secrets


@lru_cache(maxsize=4096)
def _secrets_in_variable(name: str, value: str) -> tuple[str, ...]:
    """The secrets of one variable. A short value is a switch such as `true`, and a path only names a file."""
    if os.path.exists(value) or not ("://" in value or _may_be_secret(name)):
        return ()
    return tuple(each for each in _secrets_in(name, value) if len(each) >= _LONG // 2 and _is_distinctive(each))


def _without(secrets: frozenset[str], text: str) -> str:
    return _pattern_of(secrets).sub(MASK, text) if secrets else text


@lru_cache(maxsize=16)
def _pattern_of(secrets: frozenset[str]) -> re.Pattern[str]:
    """A pattern that finds any of the secrets, a short one only as a whole word."""
    patterns = []
    for secret in sorted(secrets, key=len, reverse=True):
        patterns.append(re.escape(secret) if len(secret) >= _LONG else rf"(?<!\w){re.escape(secret)}(?!\w)")
    return re.compile("|".join(patterns))
