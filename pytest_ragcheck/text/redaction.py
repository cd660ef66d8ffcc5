"""What no output may show: credentials always, and the text of passages if the run asks for that.

A credential is known by the name that it stands under, by its place in a URL, or because an option or an environment
variable with such a name has it as its value. Messages are worded everywhere and in several threads, so what a run
hides is kept here, for as long as it is inside `hiding`.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote

MASK = "***"

# These are the last words of a name, so that `max_tokens` and `tokenizer` are no secrets.
_SECRET_NAME = re.compile(
    r"(pass(word|wd|phrase)|secret|token|credentials?|signature|authorization|cookie|conn(ection)?_?(str(ing)?|info)"
    r"|(api|access|account|admin|auth|master|private|secret|subscription)_?key(_?id)?|(^|_)(pwd|dsn|jwt|hmac|sig))$"
)
# `sort_key=price` and `code=404` are no secrets either, so under these only a long value is one.
_AMBIGUOUS_NAME = re.compile(r"(key|auth|(^|_)(code|pass|pat))$")
_LONG = 16
# An option's value is looked for in messages if it has this many characters, and a variable's if it has twice as many.
_FEWEST_CHARACTERS = 4

_URL_PASSWORD = re.compile(r"""(://[^\s/:@\[]{0,256}:)(?!\d+[/?#"',)\]\s])(\S{1,512})(?=@)""")
_URL_TOKEN = re.compile(rf"(?<=://)[^\s/:@]{{{_LONG},512}}(?=@)")
_URL_PARAMETER = re.compile(r"""([?&#;]([\w.-]{1,64})=)([^\s&#;"'<>)\]]+)""")
_NAME_BEFORE = re.compile(r"""([\w.-]+)(\\?["']?) ?\Z""")
_VALUE = re.compile(r""" ?(?:b?\\?(["']))?((?(1)(?:(?!\\?\1).)+|(?:(?:Bearer|Basic|Token) )?[^\s&;,"')\]}]+))""")
_BEARER = re.compile(r"(?<=\bBearer )[\w.~+/=-]{8,}")
_RUN_OF_CHARACTERS = re.compile(r"[A-Za-z0-9]{20,}")


@dataclass(frozen=True, eq=False)
class _Hidden:
    secrets: frozenset[str]
    passages: bool


_runs: list[_Hidden] = []


@contextmanager
def hiding(options: Iterable[Mapping[str, Any]], passages: bool) -> Iterator[None]:
    """While the block runs, messages hide the secrets among these options and, if `passages`, all text of passages."""
    secrets: set[str] = set()
    for table in options:
        secrets.update(_secrets_in("", table))
    hidden = _Hidden(frozenset(each for each in secrets if len(each) >= _FEWEST_CHARACTERS), passages)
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


def redact_urls(text: str) -> str:
    """The text without the passwords, tokens and signatures of its URLs. An id or a passage is otherwise unchanged."""
    if "@" in text:
        text = _URL_TOKEN.sub(MASK, _URL_PASSWORD.sub(rf"\1{MASK}", text))
    if "=" in text:
        text = _URL_PARAMETER.sub(lambda match: match[1] + MASK if _is_secret(match[2], match[3]) else match[0], text)
    return text


def redact(message: str) -> str:
    """The message without any credential: those of its URLs, those that it names, and those of the run."""
    known = _pattern_of(frozenset(_secrets_in_environment().union(*(run.secrets for run in _runs))))
    if known is not None:
        message = known.sub(MASK, message)
    return _redact_named(_BEARER.sub(MASK, redact_urls(message)))


def redact_options(value: Any, name: str = "") -> Any:
    """Options, or the value of one, with a mask in place of each secret."""
    if _is_secret_option(name, value):
        return MASK
    if isinstance(value, Mapping):
        return {key: redact_options(inner, str(key)) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [redact_options(inner, name) for inner in value]
    if isinstance(value, str):
        return _redact_named(_BEARER.sub(MASK, redact_urls(value)))
    return value


def _redact_named(text: str) -> str:
    """Hides the values in `password=...`, `'api_key': '...'` and `X-Api-Key: ...`."""
    parts = []
    position = 0
    for start, end in _named_secrets(text):
        parts += [text[position:start], MASK]
        position = end
    return "".join(parts) + text[position:]


def _named_secrets(text: str) -> Iterator[tuple[int, int]]:
    """The span of each value that stands under a secret's name, or is a random-looking parameter of a URL."""
    position = 0
    for sign in re.finditer("[=:]", text):
        name = _NAME_BEFORE.search(text, max(position, sign.start() - 64), sign.start())
        if name is None:
            continue
        in_url = name.start() > 0 and text[name.start() - 1] in "?&"
        value = _VALUE.match(text, sign.end()) if in_url or _may_be_secret(name[1]) else None
        if value is None:
            continue
        # "Reset your password: open the settings" is a sentence.
        is_prose = sign[0] == ":" and not name[2] and not value[1] and value[2].rstrip(".?!").isalpha()
        if (_is_secret(name[1], value[2]) and not is_prose) or _looks_random(value[2]):
            yield value.span(2)
            position = value.end()


@lru_cache(maxsize=4096)
def _words_of(name: str) -> str:
    """A name in lower case with underscores: "X-Api-Key" is x_api_key, and "accessToken2" is access_token."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", name).lower().strip("_0123456789")


def _may_be_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(_words_of(name)) or _AMBIGUOUS_NAME.search(_words_of(name)))


def _is_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(_words_of(name))) or (len(value) >= _LONG and _may_be_secret(name))


def _looks_random(value: str) -> bool:
    return any(not run.isalpha() and not run.isdigit() for run in _RUN_OF_CHARACTERS.findall(value))


def _is_secret_option(name: str, value: object) -> bool:
    """A key may also be given under a name that says nothing, such as its provider's."""
    if isinstance(value, bool) or not isinstance(value, str | int):
        return False
    text = str(value)
    return _is_secret(name, text) or (re.fullmatch(r"[\w.=+-]+", text) is not None and _looks_random(text))


def _secrets_in(name: str, value: object) -> Iterator[str]:
    """The secrets in an option's value, each as an error might repeat it."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _secrets_in(str(key), inner)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _secrets_in(name, inner)
    else:
        if _is_secret_option(name, value):
            yield from (str(value), quote(str(value), safe=""), str(value).removeprefix("Bearer "))
        if isinstance(value, str):
            yield from _passwords_in(value)


def _passwords_in(address: str) -> Iterator[str]:
    for match in _URL_PASSWORD.finditer(address):
        yield from (match[2], unquote(match[2]))
    for start, end in _named_secrets(address):
        yield address[start:end]


def _secrets_in_environment() -> set[str]:
    """It is read each time, since the retriever's module may load a .env file."""
    secrets: set[str] = set()
    for name, value in os.environ.items():
        secrets.update(_secrets_in_variable(name, value))
    return secrets


@lru_cache(maxsize=4096)
def _secrets_in_variable(name: str, value: str) -> tuple[str, ...]:
    found = list(_passwords_in(value)) if "://" in value else []
    if _is_secret(name, value) and not os.path.exists(value):
        found += [value, quote(value, safe="", errors="replace")]
    # POSTGRES_PASSWORD=postgres must not take that word out of every message.
    long_enough = [each for each in found if len(each) >= 2 * _FEWEST_CHARACTERS]
    return tuple(each for each in long_enough if len(each) >= _LONG or not (each.isalpha() and each.islower()))


@lru_cache(maxsize=16)
def _pattern_of(secrets: frozenset[str]) -> re.Pattern[str] | None:
    """A short secret is found only as a whole word."""
    patterns = []
    for secret in sorted(secrets, key=len, reverse=True):
        patterns.append(re.escape(secret) if len(secret) >= _LONG else rf"(?<!\w){re.escape(secret)}(?!\w)")
    if not patterns:
        return None
    return re.compile("|".join(patterns))
