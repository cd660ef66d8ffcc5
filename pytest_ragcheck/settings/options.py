"""The values of command-line flags: KEY=VALUE, NAME:KEY=VALUE,... and KEY=V1,V2,..."""

import json
import re
import tomllib
from typing import Any

from ..errors import InputError
from .values import Options


def parse_value(text: str) -> Any:
    """A TOML value, else the text itself."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return text.strip()


def format_value(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def format_options(options: Options) -> str:
    return ", ".join(f"{key}={format_value(value)}" for key, value in options.items())


def parse_assignment(text: str) -> tuple[str, Any]:
    key, value = _halves(text, "KEY=VALUE")
    return key, parse_value(value)


def parse_named(text: str) -> tuple[str, dict[str, Any] | None]:
    name, colon, rest = text.partition(":")
    if not name.strip() or "=" in name:
        raise InputError(f"{text!r} must read NAME:KEY=VALUE,...")
    return name.strip(), dict(map(parse_assignment, _split(rest))) if colon else None


def parse_sweep(text: str) -> tuple[str, tuple[Any, ...]]:
    key, values = _halves(text, "KEY=V1,V2,...")
    parts = _split(values)
    if not all(part.strip() for part in parts):
        raise InputError(f"{text!r} has an empty value; it must read KEY=V1,V2,...")
    return key, tuple(map(parse_value, parts))


def _halves(text: str, form: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"{text!r} must read {form}")
    return key.strip(), value


def _split(text: str) -> list[str]:
    """Split at the commas that stand outside quotes and brackets."""
    parts, depth = [""], 0
    for piece in re.findall(r"\"[^\"]*\"|'[^']*'|.", text, re.DOTALL):
        depth += (piece in ("[", "{")) - (piece in ("]", "}"))
        if piece == "," and depth <= 0:
            parts.append("")
        else:
            parts[-1] += piece
    return parts
