"""rag-index: build, change, inspect, repair and search an index."""

import argparse
import shlex
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from pytest_ragcheck import Case, Hit, InputError
from pytest_ragcheck.toolkit import (
    BadValueError,
    Commands,
    ConflictError,
    Corpus,
    DaskExecutor,
    Given,
    OverwriteError,
    SettingsFile,
    Suites,
    clip,
    count,
    display_path,
    first_few,
    read_terms,
    say,
    warn,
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
from .settings import split_prompts

DEFAULT_BUDGET = 40_000

_HEADER = "# rag-index sets cases, corpus, index, embedder, [prompts] and [partition]. It keeps all else you add.\n"


def main(argv: Sequence[str] | None = None) -> int:
    """Run rag-index with these arguments, and return its exit code."""
    return make_commands().run(argv, before=require_extra)


def make_commands() -> Commands:
    """The program with all its commands."""
    commands = Commands("rag-index", __doc__)
    folder: dict[str, Any] = {"type": Path, "metavar": "DIR", "help": "a folder that rag-index built"}
    corpus_help = "passages: JSONL (also gzip or zip), Parquet, CSV, or a folder of documents"
    argument = commands.add(build)
    argument("corpus", type=Path, metavar="CORPUS", help=corpus_help)
    argument.passage_flag()
    argument("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder, or an index to replace")
    argument("--cases", type=Path, action="append", metavar="FILE", help="index a pool around these cases' gold")
    argument.count("--collections", metavar="N", help="deal whole titles to N collections")
    argument.count("--budget", metavar="N", help=f"passages in the pool (default {DEFAULT_BUDGET})")
    argument("--seed", type=int, default=0, metavar="S", help="picks the pool's other titles (default 0)")
    argument("--embedder", metavar="M", help="a sentence-transformers model or folder, M:onnx for speed, or none")
    prompt_help = "text to put before each query or document, such as document='passage: '; repeatable"
    argument("--prompt", action="append", default=[], metavar="ROLE=TEXT", help=prompt_help)
    argument("--scheduler", metavar="URL", help="embed on the Dask cluster with this scheduler")
    argument.encoding_flag()

    for run in (status, repair):
        argument = commands.add(run)
        argument("folder", **folder)

    argument = commands.add(add)
    argument("folder", **folder)
    argument("corpus", type=Path, metavar="CORPUS", help=corpus_help)
    argument.passage_flag()
    argument.encoding_flag()

    argument = commands.add(remove)
    argument("folder", **folder)
    argument("names", nargs="+", metavar="NAME", help="a passage's id, or a document")

    argument = commands.add(search)
    argument("folder", **folder)
    argument("query", metavar="QUERY", help="what to search for")
    argument.count("-k", "--k", default=10, help="hits to show (default 10)")
    argument("--scope", action="append", metavar="NAME", help="search only this collection; repeatable")
    argument("--terms", type=Path, action="append", default=[], metavar="FILE", help="term lists; repeatable")
    argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a search option; repeatable")
    argument.encoding_flag()
    return commands


def build(args: argparse.Namespace) -> int:
    """Index a corpus, or a pool drawn from it, and write the settings that run it."""
    suites = Suites(args.cases or [])
    with suites.decoding(args):
        return _build(args, suites)


def _build(args: argparse.Namespace, suites: Suites) -> int:
    file = SettingsFile(args.out)
    embedder = Embedder.named(args.embedder, split_prompts(args.prompt, "--prompt"))
    _require_same_model(file, embedder, is_named=args.embedder is not None)
    source, paths = file.read_corpus(args.corpus, args)
    corpus = source
    if suites.files:
        corpus = _pool(source, suites.read_cases(), args.budget or DEFAULT_BUDGET, args.seed)
    elif args.budget:
        warn("without --cases everything is indexed, so --budget is not used")
    partition = "corpus"
    if args.collections or not corpus.collections:
        partition = "title"
        corpus = _partition_by_title(corpus, args.collections or 1)

    def config(manifest: Manifest) -> dict[Path, str]:
        return _config_file(file, manifest, {"cases": suites.files, "corpus": args.corpus}, paths)

    builder = Builder(args.out, sys.stderr, extra_files=config)
    with ExitStack() as stack:
        if args.scheduler:
            builder.executor = stack.enter_context(closing(DaskExecutor(args.scheduler)))
        builder.build(corpus, embedder, partition, source)

    code = _status(args.out)
    for line in file.how_to_run(has_cases=bool(suites.files)):
        say(line)
    return code


def _partition_by_title(corpus: Corpus, wanted: int) -> Corpus:
    corpus = corpus.partitioned(wanted)
    if len(corpus.collections) < wanted:
        filled = f"{len(corpus.collections)} of {wanted} collections"
        raise BadValueError(f"the titles fill only {filled}; lower --collections, or give more titles")
    return corpus


def _pool(source: Corpus, cases: Sequence[Case], budget: int, seed: int) -> Corpus:
    pool = draw_pool(source, cases, budget, seed)
    if not pool.gold_titles:
        raise ConflictError(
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
    file = SettingsFile(args.folder)
    repaired = Builder(args.folder, extra_files=lambda manifest: _config_file(file, manifest, {})).repair()
    if repaired:
        say(f"indexed again: {first_few(repaired, 20)}")
    else:
        say("every row was already indexed")
    return _status(args.folder)


def add(args: argparse.Namespace) -> int:
    """Insert passages, replacing any with the same id. A folder's documents replace their earlier versions whole."""
    file = SettingsFile(args.folder)
    added, paths = file.read_corpus(args.corpus, args)
    old_fingerprint = read_manifest(args.folder).corpus

    def config(manifest: Manifest) -> dict[Path, str]:
        if manifest.corpus == old_fingerprint:
            return _config_file(file, manifest, {})
        if manifest.corpus == added.fingerprint:
            return _config_file(file, manifest, {"corpus": args.corpus}, paths)
        # The added file does not hold every passage, so no one file is the index's corpus any more.
        return _config_file(file, manifest, {"corpus": None})

    Builder(args.folder, sys.stderr, extra_files=config).add(added, args.corpus)
    return _status(args.folder)


def remove(args: argparse.Namespace) -> int:
    """Take passages or whole documents out of an index."""
    file = SettingsFile(args.folder)
    # The file that it was built from still has them, and so is not the index's corpus any more.
    builder = Builder(
        args.folder, sys.stderr, extra_files=lambda manifest: _config_file(file, manifest, {"corpus": None})
    )
    builder.remove(args.names)
    return _status(args.folder)


def search(args: argparse.Namespace) -> int:
    """Show a query's hits, and why each is at its rank."""
    k = Given(args.k, "-k").k()
    options = Given(args.set, "--set").assignments()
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


def _require_same_model(file: SettingsFile, embedder: Embedder | None, is_named: bool) -> None:
    """Refuse a build that would replace the embedder or prompts in the folder's settings only for want of a flag."""
    settings = file.values()
    old_name = name_of(embedder)
    if "embedder" in settings:
        old_name = str(settings["embedder"])
        # The folder of a model may have gone since.
        with suppress(InputError):
            old_name = model_name(old_name, file.path.parent)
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
        problem = f"this build would drop the embedder or prompts that {display_path(file.path)} has"
        raise OverwriteError(f"{problem}; to keep them add {' '.join(flags)}, or give those flags other values")


def _config_file(
    file: SettingsFile, manifest: Manifest, inputs: Mapping[str, Any], passages: Mapping[str, str] | None = None
) -> dict[Path, str]:
    """The path and text of the ragcheck.toml that runs this index.

    `inputs` sets further keys to paths, or with None removes them. `passages` is the map by which the
    corpus was read.
    """
    values = {**inputs, "index": ".", "embedder": manifest.embedder, "prompts": manifest.prompts}
    if passages:
        values["passages"] = dict(passages)
    values["partition"] = {"by": manifest.partition, "collections": list(manifest.collections)}
    if file.values().get("prompts") and not manifest.prompts:
        problem = f"{display_path(file.path)} loses its [prompts], since the index is built with none"
        warn(f"{problem}; to use them, give --prompt to rag-index build")
    return {file.path: file.text_with(values, _HEADER)}
