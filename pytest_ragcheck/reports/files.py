"""Report files, chosen by their extension."""

import json
from collections.abc import Callable
from pathlib import Path

from ..errors import InputError
from ..files import display_path
from ..formats.trec import format_run
from ..settings.values import Settings
from .html import render_html
from .markdown import render_markdown
from .summary import Summary


def _json(summary: Summary) -> str:
    """A case a line, which keeps a large report small and still lets it be read."""
    parts = []
    for key, value in summary.data.items():
        if key == "cases":
            text = "[" + ",".join(f"\n  {json.dumps(case)}" for case in value) + "\n ]"
        else:
            text = json.dumps(value, indent=1, default=str).replace("\n", "\n ")
        parts.append(f" {json.dumps(key)}: {text}")
    return "{\n" + ",\n".join(parts) + "\n}\n"


_RENDERERS: dict[str, Callable[[Summary], str]] = {
    ".json": _json,
    ".md": lambda summary: render_markdown(summary.data),
    ".html": render_html,
    ".trec": lambda summary: format_run((each.case.id, each.ids) for each in summary.results),
}


def check_report_path(path: Path, settings: Settings) -> None:
    """Before the run, so that its results are not lost to a mistyped name."""
    if path.suffix.lower() not in _RENDERERS:
        raise InputError(f"{display_path(path)}: a report's name must end in one of {', '.join(_RENDERERS)}")
    inputs = (*settings.cases, *settings.terms, settings.run, settings.corpus, settings.baseline)
    if any(each and each.resolve() == path.resolve() for each in inputs):
        raise InputError(
            f"{display_path(path)} is an input of this run, and a report would overwrite it; name another file"
        )
    if path.is_dir() or not next(folder for folder in path.absolute().parents if folder.exists()).is_dir():
        raise InputError(f"{display_path(path)}: a report cannot be written there; name a file in a folder")


def render_report(path: Path, summary: Summary) -> str:
    return _RENDERERS[path.suffix.lower()](summary)
