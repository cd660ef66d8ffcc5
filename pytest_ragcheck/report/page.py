"""The shell of an HTML page that is one file and needs no network.

The page has data and scripts that draw it. They only ever set text, so nothing that a user or a retriever wrote can
become markup, and the page's policy forbids every request and every other script.
"""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

_SHARED_ASSETS = ("page.css", "page.js", "plots.js")


def render_page(title: str, data: Mapping[str, Any], assets: Sequence[str]) -> str:
    """The text of a page with these files of assets/ inside, after the ones that every page has.

    The scripts run in order, in one scope, and find `data` under that name. A dataclass in it becomes an object.
    """
    style = _joined(assets, ".css")
    script = _joined(assets, ".js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    embedded = json.dumps(data, separators=(",", ":"), default=vars).replace("<", "\\u003c")
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; \
script-src 'sha256-{digest}'">
<title>{escape(title)}</title>
<style>{style}</style>
<body>
<noscript>This page needs JavaScript. The Markdown and JSON reports do not.</noscript>
<script type="application/json" id="data">{embedded}</script>
<script>{script}</script>
</body>
</html>
"""


def is_page(path: Path, title: str) -> bool:
    """Whether `render_page` wrote this file, with this title."""
    with path.open(encoding="utf-8", errors="replace") as stream:
        start = stream.read(1_000)
    return start.startswith("<!doctype html>") and f"<title>{escape(title)}</title>" in start


def _joined(assets: Sequence[str], suffix: str) -> str:
    folder = files(f"{__package__}.assets")
    return "\n".join((folder / name).read_text("utf-8") for name in (*_SHARED_ASSETS, *assets) if name.endswith(suffix))
