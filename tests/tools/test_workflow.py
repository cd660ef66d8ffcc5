"""The workflow of `rag-cases init --ci github`: checked by actionlint, with its commands run by bash and gh."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml

from pytest_ragcheck.tools.main import main as rag_cases

from project import case, install

FILE = ".github/workflows/retrieval.yml"
ODD = "our suite's #1: $HOME"
BOT = {"login": "github-actions[bot]"}
PROJECT = '[project]\nname = "app"\n'


def init(*args):
    return rag_cases(["init", *args, "--ci", "github"])


def job_of(project):
    return yaml.safe_load((project.path / FILE).read_text())["jobs"]["retrieval"]


def step_of(project, name):
    (step,) = [step for step in job_of(project)["steps"] if step.get("name", "").startswith(name)]
    return step


def installs(project):
    return [step["run"] for step in job_of(project)["steps"] if step.keys() == {"run"}]


def reference_suite(project, folder):
    project.write(f"{folder}/cases.jsonl", [case("q", "a")])
    project.write("docs/a.md", "Text.")
    project.write(f"{folder}/ragcheck.toml", 'corpus = "../docs"')


@pytest.fixture
def programs(missing):
    for name in ("actionlint", "shellcheck", "gh"):
        if shutil.which(name) is None:
            missing(f"{name} is not on PATH; .ci/programs installs it")


class Comments(BaseHTTPRequestHandler):
    """Stands in for a repository, and the comments of its pull request 7."""

    def do_GET(self):
        if self.path == "/repos/our/app":
            self.reply(self.server.repository or {"message": "Forbidden"}, 200 if self.server.repository else 403)
            return
        assert self.path.startswith("/repos/our/app/issues/7/comments")
        self.reply(self.server.comments)

    def do_POST(self):
        assert self.path == "/repos/our/app/issues/7/comments"
        self.server.comments.append({"id": len(self.server.comments), "user": BOT} | self.sent())
        self.reply({})

    def do_PATCH(self):
        self.server.comments[int(self.path.removeprefix("/repos/our/app/issues/comments/"))] |= self.sent()
        self.reply({})

    def sent(self):
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))

    def reply(self, value, status=200):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def github():
    with ThreadingHTTPServer(("127.0.0.1", 0), Comments) as server:
        server.comments = []
        server.repository = {"visibility": "public"}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def run_job(project, github, temp, steps=("Ask whether", "Run the suite", "Show the summary", "Keep one comment")):
    """The exit code of each step, and the job's summary."""
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTEST_PLUGINS": "pytest_ragcheck.plugin",
        "RUNNER_TEMP": str(temp),
        "GITHUB_STEP_SUMMARY": str(temp / "summary"),
        "GITHUB_OUTPUT": str(temp / "outputs"),
        "GITHUB_API_URL": f"http://127.0.0.1:{github.server_port}",
        "GITHUB_REPOSITORY": "our/app",
        "GH_NO_UPDATE_NOTIFIER": "1",
        "GH_TELEMETRY": "false",
        "DO_NOT_TRACK": "1",
        "no_proxy": "127.0.0.1",
    }
    folder = project.path / job_of(project)["defaults"]["run"]["working-directory"]
    (temp / "outputs").touch()
    codes = []
    for name in steps:
        step = step_of(project, name)
        outputs = dict(line.split("=", 1) for line in (temp / "outputs").read_text().splitlines())
        values = {
            "${{ github.token }}": "none",
            "${{ github.event.pull_request.number }}": "7",
            "${{ steps.repository.outputs.visibility }}": outputs.get("visibility", ""),
        }
        own = {key: values.get(value, value) for key, value in step.get("env", {}).items()}
        codes.append(subprocess.run(["bash", "-ec", step["run"]], cwd=folder, env=environment | own).returncode)
    return codes, (temp / "summary").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("is_reference", [False, True])
@pytest.mark.parametrize("folder", ["rag", ODD])
def test_actionlint_finds_nothing(project, programs, folder, is_reference):
    if is_reference:
        reference_suite(project, folder)
    assert init(folder) == 0
    # That rule points out a dollar sign that the shell does not expand, which is how a folder's name stays text.
    done = subprocess.run(["actionlint", "-ignore", "SC2016", FILE], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.slow
def test_each_run_rewrites_one_comment_and_no_other(project, programs, github, tmp_path_factory, monkeypatch):
    (project.path / ".git").mkdir()
    monkeypatch.chdir(project.pytester.mkdir("service"))
    assert init(ODD) == 0
    others = [
        {"id": 0, "user": BOT, "body": "Coverage is 90%."},
        {"id": 1, "user": {"login": "someone"}, "body": "<!-- pytest-ragcheck --> pasted"},
    ]
    github.comments += [dict(each) for each in others]

    def verdict(**how):
        codes, summary = run_job(project, github, tmp_path_factory.mktemp("runner"), **how)
        assert github.comments[:-1] == others
        assert github.comments[-1]["body"] == f"<!-- pytest-ragcheck -->\n{summary}"
        return codes, summary.splitlines()[0]

    codes, heading = verdict()
    assert codes == [0, 0, 0, 0]
    assert "✅" in heading
    Path(ODD, "example_search.py").write_text("def search(query, k): return ['stores']")
    codes, heading = verdict()
    assert codes == [0, 1, 0, 0]
    assert "❌" in heading
    codes, heading = verdict(steps=["Show the summary", "Keep one comment"])
    assert "without a report" in heading


TALKATIVE = """
import logging, warnings

def search(query, k):
    print("PRINTED passage")
    logging.warning("LOGGED passage")
    warnings.warn("WARNED passage")
    return ["stores"]
"""
SEEN = """
from pathlib import Path

def pytest_configure(config):
    Path("no-passages").write_text(str(config.getoption("--rag-no-passages")))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "repository",
    [{"visibility": "private"}, {"visibility": "public"}, {"visibility": "internal", "private": True}, {"id": 1}, None],
    ids=["private", "public", "internal", "not told", "refused"],
)
def test_passages_are_shown_only_in_a_repository_known_to_be_private(project, programs, github, capfd, repository):
    assert init() == 0
    project.write("rag/example_search.py", TALKATIVE)
    project.write("conftest.py", SEEN)
    project.write("pytest.ini", "[pytest]\nlog_cli = true\naddopts = -s")
    github.repository = repository
    is_private = repository == {"visibility": "private"}
    assert run_job(project, github, project.pytester.mkdir("runner"))[0] == [0, 1, 0, 0]
    assert (project.path / "no-passages").read_text() == str(not is_private)
    log = "".join(capfd.readouterr())
    assert [f"{word} passage" in log for word in ("PRINTED", "LOGGED", "WARNED")] == [is_private] * 3


def test_only_a_private_repository_has_a_cache_and_no_token_is_in_it(project):
    reference_suite(project, "rag")
    assert init() == 0
    steps = [step for step in job_of(project)["steps"] if step.get("uses", "").startswith("actions/cache")]
    assert len(steps) == 2
    for step in steps:
        conditions = step["if"].removeprefix("${{").removesuffix("}}").split("&&")
        assert "steps.repository.outputs.visibility == 'private'" in map(str.strip, conditions)
        assert step["with"]["path"].split() == ["~/.cache/pytest-ragcheck", "~/.cache/huggingface/hub"]


@pytest.mark.parametrize(
    ("files", "given", "flags"),
    [
        ({"evals/cases.jsonl": [case("q", "a")]}, "evals", "--rag-cases=evals --rag-report"),
        ({"golden.yaml": "- {query: q, gold: a}"}, "golden.yaml", "--rag-cases=golden.yaml --rag-report"),
        ({"evals/ragcheck.toml": 'cases = ["a.csv"]', "evals/a.csv": "query,gold"}, "evals", "--rag-cases=evals "),
        ({"evals/ragcheck.toml": 'retriever = "app:search"'}, "evals", "--rag-config=evals "),
        (
            {"cases.jsonl": [case("q", "a")], "ragcheck.toml": '[mutants]\nmust_notice = ["reverse"]'},
            ".",
            "--rag-cases=. ",
        ),
    ],
)
def test_a_suite_that_exists_is_run_as_it_is(project, files, given, flags):
    for name, content in files.items():
        project.write(name, content)
    before = set(project.path.rglob("*.*"))
    assert init(given) == 0
    assert set(project.path.rglob("*.*")) - before == {project.path / ".github", project.path / FILE}
    assert step_of(project, "Run the suite")["run"].splitlines()[-1].startswith(f"pytest {flags}")


@pytest.mark.parametrize(
    ("files", "commands", "warns"),
    [
        ({}, ["pip install -r requirements.txt"], True),
        ({"requirements.txt": "# pytest-ragcheck\nnumpy"}, ["pip install -r requirements.txt"], True),
        ({"requirements.txt": "./pytest_ragcheck-1-py3-none-any.whl"}, ["pip install -r requirements.txt"], False),
        (
            {"requirements.txt": "numpy", "requirements-dev.txt": "pytest-ragcheck @ git+file:///a"},
            ["pip install -r requirements.txt -r requirements-dev.txt"],
            False,
        ),
        ({"pyproject.toml": PROJECT}, ["pip install ."], True),
        ({"pyproject.toml": PROJECT + 'dependencies = ["pytest-ragcheck"]'}, ["pip install ."], False),
        (
            {"pyproject.toml": PROJECT + 'optional-dependencies = {gpu = ["torch"], qa = ["pytest-ragcheck"]}'},
            ["pip install '.[qa]'"],
            False,
        ),
        (
            {"pyproject.toml": PROJECT + '[dependency-groups]\nqa = ["pytest-ragcheck"]'},
            ["pip install --upgrade pip", "pip install --group qa ."],
            False,
        ),
        (
            {"pyproject.toml": '[dependency-groups]\nqa = ["pytest-ragcheck"]', "uv.lock": 'name = "pytest-ragcheck"'},
            ["pipx install uv", "uv sync --locked --group qa"],
            False,
        ),
        (
            {"pyproject.toml": '[tool.poetry.group.qa.dependencies]\npytest-ragcheck = "*"', "poetry.lock": ""},
            ["pipx install poetry", "poetry install --with qa"],
            True,
        ),
        (
            {"pyproject.toml": '[tool.poetry.group.qa.dependencies]\npytest-ragcheck = "*"'},
            ["pipx install poetry", "poetry install --with qa"],
            False,
        ),
        (
            {"pyproject.toml": PROJECT + 'dependencies = ["core"]\n[tool.uv.sources]\ncore = {path = "core"}'},
            ["pipx install uv", "uv sync"],
            True,
        ),
    ],
)
def test_it_installs_as_the_project_does(project, capsys, files, commands, warns):
    for name, content in files.items():
        project.write(name, content)
    assert init() == 0
    assert installs(project) == commands
    assert ("does not name pytest-ragcheck" in capsys.readouterr().err) == warns


def test_a_folder_inside_a_project_is_installed_from_the_projects_own(project, monkeypatch):
    (project.path / ".git").mkdir()
    project.write("service/requirements.txt", "pytest-ragcheck")
    monkeypatch.chdir(project.write("service/evals/app.py", "").parent)
    assert init() == 0
    assert {"run": "pip install -r requirements.txt", "working-directory": "service"} in job_of(project)["steps"]


def uv_project(name, rest=""):
    return f'[project]\nname = "{name}"\nversion = "1"\nrequires-python = ">=3.11"\n{rest}\n'


def uv_package(project, folder, name, rest=""):
    """uv builds this itself, with no download."""
    build = '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"'
    project.write(f"{folder}/pyproject.toml", uv_project(name, rest) + build)
    project.write(f"{folder}/src/{name.replace('-', '_')}/__init__.py", "")


@pytest.mark.slow
@pytest.mark.parametrize("is_locked", [True, False])
@pytest.mark.parametrize("start", [".", "packages/app", "packages/app/evals"])
@pytest.mark.parametrize("lister", [".", "packages/app"])
def test_uv_installs_a_workspace(project, missing, monkeypatch, lister, start, is_locked):
    """The app needs a sibling, and either it or the workspace lists a package of the plugin's name."""
    uv = shutil.which("uv", path=Path(sys.executable).parent) or missing("uv is not installed")
    monkeypatch.setenv("PATH", str(Path(uv).parent), prepend=os.pathsep)
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_PYTHON", os.path.realpath(sys.executable))
    monkeypatch.setenv("UV_CACHE_DIR", str(project.path / ".cache"))
    groups = {".": "", "packages/app": ""} | {lister: '[dependency-groups]\nqa = ["pytest-ragcheck"]'}
    sources = '[tool.uv.sources]\ncore = {workspace = true}\npytest-ragcheck = {path = "plugin"}'
    members = '[tool.uv.workspace]\nmembers = ["packages/*"]'
    project.write("pyproject.toml", uv_project("top", f"{groups['.']}\n{sources}\n{members}"))
    uv_package(project, "packages/app", "app", f'dependencies = ["core"]\n{groups["packages/app"]}')
    uv_package(project, "packages/core", "core")
    uv_package(project, "plugin", "pytest-ragcheck")
    if is_locked:
        subprocess.run(["uv", "lock", "-q"], check=True)
    (project.path / ".git").mkdir()
    (project.path / start).mkdir(exist_ok=True)
    monkeypatch.chdir(project.path / start)
    assert init() == 0
    get_uv, sync = [step for step in job_of(project)["steps"] if "run" in step and "name" not in step]
    assert get_uv["run"] == "pipx install uv"
    assert ("--locked" in sync["run"]) == is_locked
    subprocess.run(shlex.split(sync["run"]), cwd=project.path / sync.get("working-directory", start), check=True)
    assert step_of(project, "Run the suite")["run"].splitlines()[-1].startswith("uv run --no-sync pytest ")
    subprocess.run(["uv", "run", "--no-sync", "python", "-Ic", "import app, core, pytest_ragcheck"], check=True)


@pytest.mark.parametrize("workspace", ['members = ["libs/*"]', 'members = ["*"]\nexclude = ["app"]'])
def test_a_project_that_a_workspace_leaves_out_is_installed_by_itself(project, monkeypatch, workspace):
    (project.path / ".git").mkdir()
    project.write("pyproject.toml", f"[tool.uv.workspace]\n{workspace}")
    project.write("uv.lock", "")
    monkeypatch.chdir(project.write("app/pyproject.toml", PROJECT).parent)
    assert init() == 0
    assert installs(project) == ["pip install ."]


def test_a_member_whose_workspace_ci_would_not_have_is_refused(project, monkeypatch, capsys):
    project.write("pyproject.toml", '[tool.uv.workspace]\nmembers = ["app"]')
    monkeypatch.chdir(project.write("app/pyproject.toml", PROJECT).parent)
    Path(".git").mkdir()
    assert init() == 4
    assert "member of the uv workspace" in capsys.readouterr().err


@pytest.mark.parametrize("suite", ["rag", "rag/cases.jsonl"])
def test_the_cache_key_has_every_file_that_says_what_is_embedded(project, suite):
    reference_suite(project, "rag")
    for name in ("rag/model/config.json", "#docs [v2]/a.md"):
        project.write(name, "{}")
    rival = '[systems.new]\ncorpus = "../#docs [v2]"'
    project.write("rag/ragcheck.toml", f'corpus = "../docs"\nembedder = "./model:onnx"\n{rival}')
    assert init(suite) == 0
    patterns = "'rag/ragcheck.toml', 'rag/cases.jsonl', 'docs/**', './#docs [[]v2]/**', 'rag/model/**'"
    assert step_of(project, "Restore")["with"]["key"] == "ragcheck-${{ hashFiles(" + patterns + ") }}"


@pytest.mark.parametrize(
    ("files", "arguments"),
    [
        ({"rag/cases-support.jsonl": [case("q", "a")]}, []),
        ({"rag/ragcheck.toml": 'retriever = "app:search"'}, []),
        ({"rag/golden.yaml": "- {query: q, gold: a}"}, ["--ci=github"]),
        ({"golden.yaml": "- {query: q, gold: a}"}, ["golden.yaml"]),
        ({"golden.yaml": "- {query: q, gold: a}"}, ["goldn.yaml", "--ci=github"]),
    ],
)
def test_the_example_never_joins_a_suite_or_stands_in_for_one(project, capsys, files, arguments):
    for name, content in files.items():
        project.write(name, content)
    before = set(project.path.rglob("*"))
    assert rag_cases(["init", *arguments]) == 4
    assert "; name a" in capsys.readouterr().err
    assert set(project.path.rglob("*")) == before


def test_the_reference_retriever_is_cached_even_if_a_gate_fails(project):
    reference_suite(project, "rag")
    assert init() == 0
    assert step_of(project, "Save")["if"].startswith("${{ !cancelled() ")
    assert installs(project)[0].endswith("/cpu")


def test_a_workflow_that_was_edited_is_kept(project, capsys):
    assert init() == init() == 0
    project.write(FILE, "name: mine")
    assert init() == 4
    assert f"{FILE} exists; rename or delete it" in capsys.readouterr().err
    assert (project.path / FILE).read_text() == "name: mine"


@pytest.mark.parametrize(
    ("folder", "message"), [("../rag", "outside the repository"), ("${{ secrets.KEY }}", "cannot hold the path")]
)
def test_a_suite_that_ci_could_not_run_is_refused(project, capsys, monkeypatch, folder, message):
    monkeypatch.chdir(project.pytester.mkdir("app"))
    assert init(folder) == 4
    assert message in capsys.readouterr().err
    assert not Path(FILE).exists()


def test_the_command_that_init_prints_can_be_pasted(project, capsys):
    assert init(ODD) == 0
    (line,) = [line for line in capsys.readouterr().out.splitlines() if line.startswith("run it: ")]
    assert shlex.split(line)[2:] == ["pytest", f"--rag-cases={ODD}"]


def node_suite(project):
    settings = """
        corpus = "../docs"
        retriever = { command = ["node", "search.js", "${HOME}"], cwd = "../app/src", env.KEY = "${SEARCH_KEY}" }
        systems.tool.retriever.mcp.url = "${MCP_URL}"
    """
    reference_suite(project, "rag")
    project.write("rag/ragcheck.toml", settings)
    project.write("app/package-lock.json", "{}")


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        (
            {"url": "https://git.example/r", "vcs_info": {"vcs": "git", "commit_id": "c0"}},
            "git+https://git.example/r@c0",
        ),
        ({"url": "https://files.example/r.whl"}, "https://files.example/r.whl"),
        ({"url": "https://token@files.example/r.whl"}, "from-the-variable"),
        ({"url": "file:///clone"}, "from-the-variable"),
    ],
)
def test_a_team_with_no_python_project_installs_only_the_plugin(project, monkeypatch, capsys, origin, source):
    node_suite(project)
    installed = install(project.path / "site", "pytest_ragcheck", {}, "")
    project.write("site/pytest_ragcheck-1.0.dist-info/direct_url.json", json.dumps(origin))
    monkeypatch.syspath_prepend(installed)
    assert init() == 0
    pip, npm = (step for step in job_of(project)["steps"] if "run" in step and "name" not in step)
    environment = dict.fromkeys(pip.get("env", ()), "from-the-variable")
    words = subprocess.check_output(["/bin/sh", "-c", f"printf '%s|' {pip['run']}"], env=environment, text=True)
    assert words == f"pip|install|pytest-ragcheck[documents,mcp] @ {source}|"
    assert ("RAGCHECK_SOURCE" in capsys.readouterr().err) == bool(environment)
    assert npm == {"run": "npm ci", "working-directory": "app"}
    secrets = {name: value for name, value in step_of(project, "Run the suite")["env"].items() if name != "VISIBILITY"}
    assert secrets == {"SEARCH_KEY": "${{ secrets.SEARCH_KEY }}", "MCP_URL": "${{ secrets.MCP_URL }}"}


@pytest.mark.slow
@pytest.mark.usefixtures("programs")
def test_the_workflow_of_a_service_passes_actionlint(project):
    node_suite(project)
    assert init() == 0
    linted = subprocess.run(["actionlint", FILE], capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")
