"""The values of command-line flags: KEY=VALUE, NAME:KEY=VALUE,... and KEY=V1,V2,..."""

import json
import re
import tomllib
from typing import Any

from ..core.errors import BadValueError, FormatError
from ..core.redaction import redact_options
from .values import Options


def parse_value(text: str) -> Any:
    """A TOML value, else the text itself."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        if text.strip() in ("True", "False", "None"):
            remedy = f"values are TOML, which has true and false, and no None; for the text, write '\"{text.strip()}\"'"
            raise BadValueError(f"the value {text.strip()} would be passed as text; {remedy}") from None
        return text.strip()


def format_value(value: object) -> str:
    """An option's value for display: text as it is, and anything else as JSON."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=str)


def format_options(options: Options) -> str:
    """Options for display, as KEY=VALUE, KEY=VALUE, with a mask in place of each secret."""
    assignments = []
    for key, value in redact_options(options).items():
        assignments.append(f"{key}={format_value(value)}")
    return ", ".join(assignments)


def parse_assignment(text: str) -> tuple[str, Any]:
    """The key and the value of KEY=VALUE."""
    key, value = split_at_equals(text, "KEY=VALUE")
    return key, parse_value(value)


def parse_named(text: str) -> tuple[str, dict[str, Any] | None]:
    """The name and the options of NAME:KEY=VALUE,... A name with no colon has None for options."""
    name, colon, rest = text.partition(":")
    if not name.strip() or "=" in name:
        raise FormatError(f"{text!r} must read NAME:KEY=VALUE,...")
    if not colon:
        return name.strip(), None
    options = dict(map(parse_assignment, _split_at_commas(rest)))
    return name.strip(), options


def parse_sweep(text: str) -> tuple[str, tuple[Any, ...]]:
    """The key and the values of KEY=V1,V2,..."""
    key, values = split_at_equals(text, "KEY=V1,V2,...")
    parts = _split_at_commas(values)
    for part in parts:
        if not part.strip():
            raise FormatError(f"{text!r} has an empty value; it must read KEY=V1,V2,...")
    return key, tuple(map(parse_value, parts))


def split_at_equals(text: str, form: str) -> tuple[str, str]:
    """The key and the text of KEY=TEXT. `form` is how an error says that it must read."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise FormatError(f"{text!r} must read {form}")
    return key.strip(), value


def _split_at_commas(text: str) -> list[str]:
    """Split at the commas that stand outside quotes and brackets."""
    parts = [""]
    depth = 0
    for piece in re.findall(r"\"[^\"]*\"|'[^']*'|.", text, re.DOTALL):
        if piece in ("[", "{"):
            depth += 1
        elif piece in ("]", "}"):
            depth -= 1
        if piece == "," and depth <= 0:
            parts.append("")
        else:
            parts[-1] += piece
    return parts
