"""The arguments of rag-cases draft, and what it prints of a run."""

import argparse
import sys
from pathlib import Path

from ...core.cases import DRAFTED
from ...core.errors import BadValueError, InputError, MissingError
from ...core.files import display_path, shell_path
from ...core.progress import Progress
from ...core.wording import count, first_few
from ...evaluation.inputs import read_dataset
from ...features.suite_quality.coverage import unreached_documents
from ...gold.locating import Locator
from ...readers.decoding import utf8_if_new
from ...retrievers.loading import function_name, load_corpus
from ...settings.files import case_files, read_settings
from ...settings.values import FILE_NAME, Settings
from ..commands import (
    INTERRUPTED,
    Commands,
    decoding_under,
    passage_paths,
    say,
    warn,
    write_out,
)
from ..suites import settings_text
from .choice import FEWEST_WORDS, Choice, aimed_at, choose
from .drafter import CASES_NAME, PLACEHOLDER, Drafter, DraftFolder, Model, read_template

_CALLS_FOR_A_CASE = 3


def register(commands: Commands) -> None:
    """Add the command and its arguments."""
    argument = commands.add(draft)
    corpus_help = "the passages: a path, or module:name of a function (default: the corpus of the settings in DIR)"
    argument.corpus_flags(corpus_help)
    argument("--model", required=True, metavar="MODULE:NAME", help="your function from a prompt to text")
    argument("--out", type=Path, required=True, metavar="DIR", help="the suite's folder; its cases are added to")
    argument.count("-n", "--count", default=50, metavar="N", help="how many cases to add (default 50)")
    argument("--seed", type=int, default=0, help="decides which passages are taken (default 0)")
    argument("--unreached", action="store_true", help="only for documents that no gold touches, largest first")
    argument("--prompt", type=Path, metavar="FILE", help=f"your own prompt, with {PLACEHOLDER} in it")
    calls_help = f"the most calls of the model (default: {_CALLS_FOR_A_CASE} for each case asked for)"
    argument.count("--max-calls", metavar="N", help=calls_help)
    argument.encoding_flag()


def draft(args: argparse.Namespace) -> int:
    """Have your own model write queries for passages spread over the corpus.

    Exits with 1 if it adds fewer cases than were asked for.
    """
    settings = _settings_in(args.out).overlaid(passages=passage_paths(args))
    with decoding_under(args, settings.encoding):
        return _draft(args, settings)


def _draft(args: argparse.Namespace, settings: Settings) -> int:
    template = read_template(args.prompt)
    source = _corpus_source(args.corpus, settings)
    corpus = load_corpus(source, settings.import_folders, settings.passages)
    choice = choose(corpus, args.seed)
    if not choice.passages:
        need = f"a passage needs {FEWEST_WORDS} words that are not links"
        raise MissingError(f"{display_path(source)}: there is nothing to ask about ({_passed_over(choice)}); {need}")
    other_cases = read_dataset(settings.replace(cases=_other_files(args.out, settings)), corpus=corpus).cases
    model = Model(args.model, settings.import_folders)
    folder = DraftFolder(args.out, other_cases)
    if settings.file is None:
        text = settings_text(Settings(corpus=source, passages=settings.passages), args.out, CASES_NAME)
        write_out(args.out, {FILE_NAME: text}, force=False)
    passages = choice.passages
    if args.unreached:
        documents = unreached_documents(folder.cases, Locator(corpus))
        passages = aimed_at(documents, passages)
        if not passages:
            cause = "gold is in every document"
            if documents:
                cause = f"the documents that no gold touches hold nothing to ask about ({first_few(documents)})"
            say(f"added no case, as {cause}; without --unreached any passage is asked about")
            return 1
        say(f"aiming at {count(len(documents), 'document')} that no gold touches: {first_few(documents)}")
    say(f"drawing from {len(passages):,} of {count(len(corpus), 'passage')}; {_passed_over(choice)}")

    drafter = Drafter(model, template, corpus, folder)
    most_calls = args.max_calls or _CALLS_FOR_A_CASE * args.count
    try:
        with Progress("drafting", args.count, "cases", sys.stderr) as progress:
            stop = drafter.draft(passages, args.count, most_calls, progress.advance)
    except KeyboardInterrupt:
        stop = "interrupted"
    except InputError:
        _say_counts(drafter, folder)
        raise
    _say_counts(drafter, folder)
    missing = args.count - drafter.kept
    if missing:
        why = f"no passage is left; to ask again about those without a case, delete {display_path(folder.log_path)}"
        if stop:
            why = f"{stop}; another run with -n {missing} goes on from here"
        say(f"{missing:,} short of {args.count:,}: {why}")
    if folder.cases_path.exists():
        _say_next_steps(args.out)
    if stop == "interrupted":
        return INTERRUPTED
    return int(missing > 0)


def _settings_in(folder: Path) -> Settings:
    if folder.is_file():
        raise BadValueError(f"{display_path(folder)} is a file; --out names the suite's folder")
    if (folder / FILE_NAME).is_file():
        return read_settings(folder / FILE_NAME)
    return Settings(encoding=utf8_if_new(folder / CASES_NAME))


def _corpus_source(given: Path | None, settings: Settings) -> Path:
    if given is None:
        if settings.corpus is None:
            raise MissingError("there are no passages to write queries for; give --corpus")
        return settings.corpus
    if settings.corpus and _corpus_name(settings.corpus, settings) != _corpus_name(given, settings):
        other = f"the settings name another corpus, {display_path(settings.corpus)}"
        warn(f"{other}; gold that it lacks will be stale in that suite")
    return given


def _corpus_name(source: Path, settings: Settings) -> str:
    return function_name(source, settings.import_folders) or str(source.resolve())


def _other_files(folder: Path, settings: Settings) -> tuple[Path, ...]:
    """The suite's cases files, except the file of drafted cases, which may be absent or empty."""
    if not settings.cases and not any(folder.glob("cases*.jsonl")):
        return ()
    drafted = (folder / CASES_NAME).resolve()
    return tuple(path for path in case_files([folder]) if path.resolve() != drafted)


def _passed_over(choice: Choice) -> str:
    kinds = [count(number, kind) for kind, number in sorted(choice.passed_over.items())]
    return f"passed over {', '.join(kinds) or 'none'}"


def _say_counts(drafter: Drafter, folder: DraftFolder) -> None:
    say(f"added {count(drafter.kept, 'case')} to {display_path(folder.cases_path)} in {count(drafter.calls, 'call')}")
    if drafter.dropped:
        reasons = ", ".join(f"{number:,} {reason.value}" for reason, number in drafter.dropped.most_common())
        say(f"dropped {drafter.dropped.total():,}: {reasons}; the replies are in {display_path(folder.log_path)}")
    if drafter.kept_by_id:
        cause = "other passages would meet a quote too"
        say(f"the gold of {count(drafter.kept_by_id, 'case')} is by id, and will not survive re-chunking: {cause}")
    if drafter.errors:
        say(f"{count(len(drafter.errors), 'call')} met an error; the last: {drafter.errors[-1]}")


def _say_next_steps(folder: Path) -> None:
    drafted = (folder / CASES_NAME).resolve()
    if all(path.resolve() != drafted for path in case_files([folder])):
        warn(f'the suite does not read them yet: add "{CASES_NAME}" to cases in {display_path(folder / FILE_NAME)}')
    name = shell_path(folder)
    say(f"run them: pytest --rag-cases={name}")
    say(f"review them, with NAME for who does: rag-cases label {name} --cohort {DRAFTED} --origin NAME")
