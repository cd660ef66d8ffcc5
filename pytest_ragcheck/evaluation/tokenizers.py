"""The tokenizer that the settings name."""

from ..errors import InputError
from ..extensions import import_named
from ..scoring.tokens import ESTIMATE, Tokenizer
from ..settings.values import Settings


def load_tokenizer(settings: Settings) -> Tokenizer:
    """It is tried on a few texts, so that a wrong one is refused before the run."""
    given = settings.tokenizer
    if given is None:
        return ESTIMATE
    if isinstance(given, str) and ":" not in given:
        remedy = "name a function of yours that takes a text, such as myapp:tokens"
        raise InputError(f"the tokenizer {given!r} must read module:name; {remedy}")
    if isinstance(given, str):
        tokenizer = Tokenizer(import_named(given, "the tokenizer", settings.import_folders), given)
    else:
        tokenizer = Tokenizer(given, getattr(given, "__qualname__", type(given).__qualname__))
    tokenizer.check()
    return tokenizer
