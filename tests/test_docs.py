"""The manual's examples run and print what it shows, and its reference agrees with the code."""

import dataclasses
import inspect
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import threading
from contextlib import chdir
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlparse

import pytest

import pytest_ragcheck
from pytest_ragcheck import Report, evaluate, properties
from pytest_ragcheck.settings.declarations import declared_kinds, declared_sections
from pytest_ragcheck.settings.values import all_settings
from pytest_ragcheck.tools.main import make_commands as rag_cases_commands
from ragcheck_retriever.cli import make_commands as rag_index_commands

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "docs/reference"
MANUAL = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = [*MANUAL, ROOT / "CHANGELOG.md"]
# A step's text is in the code block after its comment or, if readers need not see it, inside the comment.
STEP = re.compile(
    r"^<!-- (?P<kind>run|file|edit|output)(?:: (?P<argument>\S+))?"
    r"(?: -->\n```\w*\n(?P<shown>(?s:.*?))^```|\n(?P<hidden>(?s:.*?))^-->)",
    re.MULTILINE,
)
TUTORIAL = ROOT / "docs/tutorial.md"
STORES = REFERENCE / "stores.md"
BEFORE_RECIPES, *RECIPES = STORES.read_text().partition("## Settings for other stores")[0].split("\n### ")


def name_of(page):
    return str(page.relative_to(ROOT))


class SearchService(BaseHTTPRequestHandler):
    """Stands in for a user's service, by calling the tutorial's retriever."""

    def do_GET(self):
        asked = parse_qs(urlparse(self.path).query)
        hits = self.server.search(asked["q"][0], int(asked["limit"][0]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"hits": [{"id": id, "text": text} for id, _, text in hits]}).encode())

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
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), SearchService) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def environment(server):
    url = f"http://127.0.0.1:{server.server_port}"
    return {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "COLUMNS": "80",
        "SEARCH_URL": f"{url}/",
        "OPENSEARCH_URL": url,
        "no_proxy": "127.0.0.1",
        # Loading the other installed plugins would take longer than most examples do.
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTEST_ADDOPTS": "-p pytest_ragcheck.plugin -p pytest_split.plugin -p benchmark",
    }


@pytest.fixture(scope="module")
def after_the_tutorial(tmp_path_factory, environment, server):
    folder = tmp_path_factory.mktemp("tutorial")
    run_steps(TUTORIAL.read_text(), folder, environment)
    shutil.rmtree(folder / ".github")
    app = {}
    with chdir(folder):
        exec(Path("myapp.py").read_text().replace('":memory:"', '":memory:", check_same_thread=False'), app)
    lock = threading.Lock()

    def search(query, k):
        with lock:
            return app["search"](query, k).fetchall()

    server.search = search
    return folder


def pages_with_examples():
    """The README, and so the tutorial, is in the quick tier, since both must work on the base install."""
    pages = [page for page in MANUAL if page not in (STORES, TUTORIAL) and STEP.search(page.read_text())]
    return [pytest.param(page, marks=() if page.name == "README.md" else pytest.mark.model) for page in pages]


@pytest.mark.parametrize("page", pages_with_examples(), ids=name_of)
def test_examples(page, tmp_path, environment, request):
    if "<!-- continues: " in page.read_text():
        shutil.copytree(request.getfixturevalue("after_the_tutorial"), tmp_path, dirs_exist_ok=True)
    run_steps(page.read_text(), tmp_path, environment)


@pytest.mark.slow
@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.split()[0])
def test_recipes_for_stores(recipe, tmp_path, environment, request):
    if "DATABASE_URL" in recipe:
        environment = environment | {"DATABASE_URL": request.getfixturevalue("postgres")}
    assert "<!-- run -->" in recipe
    run_steps(BEFORE_RECIPES + "\n" + recipe, tmp_path, environment)


def run_steps(markdown, folder, environment):
    steps = list(STEP.finditer(markdown))
    assert len(steps) == len(re.findall(r"(?m)^<!-- (run|file|edit|output)\b", markdown)), "a step is malformed"
    printed = ""
    for step in steps:
        text = step["shown"] or step["hidden"]
        if step["kind"] == "run":
            command = ["sh", "-ec", text]
            done = subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, text=True)
            printed = done.stdout + done.stderr
            assert done.returncode == (step["argument"] == "fails"), text + printed
        elif step["kind"] == "output":
            lines = iter(line.strip() for line in printed.splitlines())
            assert all(line.strip() in lines for line in text.splitlines() if line.strip() != "..."), text + printed
        else:
            path = folder / step["argument"]
            path.parent.mkdir(exist_ok=True)
            path.write_text(text if step["kind"] == "file" else edited(path.read_text(), text))


def edited(text, diff):
    """The text with what the diff removes replaced by what it adds. A diff that only adds is appended."""
    old, new = ("\n".join(line[1:] for line in diff.splitlines() if line[0] == sign) for sign in "-+")
    assert old in text
    return text.replace(old, new) if old else f"{text}{new}\n"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links(page):
    broken = []
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        headings = re.findall(r"(?m)^#+ (.*)", linked.read_text()) if anchor and linked.exists() else []
        if not linked.exists() or (anchor and anchor not in map(anchor_of, headings)):
            broken.append(f"{target}#{anchor}")
    assert broken == []


def anchor_of(heading):
    """As GitHub makes it."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [name_of(page) for page in PAGES[1:] if f"({name_of(page)})" not in readme] == []


def test_the_generated_pages_are_up_to_date():
    pages = runpy.run_path(ROOT / "docs/generate.py")["pages"]()
    assert [name_of(page) for page, text in pages.items() if page.read_text() != text] == [], "run docs/generate.py"


def commands():
    programs = (rag_cases_commands().parser, rag_index_commands().parser)
    return {each.prog: each for program in programs for each in program._actions[-1].choices.values()}


def test_every_command_and_argument_has_help():
    for command in commands().values():
        assert command.description
        assert all(action.help for action in command._actions)


def flags_of_pytest(config):
    return {f"--{name.replace('_', '-')}" for name in vars(config.option) if name.startswith("rag_")}


def test_the_settings_page_has_exactly_our_flags_and_keys(pytestconfig):
    page = (REFERENCE / "settings.md").read_text()
    rows = re.findall(r"(?m)^\| (?:`(--rag-\S+)` (\+ )?)?\| (?:`(\S+)` )?\| (.*) \|$", page)
    assert {flag for flag, *_ in rows if flag} == flags_of_pytest(pytestconfig)
    listed = {(flag, key): (bool(repeats), meaning) for flag, repeats, key, meaning in rows}
    for setting in all_settings().values():
        flag = setting.flag
        repeats, meaning = listed.pop((flag.name if flag else "", setting.key if setting.has_key else ""))
        assert repeats == bool(flag and flag.twice == "adds"), setting.key
        assert (f"(default {setting.default})" in meaning) == (type(setting.default) is int), setting.key
    assert [key for _, key in listed if key] == []


@pytest.mark.parametrize("page", MANUAL, ids=name_of)
def test_every_flag_and_command_that_a_page_names_exists(page, pytestconfig):
    text = page.read_text()
    assert set(re.findall(r"--rag-[a-z-]*[a-z]", text)) - flags_of_pytest(pytestconfig) == set()
    known = commands()
    for command, arguments in re.findall(r"(?m)(?:^|`|dev )(rag-(?:cases|index) [a-z]+)([^`#\n]*)", text):
        assert set(re.findall(r" (--[a-z-]+)", arguments)) <= set(known[command]._option_string_actions), command


def names_on(page):
    """Each word that the page has as code."""
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", (REFERENCE / page).read_text()))))


def test_the_api_page_has_every_public_name_and_only_real_members():
    page = (REFERENCE / "api.md").read_text()
    checks = [each.__name__ for each in properties.PROPERTIES]
    assert {*pytest_ragcheck.__all__, *checks} - names_on("api.md") == set()
    parameters = re.search(r"(?m)^evaluate\((.*)\)$", page)[1]
    assert re.findall(r"(\w+)(?:=\w+)?", parameters) == list(inspect.signature(evaluate).parameters)
    classes = re.findall(r"(?m)^\| `([A-Z]\w+)` \| (.*) \|$", page)
    assert len(classes) == 6
    for name, members in classes:
        kind = getattr(pytest_ragcheck, name)
        real = {*dir(kind), *inspect.get_annotations(kind)}
        assert set(re.findall(r"`(\w+)[`(]", members)) - real == set(), name


def test_the_reference_has_every_field_of_a_report_and_every_marker():
    report = evaluate([{"query": "q", "gold": "a"}], lambda query, k: ["a"])
    fields = {each.name for each in (*dataclasses.fields(Report), *dataclasses.fields(report.cases[0]))}
    assert {*fields - {"sections"}, *declared_sections()} - names_on("reports.md") - names_on("api.md") == set()
    assert {f"rag_{kind}" for kind in declared_kinds()} - names_on("gates.md") == set()
