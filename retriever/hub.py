"""A hub model as one revision with all its settings files, whatever state the Hugging Face cache is in.

sentence-transformers takes a file that is missing from the cache for one that the model does not have, and then loads
another model without a word: with no modules.json, for example, one that pools by the mean. So the settings files are
checked here against the revision's list of files. Missing weights need no check, since no library runs without them.
"""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pytest_ragcheck import InputError
from pytest_ragcheck.toolkit import UnavailableError, cache_dir, clip, describe, first_few, write_files

# The files of a module that say how it tokenizes, encodes or pools.
_SETTINGS_FILE = re.compile(
    r"(modules|config|config_sentence_transformers|tokenizer|special_tokens_map|added_tokens|vocab)\.json"
    r"|(sentence_.+|tokenizer|router|adapter|processor|preprocessor)_config\.json"
    r"|(vocab|merges)\.txt|chat_template\.jinja|bpe\.codes|.+\.model"
)
# How sentence-transformers names a module's folder: "1_Pooling", or "query_0_Transformer" under a router.
_MODULE_FOLDER = re.compile(r"(^|_)\d+_")
_REVISION = re.compile(r"((?:[\w.-]+/)?[\w.-]+)@([0-9a-f]{40})")
_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class Revision:
    """One commit of a model's repository on the hub. It prints and parses as REPOSITORY@COMMIT."""

    repository: str
    commit: str

    def __str__(self) -> str:
        return f"{self.repository}@{self.commit}"

    @classmethod
    def parse(cls, text: str) -> "Revision":
        """The revision that prints as this text, or ValueError."""
        match = _REVISION.fullmatch(text)
        if match is None:
            raise ValueError(f"{text!r} is not REPOSITORY@COMMIT")
        return cls(*match.groups())

    @property
    def folder(self) -> Path:
        """Where the Hugging Face cache keeps the files of this revision."""
        return _repository_folder(self.repository) / "snapshots" / self.commit


def hub_cache() -> Path:
    """The folder in which sentence-transformers keeps models."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import constants

    return Path(os.environ.get("SENTENCE_TRANSFORMERS_HOME") or constants.HF_HUB_CACHE).expanduser()


def find_revision(name: str, organisation: str) -> Revision:
    """The revision of a model that the Hugging Face cache has, else the one last used here, else the hub's latest.

    A name with no slash is first looked for under `organisation`.
    """
    repositories = [name]
    if "/" not in name:
        repositories.insert(0, f"{organisation}/{name}")
    record = cache_dir() / "revisions" / hashlib.sha256(repositories[0].encode()).hexdigest()[:16]
    last_used = None
    with suppress(OSError, ValueError):
        last_used = Revision.parse(record.read_text())
    revision = _cached_revision(repositories) or last_used or _latest_revision(repositories)
    if revision != last_used:
        with suppress(OSError):
            write_files({record: str(revision)})
    return revision


def fetch_settings_files(revision: Revision, download: bool = True) -> None:
    """Bring all the revision's settings files into the cache, or raise InputError."""
    try:
        listed = _listed_files(revision, download)
    except Exception as error:
        # Each release of the library has other errors for a hub that cannot be reached.
        unknown = _unaccounted_files(revision)
        if unknown:
            raise _incomplete(revision, unknown, error) from None
        return
    _download_missing(revision, [name for name in listed if _is_settings_file(name)], download)


def _repository_folder(repository: str) -> Path:
    return hub_cache() / "--".join(["models", *repository.split("/")])


def _cached_revision(repositories: Sequence[str]) -> Revision | None:
    for repository in repositories:
        with suppress(OSError, ValueError):
            commit = (_repository_folder(repository) / "refs" / "main").read_text()
            return Revision.parse(f"{repository}@{commit.strip()}")
    return None


def _latest_revision(repositories: Sequence[str]) -> Revision:
    from huggingface_hub import hf_hub_download

    errors = []
    for repository in repositories:
        try:
            revision, listed = _ask_hub(repository, "main")
            # A download by branch, unlike one by commit, tells the cache which revision is its current one.
            for name in [name for name in listed if _is_settings_file(name)][:1]:
                hf_hub_download(repository, name, cache_dir=hub_cache())
            return revision
        except Exception as error:
            errors.append(error)
    problem = f"cannot load the model {repositories[-1]!r} ({clip(describe(errors[0]), 200)})"
    raise UnavailableError(f"{problem}; check its name and that the hub can be reached, or name a model's folder")


def _ask_hub(repository: str, branch_or_commit: str) -> tuple[Revision, list[str]]:
    """The revision and the names of its files, which are kept so that the hub is asked only once."""
    from huggingface_hub import model_info

    info = model_info(repository, revision=branch_or_commit, timeout=_TIMEOUT_SECONDS)
    revision = Revision.parse(f"{repository}@{info.sha}")
    listed = [file.rfilename for file in info.siblings or []]
    if not listed:
        raise OSError("the hub lists no files")
    with suppress(OSError):
        write_files({_listing_path(revision): json.dumps(listed)})
    return revision, listed


def _listing_path(revision: Revision) -> Path:
    """The file that lists a revision's files. It is under HF_HOME, so that it is copied with the models."""
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE) / "pytest-ragcheck" / "files" / f"{revision.commit}.json"


def _listed_files(revision: Revision, download: bool) -> list[str]:
    with suppress(OSError, ValueError):
        return list(json.loads(_listing_path(revision).read_bytes()))
    # Later releases of the library keep the list of a model that was downloaded whole.
    with suppress(Exception):
        from huggingface_hub import get_cached_repo_tree

        tree = get_cached_repo_tree(revision.repository, revision=revision.commit, cache_dir=hub_cache())
        return [file.path for file in tree]
    if not download:
        raise OSError("it was not asked")
    _, listed = _ask_hub(revision.repository, revision.commit)
    return listed


def _is_settings_file(name: str) -> bool:
    path = PurePosixPath(name)
    in_a_module = len(path.parts) == 1 or _MODULE_FOLDER.search(path.parts[0])
    return bool(in_a_module and _SETTINGS_FILE.fullmatch(path.name))


def _download_missing(revision: Revision, names: Sequence[str], download: bool) -> None:
    missing = [name for name in names if not (revision.folder / name).is_file()]
    for done, name in enumerate(missing):
        from huggingface_hub import hf_hub_download

        try:
            hf_hub_download(
                revision.repository,
                name,
                revision=revision.commit,
                cache_dir=hub_cache(),
                local_files_only=not download,
            )
        except Exception as error:
            raise _incomplete(revision, missing[done:], error) from None


def _unaccounted_files(revision: Revision) -> list[str]:
    """The files whose absence would change a model, and that are neither in the cache nor noted there as absent."""
    from huggingface_hub import try_to_load_from_cache

    names = ["modules.json"]
    modules = [{"type": "Transformer", "path": ""}]
    is_saved_with_modules = False
    with suppress(OSError, ValueError):
        modules = json.loads((revision.folder / "modules.json").read_bytes())
        is_saved_with_modules = True
        names.append("config_sentence_transformers.json")
    for module in modules:
        kind = module["type"].rpartition(".")[2]
        files = ["config.json"]
        if kind == "Transformer":
            files += ["tokenizer_config.json", "tokenizer.json"]
            if is_saved_with_modules:
                files.append("sentence_bert_config.json")
        elif kind not in ("Pooling", "Dense"):
            # Normalize has no settings, and the other kinds cannot be loaded without theirs.
            continue
        names += [PurePosixPath(module["path"], file).as_posix() for file in files]
    unknown = []
    for name in names:
        # This gives a path, or a marker if the hub once said that it has no such file.
        if try_to_load_from_cache(revision.repository, name, hub_cache(), revision.commit) is None:
            unknown.append(name)
    return unknown


def _incomplete(revision: Revision, names: Sequence[str], error: Exception) -> InputError:
    problem = f"cannot load the model {revision.repository!r}: {revision.folder} has no {first_few(names)}"
    reason = f"the hub gave no answer about that ({clip(describe(error), 200)})"
    remedy = "run once where the hub can be reached, with HF_HUB_OFFLINE unset, or name a folder with the whole model"
    return UnavailableError(f"{problem}, and {reason}; {remedy}")
