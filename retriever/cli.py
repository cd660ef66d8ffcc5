"""rag-index: build, inspect, repair and search an index."""

import argparse
import shlex
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from pytest_ragcheck import Case, Hit, InputError
from pytest_ragcheck.core.corpus import Corpus
from pytest_ragcheck.core.errors import InputWarning
from pytest_ragcheck.core.files import display_path, relative_path
from pytest_ragcheck.core.wording import clip, count, first_few
from pytest_ragcheck.readers.case_files import read_cases
from pytest_ragcheck.readers.corpus import read_corpus
from pytest_ragcheck.readers.decoding import EVERY_FILE, encodings_to_keep, read_utf8
from pytest_ragcheck.readers.field_paths import PASSAGE_KEYS, parse_paths
from pytest_ragcheck.readers.mapping.field_map import IGNORE, CaseMap
from pytest_ragcheck.readers.terms import read_terms
from pytest_ragcheck.readers.values import as_k, key_of
from pytest_ragcheck.retrievers.executors import DaskExecutor
from pytest_ragcheck.settings.files import case_files, find_suite
from pytest_ragcheck.settings.options import parse_assignment, split_prompts
from pytest_ragcheck.settings.values import FILE_NAME
from pytest_ragcheck.tools.commands import (
    GATES_HINT,
    add_command,
    add_encoding_flag,
    add_passage_flag,
    decoding_under,
    passage_paths,
    run_command,
    say,
    warn,
    whole_number,
)

from .building import Builder
from .collection import Collection
from .embedding import (
    NO_MODEL,
    Embedder,
    checked_prompts,
    display_prompts,
    measure_truncation,
    missing_prompts_note,
    model_name,
    name_of,
    prompt_flags,
    prompts_of,
    unknown_truncation_note,
)
from .index import CollectionEntry, Index, Manifest, read_manifest
from .options import SearchOptions
from .pool import draw_pool
from .provider import require_extra
from .search import Retriever

DEFAULT_BUDGET = 40_000

_HEADER = "# rag-index sets cases, corpus, index, embedder, [prompts] and [partition]. It keeps all else you add.\n"


def main(argv: Sequence[str] | None = None) -> int:
    """Run rag-index with these arguments, and return its exit code."""
    return run_command(make_parser(), argv, before=require_extra)


def make_parser() -> argparse.ArgumentParser:
    """The parser of every rag-index command."""
    parser = argparse.ArgumentParser(prog="rag-index", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add_index_command(run: Callable[[argparse.Namespace], int]) -> Callable[..., object]:
        argument = add_command(commands, run)
        argument("folder", type=Path, metavar="DIR", help="a folder that rag-index built")
        return argument

    corpus_help = "passages: JSONL (also gzip or zip), Parquet, CSV, or a folder of documents"
    argument = add_command(commands, build)
    argument("corpus", type=Path, metavar="CORPUS", help=corpus_help)
    add_passage_flag(argument)
    argument("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder, or an index to replace")
    argument("--cases", type=Path, action="append", metavar="FILE", help="index a pool around these cases' gold")
    argument("--collections", type=whole_number, metavar="N", help="deal whole titles to N collections")
    argument("--budget", type=whole_number, metavar="N", help=f"passages in the pool (default {DEFAULT_BUDGET})")
    argument("--seed", type=int, default=0, metavar="S", help="picks the pool's other titles (default 0)")
    argument("--embedder", metavar="M", help="a sentence-transformers model or folder, M:onnx for speed, or none")
    prompt_help = "text to put before each query or document, such as document='passage: '; repeatable"
    argument("--prompt", action="append", default=[], metavar="ROLE=TEXT", help=prompt_help)
    argument("--scheduler", metavar="URL", help="embed on the Dask cluster with this scheduler")
    add_encoding_flag(argument)

    add_index_command(status)
    add_index_command(repair)

    argument = add_index_command(add)
    argument("corpus", type=Path, metavar="CORPUS", help=corpus_help)
    add_passage_flag(argument)
    add_encoding_flag(argument)

    argument = add_index_command(search)
    argument("query", metavar="QUERY", help="what to search for")
    argument("-k", "--k", type=whole_number, default=10, help="hits to show (default 10)")
    argument("--scope", action="append", metavar="NAME", help="search only this collection; repeatable")
    argument("--terms", type=Path, action="append", default=[], metavar="FILE", help="term lists; repeatable")
    argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a search option; repeatable")
    add_encoding_flag(argument)
    return parser


def build(args: argparse.Namespace) -> int:
    """Index a corpus, or a pool drawn from it, and write the settings that run it."""
    stored: dict[str, str] = {}
    for suite in args.cases or []:
        stored.update(find_suite([suite]).encoding)
    with decoding_under(args, stored):
        return _build(args)


def _build(args: argparse.Namespace) -> int:
    embedder = Embedder.named(args.embedder, split_prompts(args.prompt, "--prompt"))
    _require_same_model(args.out, embedder, is_named=args.embedder is not None)
    paths = _stored_passage_paths(args.out) | passage_paths(args)
    source = read_corpus(args.corpus, paths)
    corpus = source
    cases = case_files(args.cases or [])
    if cases:
        corpus = _pool(source, args.cases, args.budget or DEFAULT_BUDGET, args.seed)
    elif args.budget:
        warn("without --cases everything is indexed, so --budget is not used")
    partition = "corpus"
    if args.collections or not corpus.collections:
        partition = "title"
        corpus = _partition_by_title(corpus, args.collections or 1)

    def config(manifest: Manifest) -> dict[Path, str]:
        return _config_file(args.out, manifest, {"cases": cases, "corpus": args.corpus}, paths)

    builder = Builder(args.out, sys.stderr, extra_files=config)
    with ExitStack() as stack:
        if args.scheduler:
            builder.executor = stack.enter_context(closing(DaskExecutor(args.scheduler)))
        builder.build(corpus, embedder, partition, source)

    code = _status(args.out)
    command = f"pytest --rag-config={shlex.quote(display_path(args.out / FILE_NAME))}"
    if not cases:
        command += " --rag-cases=CASES"
    say(f"run it: {command}")
    say("a miss fails its case until you add gates to that file, or give --rag-gate")
    say(GATES_HINT)
    return code


def _partition_by_title(corpus: Corpus, wanted: int) -> Corpus:
    corpus = corpus.partitioned(wanted)
    if len(corpus.collections) < wanted:
        filled = f"{len(corpus.collections)} of {wanted} collections"
        raise InputError(f"the titles fill only {filled}; lower --collections, or give more titles")
    return corpus


def _pool(source: Corpus, suites: Sequence[Path], budget: int, seed: int) -> Corpus:
    cases: list[Case] = []
    for path in suites:
        settings = find_suite([path])
        # A pool needs only the gold, so what a run would pass to the retriever is ignored.
        cases += read_cases(settings.cases, CaseMap(settings.fields, settings.grades).filled({IGNORE: settings.passed}))
    pool = draw_pool(source, cases, budget, seed)
    if not pool.gold_titles:
        raise InputError(
            f"the corpus holds none of the cases' gold ({first_few(pool.stale)}); check the two belong together"
        )
    gold = f"{count(pool.gold_titles, 'gold title')} with {count(pool.floor, 'passage')}"
    say(f"pool: {gold}, and {count(pool.distractors, 'distractor')}")
    if pool.stale:
        warn(f"the corpus lacks {count(len(pool.stale), 'gold entry')}: {first_few(pool.stale)}")
    if budget < pool.floor:
        warn(f"the budget of {budget:,} is under the floor of {pool.floor:,} passages in gold titles; all are kept")
    if budget > len(source):
        warn(f"the budget of {budget:,} is over the corpus, which has {count(len(source), 'passage')}; all are kept")
    if not pool.distractors:
        warn("no distractors: every title in the pool holds gold, which inflates recall")
    return pool.corpus


def status(args: argparse.Namespace) -> int:
    """Show rows, full-text coverage, prompts and the share of passages cut. Exits with 1 unless the index is whole."""
    return _status(args.folder)


def _status(folder: Path) -> int:
    manifest = read_manifest(folder)
    built_with = f"embedder {manifest.embedder}, partition by {manifest.partition}"
    say(f"{display_path(folder)}: format {manifest.format}, {built_with}")
    width = max(map(len, manifest.collections))
    code = 0
    for name, entry in manifest.collections.items():
        state, whole = _collection_status(folder, name, entry)
        say(f"  {name:<{width}}  {state}")
        if not whole:
            code = 1
    prompts = manifest.prompts
    if manifest.spec:
        say(f"similarity: {manifest.spec.similarity}")
        if manifest.spec.revision:
            say(f"revision: {manifest.spec.revision.commit}")
        prompts = {role: prompt for role, prompt in manifest.spec.prompts.items() if prompt or role in prompts}
    if prompts:
        say(f"prompts: {display_prompts(prompts)}")
    # The passages of an index that is not whole may not be there to count.
    if code == 0 and manifest.embedder != NO_MODEL:
        _say_embedder_notes(folder)
    return code


def _say_embedder_notes(folder: Path) -> None:
    try:
        index = Index(folder)
        assert index.embedder is not None
        truncation = measure_truncation(index.embedder, index.corpus, may_download=False)
    except InputError as error:
        warn(f"it is not known how many passages the embedder cuts: {error}")
        return
    if truncation is None:
        warn(unknown_truncation_note(index.embedder))
    else:
        say(str(truncation))
    if index.embedder.missing_prompts():
        warn(missing_prompts_note(index.embedder.model, index.embedder.missing_prompts()))


def _collection_status(folder: Path, name: str, entry: CollectionEntry) -> tuple[str, bool]:
    """A line about the collection, and whether it has just the rows that it was built with, all indexed."""
    try:
        collection = Collection(name, folder / entry.path)
        indexed = collection.indexed_rows
    except InputError as error:
        return str(error), False
    percent = 100 * indexed // max(collection.rows, 1)
    state = f"{collection.rows:>9,} rows, {indexed:,} indexed ({percent}%)"
    if collection.rows == indexed == entry.rows:
        return state, True
    return f"{state}; built with {entry.rows:,}: run rag-index repair {display_path(folder)}", False


def repair(args: argparse.Namespace) -> int:
    """Make the full-text indexes cover every row, and clear what killed builds left."""
    repaired = Builder(args.folder, extra_files=lambda manifest: _config_file(args.folder, manifest, {})).repair()
    if repaired:
        say(f"indexed again: {first_few(repaired, 20)}")
    else:
        say("every row was already indexed")
    return _status(args.folder)


def add(args: argparse.Namespace) -> int:
    """Insert passages, replacing any that have the same id."""
    paths = _stored_passage_paths(args.folder) | passage_paths(args)
    added = read_corpus(args.corpus, paths)
    old_fingerprint = read_manifest(args.folder).corpus

    def config(manifest: Manifest) -> dict[Path, str]:
        if manifest.corpus == old_fingerprint:
            return _config_file(args.folder, manifest, {})
        if manifest.corpus == added.fingerprint:
            return _config_file(args.folder, manifest, {"corpus": args.corpus}, paths)
        # The added file does not hold every passage, so no one file is the index's corpus any more.
        return _config_file(args.folder, manifest, {"corpus": None})

    Builder(args.folder, sys.stderr, extra_files=config).add(added)
    return _status(args.folder)


def search(args: argparse.Namespace) -> int:
    """Show a query's hits, and why each is at its rank."""
    k = as_k(args.k, "-k")
    options = dict(map(parse_assignment, args.set))
    # Checked first, so that a key such as "k" or "scope" is refused and not taken for an argument of search().
    SearchOptions.parse(options, has_vectors=True)
    retriever = Retriever.from_index(args.folder, lists=read_terms(args.terms).lists)
    hits = retriever.search(args.query, k, scope=args.scope, **options)
    for rank, hit in enumerate(hits, 1):
        say(f"{rank:>2}. {hit.id}  {hit.score:.4f}  [{hit.collection}]  {_explain(hit)}")
        say(f"    {clip(hit.text or '', 110)}")
    if not hits:
        say("no hits")
    return 0


def _explain(hit: Hit) -> str:
    facts = hit.explanation or {}
    parts = []
    for branch, rank in facts["ranks"].items():
        if rank:
            parts.append(f"{branch} rank {rank}")
        else:
            parts.append(f"not in {branch}")
    if "list" in facts:
        if facts["boosted"]:
            outcome = "boosted"
        elif facts["won"]:
            outcome = "not its passage"
        else:
            outcome = "within the margin"
        parts.append(f"list {facts['list']} leads by {facts['lead']:g} ({outcome})")
    if "reranked_from" in facts:
        parts.append(f"reranked from {facts['reranked_from']}")
    return ", ".join(parts)


def _require_same_model(folder: Path, embedder: Embedder | None, is_named: bool) -> None:
    """Refuse a build that would replace the embedder or prompts in the folder's settings only for want of a flag."""
    path = folder / FILE_NAME
    settings = _stored_settings(path)
    old_name = name_of(embedder)
    if "embedder" in settings:
        old_name = str(settings["embedder"])
        # The folder of a model may have gone since.
        with suppress(InputError):
            old_name = model_name(old_name, folder)
    is_same = old_name == name_of(embedder)
    if is_named and not is_same:
        return
    prompts = checked_prompts(settings.get("prompts", {}))
    lost = {role: prompt for role, prompt in prompts.items() if role not in prompts_of(embedder)}
    flags = []
    if not is_same:
        flags.append(f"--embedder {shlex.quote(old_name)}")
    if lost:
        flags.append(prompt_flags(lost))
    if flags:
        problem = f"this build would drop the embedder or prompts that {display_path(path)} has"
        raise InputError(f"{problem}; to keep them add {' '.join(flags)}, or give those flags other values")


def _stored_passage_paths(folder: Path) -> dict[str, str]:
    """The map `[passages]` of the folder's settings. Runs read the corpus by it, so a build must too."""
    path = folder / FILE_NAME
    settings = _stored_settings(path)
    return parse_paths(settings.get("passages", {}), f"[passages] of {display_path(path)}", PASSAGE_KEYS)


def _stored_settings(path: Path) -> dict[str, Any]:
    """The values in an index's settings file, by the usual spelling of their keys."""
    return {key_of(key): value for key, value in _read_toml(path).unwrap().items()}


def _read_toml(path: Path) -> Any:
    import tomlkit

    text = _HEADER
    if path.exists():
        text = read_utf8(path)
    try:
        return tomlkit.parse(text)
    except tomlkit.exceptions.TOMLKitError as error:
        raise InputError(f"{display_path(path)}: not valid TOML: {error}; correct or delete the file") from None


def _config_file(
    folder: Path, manifest: Manifest, inputs: Mapping[str, Any], passages: Mapping[str, str] | None = None
) -> dict[Path, str]:
    """The path and text of the ragcheck.toml that runs this index.

    `inputs` sets further keys to paths, or with None removes them. `passages` is the map by which the
    corpus was read.
    """
    path = folder / FILE_NAME
    document = _read_toml(path)
    values: dict[str, Any] = {}
    for key, paths in inputs.items():
        values[key] = _relative_paths(paths, folder)
    values["index"] = "."
    values["embedder"] = manifest.embedder
    values["prompts"] = manifest.prompts
    if passages:
        values["passages"] = dict(passages)
    values["partition"] = {"by": manifest.partition, "collections": list(manifest.collections)}

    spellings = {key_of(key): key for key in document}
    files = [*inputs.get("cases", ()), inputs.get("corpus")]
    encodings = encodings_to_keep(folder, filter(None, files))
    if encodings:
        earlier = document.get(spellings.get("encoding", "encoding"), {})
        values["encoding"] = ({EVERY_FILE: earlier} if isinstance(earlier, str) else dict(earlier)) | encodings
    old_prompts = document.get(spellings.get("prompts", "prompts"))
    if old_prompts and not manifest.prompts:
        problem = f"{display_path(path)} loses its [prompts], since the index is built with none"
        warnings.warn(f"{problem}; to use them, give --prompt to rag-index build", InputWarning, stacklevel=1)
    for key, value in values.items():
        if value:
            document[spellings.get(key, key)] = value
        elif key in spellings:
            del document[spellings[key]]
    return {path: document.as_string()}


def _relative_paths(paths: Path | tuple[Path, ...] | None, folder: Path) -> str | list[str] | None:
    if paths is None:
        return None
    if isinstance(paths, tuple):
        return [_relative_path(path, folder) for path in paths]
    return _relative_path(paths, folder)


def _relative_path(path: Path, folder: Path) -> str:
    return relative_path(path.resolve(), folder.resolve())
