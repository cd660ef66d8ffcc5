"""The public names for building a retriever and its commands, as the reference retriever does.

With them it reads passages and settings, splits words and reports errors just as the plugin does. They load on first
use, since every pytest run imports this file with the reference retriever's settings.
"""

from ._lazy import lazy_names

_HOMES = {
    # Declaring settings.
    "Declaration": ".settings.declarations",
    "Flag": ".settings.declarations",
    "Setting": ".settings.declarations",
    "Given": ".settings.parsing",
    "lazy_names": "._lazy",
    # Making a retriever.
    "RetrieverSpec": ".retrievers.loading",
    "DaskExecutor": ".retrievers.executors",
    "TracedHits": ".core.hits",
    # Passages and term lists.
    "Corpus": ".core.corpus",
    "Partition": ".core.corpus",
    "collection_of": ".core.corpus",
    "parse_passage": ".readers.corpus",
    "read_terms": ".readers.terms",
    "needed_passages": ".gold.needed",
    # Words.
    "fold_text": ".core.words",
    "word_count": ".core.words",
    "words": ".core.words",
    # Files.
    "cache_dir": ".core.files",
    "remove_drafts": ".core.files",
    "write_files": ".core.files",
    "read_utf8": ".readers.decoding",
    # Messages.
    "clip": ".core.wording",
    "count": ".core.wording",
    "describe": ".core.wording",
    "first_few": ".core.wording",
    "display_path": ".core.files",
    "suggest": ".core.errors",
    "Progress": ".core.progress",
    # Commands.
    "Commands": ".tools.commands",
    "say": ".tools.commands",
    "warn": ".tools.commands",
    "SettingsFile": ".tools.suites",
    "Suites": ".tools.suites",
    # Errors.
    "BadValueError": ".core.errors",
    "ConflictError": ".core.errors",
    "DuplicateError": ".core.errors",
    "FileAccessError": ".core.errors",
    "FormatError": ".core.errors",
    "MissingError": ".core.errors",
    "OverwriteError": ".core.errors",
    "StoredFileError": ".core.errors",
    "UnavailableError": ".core.errors",
    "UnknownNameError": ".core.errors",
}

__all__, __getattr__, __dir__ = lazy_names(__name__, _HOMES)
