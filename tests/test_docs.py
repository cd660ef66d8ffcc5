"""The manual's examples run, and it names every flag."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlparse

import pytest

from pytest_ragcheck.core.words import words
from pytest_ragcheck.tools.init import _PASSAGES
from pytest_ragcheck.tools.main import make_commands as rag_cases_commands
from ragcheck_retriever.cli import make_commands as rag_index_commands

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^<!-- (run|file)(?:: (.+))? -->\n```\w*\n((?s:.*?))^```", re.MULTILINE)
STORES = ROOT / "docs/stores.md"
BEFORE_RECIPES, *RECIPES = STORES.read_text().split("\n### ")


class SearchService(BaseHTTPRequestHandler):
    """Ranks the passages of `rag-cases init` by the words that they share with the query."""

    def do_GET(self):
        asked = parse_qs(urlparse(self.path).query)
        query = set(words(asked["q"][0]))
        hits = [{"id": id, "score": len(query.intersection(words(text)))} for id, (text, _) in _PASSAGES.items()]
        hits.sort(key=lambda hit: (-hit["score"], hit["id"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"hits": hits[: int(asked["limit"][0])]}).encode())

    def do_POST(self):
        """Stands in for OpenSearch, with a reply that the real server gave."""
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = json.loads((ROOT / "tests/retrievers/stores/opensearch.json").read_text())["search"]
        del reply["hits"]["hits"][asked["size"] :]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def environment():
    with ThreadingHTTPServer(("127.0.0.1", 0), SearchService) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        url = f"http://127.0.0.1:{server.server_port}"
        yield {"PATH": path, "SEARCH_URL": f"{url}/", "OPENSEARCH_URL": url, "no_proxy": "127.0.0.1"}
        server.shutdown()


def pages_with_examples():
    """The README is in the quick tier, since its examples must work on the base install."""
    pages = [page for page in PAGES if page != STORES and EXAMPLE.search(page.read_text())]
    return [pytest.param(page, marks=() if page.name == "README.md" else pytest.mark.model) for page in pages]


@pytest.mark.parametrize("page", pages_with_examples(), ids=lambda page: page.name)
def test_examples(page, tmp_path, environment):
    run_examples(page.read_text(), tmp_path, environment)


@pytest.mark.slow
@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.split()[0])
def test_recipes_for_stores(recipe, tmp_path, environment, request):
    # Loading the other installed plugins would take longer than a recipe does.
    environment = environment | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "pytest_ragcheck.plugin"}
    if "DATABASE_URL" in recipe:
        environment["DATABASE_URL"] = request.getfixturevalue("postgres")
    assert "<!-- run -->" in recipe
    run_examples(BEFORE_RECIPES + "\n" + recipe, tmp_path, environment)


def run_examples(markdown, tmp_path, environment):
    shutil.copytree(ROOT / "cases/chunk-sizes", tmp_path / "cases/chunk-sizes")
    for kind, argument, text in EXAMPLE.findall(markdown):
        if kind == "file":
            (tmp_path / argument).write_text(text)
            continue
        command = ["sh", "-ec", text]
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True)
        assert done.returncode == (argument == "fails"), text + done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
            assert anchor in [anchor_of(heading) for heading in headings]


def anchor_of(heading):
    """As GitHub makes it."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []


def test_every_command_is_in_the_manual():
    manual = (ROOT / "docs/commands.md").read_text()
    commands = rag_cases_commands().parser._actions[-1].choices
    assert [command for command in commands if f"| `{command} " not in manual] == []


@pytest.mark.slow
def test_the_picture_shows_what_a_run_prints(tmp_path):
    drawn = tmp_path / "caught.svg"
    subprocess.run([sys.executable, ROOT / "benchmarks/figures/readme_picture.py", drawn], check=True)
    assert drawn.read_text() == (ROOT / "docs/caught.svg").read_text()


def test_every_flag_has_help_and_is_in_the_manual(pytestconfig):
    manual = (ROOT / "docs/settings.md").read_text()
    flags = [name.replace("_", "-") for name in vars(pytestconfig.option) if name.startswith("rag_")]
    assert len(flags) > 20
    assert [flag for flag in flags if f"`--{flag}" not in manual] == []
    for parser in (rag_cases_commands().parser, rag_index_commands().parser):
        for command in parser._actions[-1].choices.values():
            assert command.description
            assert all(action.help for action in command._actions)
