"""What `label` and `decide` share before a page opens: their flags, and the retriever as a run would make it."""

import argparse
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...core.corpus import Corpus
from ...core.dataset import Dataset
from ...core.errors import ConflictError, FormatError, InputError
from ...core.files import display_path
from ...core.wording import first_few
from ...evaluation.inputs import SystemMaker
from ...readers.case_files import read_cases
from ...readers.decoding import encodings_from_flags
from ...readers.editing import CasesFile
from ...readers.field_paths import HIT_KEYS, paths_from_flags
from ...retrievers.systems import Variant
from ...settings.parsing import parse_settings
from ...settings.values import Settings
from ..commands import AddArgument, passage_paths, warn


def add_shared_arguments(argument: AddArgument) -> None:
    """Add the flags that name the retriever and its passages, read the log, and open the page."""
    argument("--retriever", metavar="MODULE:NAME|URL", help="your retriever (default: that of the settings)")
    argument("--corpus", metavar="PATH", help="the passages: a path or module:name (default: that of the settings)")
    argument.passage_flag()
    argument("--hit", action="append", default=[], metavar="OURS=THEIRS", help="as pytest's --rag-hit; repeatable")
    argument("--field", metavar="query=NAME", help="for queries: the log's column, or a dotted path, that holds them")
    argument("--pass", dest="passed", action="append", metavar="FIELD", help="a field that the retriever gets")
    argument.count("-k", "--k", help="hits to ask the retriever for (default: the settings' k, or 10)")
    argument("--config", type=Path, metavar="FILE", help="the settings (default: ragcheck.toml beside the cases)")
    argument.count("--port", default=0, metavar="N", help="the port on 127.0.0.1 (default: a free one)")
    argument("--no-browser", action="store_true", help="only print the page's address")
    argument.encoding_flag()


def under_flags(stored: Settings, args: argparse.Namespace, **more: Any) -> Settings:
    """The settings with the shared flags laid over them, and any `more`, by their keys."""
    flags: dict[str, Any] = {"corpus": args.corpus, "retriever": args.retriever, "k": args.k, "pass": args.passed}
    given = {key: value for key, value in (flags | more).items() if value is not None}
    settings = stored.overlaid(**parse_settings(given, Path(), lambda key: f"--{key}"))
    settings = settings.overlaid(passages=passage_paths(args), hits=paths_from_flags(args.hit, "--hit", HIT_KEYS))
    settings = settings.overlaid(encoding=encodings_from_flags(args.encoding, "--encoding"))
    if not settings.case_map.is_plain:
        return settings.replace(cases=_plain_files(settings), fields={}, grades={})
    return settings


def _plain_files(settings: Settings) -> tuple[Path, ...]:
    """The files that say the same without [fields]. No other can be edited in place."""
    cases = read_cases([path for path in settings.cases if path.exists()], settings.case_map)
    plain = []
    for path in settings.cases:
        with suppress(InputError):
            written = [record.case for record in CasesFile(path, settings.passed).records()]
            if written == [case for case in cases if case.file == path]:
                plain.append(path)
    others = first_few(display_path(path) for path in settings.cases if path not in plain)
    problem = f"{others} is read through [fields], and cannot be edited in place"
    remedy = "make a plain JSONL copy with: rag-cases import FILE --out DIR"
    if not plain:
        raise ConflictError(f"{problem}; {remedy}")
    if others:
        warn(f"{problem}, so its cases are left out; {remedy}")
    return tuple(plain)


def query_column(field: str | None) -> str | None:
    """The log's column that --field names, if it is given."""
    if field is None:
        return None
    ours, _, theirs = field.partition("=")
    if ours.strip() != "query" or not theirs.strip():
        raise FormatError(f"--field {field} must read query=NAME, with the log's name for its queries")
    return theirs.strip()


def full_system(maker: SystemMaker, settings: Settings) -> Variant:
    """The system of the settings, ready to search."""
    system = maker.from_settings()
    system.check(settings.options)
    system.prepare(settings.options)
    return Variant("the full system", system, settings.k, settings.options)


def searched_corpus(dataset: Dataset, settings: Settings, variant: Variant | None) -> Corpus | None:
    """The passages that a run would set the hits against."""
    if variant is not None and variant.system.profile.corpus is not None:
        return variant.system.profile.corpus
    if dataset.corpus is not None:
        return dataset.corpus.split(settings.partition)
    if variant is None:
        return None
    return variant.system.profile.default_corpus.get()
