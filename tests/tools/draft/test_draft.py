import json
import signal
import subprocess
import sys
import textwrap
import uuid

import pytest

from pytest_ragcheck.readers.case_files import read_cases
from pytest_ragcheck.tools.draft.drafter import DraftFolder
from pytest_ragcheck.tools.main import main as rag_cases

from project import NO_HEALTH

POTS = ["bowl", "mug", "vase", "tile", "jug", "plate", "urn", "cup"]
PRELUDE = """
import os, re, signal
calls = 0
def ask(prompt):
    global calls
    calls += 1
    pot = re.search(r"Every (\\w+)", prompt)[1]
    with open("calls.log", "a") as log:
        log.write(f'["{pot}"]\\n')
    return f"Where do I find a {pot}?"
"""


@pytest.fixture
def studio(project):
    for shelf, pot in enumerate(POTS):
        project.write(f"docs/{pot}.md", f"Every {pot} stands on shelf {shelf} of the studio until it is dry.\n")
    return project


def model(project, code="write = ask"):
    """Each has a module of its own, since a process imports a name once."""
    name = f"model_{uuid.uuid4().hex}"
    project.write(f"{name}.py", PRELUDE + textwrap.dedent(code))
    return f"--model={name}:write"


def draft(*flags):
    return rag_cases(["draft", "--corpus=docs", "--out=rag", *flags])


def drafted(project):
    return read_cases([project.path / "rag/cases-drafted.jsonl"])


def test_drafted_cases_run_and_survive_other_chunks(studio, capsys):
    assert draft(model(studio), "-n3") == 0
    assert capsys.readouterr().out.endswith("rag-cases label rag --cohort model_drafted --origin NAME\n")
    cases = drafted(studio)
    assert [case.origin for case in cases] == ["model_drafted"] * 3
    for case in cases:
        assert case.query == f"Where do I find a {case.gold[0].doc.removesuffix('.md')}?"
    for path in studio.path.glob("docs/*.md"):
        path.write_text(f"# New\nAnother first passage.\n# Old\n{path.read_text()}")
    studio.write("app.py", "def search(query, k):\n    return [query.split()[-1][:-1] + '.md#1']")
    outcome = studio.run("--rag-retriever=app:search", *NO_HEALTH, cases="rag")
    assert (outcome.code, outcome.mean("R@5", "model_drafted")) == (0, 1)


def test_a_second_run_adds_and_asks_about_no_passage_twice(studio, capsys):
    flag = model(studio)
    assert draft(flag, "-n3") == 0
    path = studio.path / "rag/cases-drafted.jsonl"
    reviewed = "# reviewed\n" + "".join(path.read_text().splitlines(keepends=True)[1:])
    path.write_text(reviewed)
    assert draft(flag, "-n6", "--seed=7") == 1
    assert "1 short of 6: no passage is left" in capsys.readouterr().out
    assert path.read_text().startswith(reviewed)
    assert len(drafted(studio)) == 7
    assert sorted(pot for (pot,) in studio.calls()) == sorted(POTS)


def test_unreached_documents_are_drafted_for_largest_first(studio, capsys):
    studio.write(
        "rag/cases.jsonl", [{"query": f"Who made each {pot}?", "gold": {"doc": f"{pot}.md"}} for pot in POTS[3:]]
    )
    for pot, sections in (("vase", 3), ("mug", 2), ("jug", 4)):
        text = "Every {} of size {} stands on a shelf of the studio until it is dry.\n"
        studio.write(f"docs/{pot}.md", "".join(f"# Size {n}\n{text.format(pot, n)}" for n in range(sections)))
    flag = model(studio)
    assert draft(flag, "--unreached", "-n2") == 0
    assert "aiming at 3 documents that no gold touches: vase.md, mug.md, bowl.md" in capsys.readouterr().out
    assert draft(flag, "--unreached", "-n1") == 0
    assert studio.calls() == [("vase",), ("mug",), ("bowl",)]
    assert draft(flag, "--unreached") == 1
    assert "gold is in every document" in capsys.readouterr().out
    studio.write("docs/stub.md", "To do.")
    assert draft(flag, "--unreached") == 1
    assert "hold nothing to ask about (stub.md)" in capsys.readouterr().out
    assert studio.calls() == []


def test_drops_are_counted_and_the_suite_is_kept(studio, capsys):
    own = studio.write("rag/cases.jsonl", [{"query": "Who runs the studio?", "gold": "mug.md#0"}])
    settings = studio.write("rag/ragcheck.toml", 'corpus = "../docs"\ncases = ["cases.jsonl"]\n')
    before = own.read_bytes(), settings.read_bytes()
    code = """
        def write(prompt):
            good = ask(prompt)
            passage = re.search("Every.*", prompt)[0]
            about = "What does this passage say?"
            return [passage, "who runs a studio", None, "I'm sorry.", about, f"1. {about}\\n2. {good}", good][calls - 1]
    """
    assert rag_cases(["draft", "--out=rag", model(studio, code), "-n2", "--max-calls=7"]) == 0
    out, err = capsys.readouterr()
    assert "added 2 cases to rag/cases-drafted.jsonl in 7 calls" in out
    reasons = "1 copied the passage, 1 repeated a query, 1 held no query, 1 refused, 1 made no sense without"
    assert f"dropped 5: {reasons}" in out
    assert 'add "cases-drafted.jsonl" to cases' in err
    assert (own.read_bytes(), settings.read_bytes()) == before
    log = [json.loads(line) for line in (studio.path / "rag/drafting.log").read_text().splitlines()]
    assert [each.get("dropped") for each in log] == ["copy", "repeat", "empty", "refused", "context_bound", None, None]


def test_the_calls_are_limited(studio, capsys):
    assert draft(model(studio, "def write(prompt):\n    ask(prompt)\n    return 'Who runs the studio?'"), "-n2") == 1
    assert "1 short of 2: the limit of 6 calls (--max-calls) was reached" in capsys.readouterr().out
    assert len(studio.calls()) == 6


@pytest.mark.parametrize(
    "code",
    [
        "async def write(prompt):\n    return ask(prompt)",
        "async def write(prompt):\n    for letter in ask(prompt):\n        yield letter",
        "def write(prompt):\n    yield from ask(prompt)",
        "class write:\n    def __call__(self, prompt):\n        return ask(prompt)",
        "import types\nwrite = lambda prompt: types.SimpleNamespace(content=ask(prompt))",
    ],
)
def test_kinds_of_model(studio, code):
    assert draft(model(studio, code), "-n1") == 0
    assert drafted(studio)[0].query == f"Where do I find a {studio.calls()[0][0]}?"


def test_a_prompt_of_ones_own_and_a_corpus_from_a_function(studio):
    studio.write("prompt.txt", 'Reply as {"query": ...}: {passage}')
    code = """
        def write(prompt):
            assert prompt.startswith('Reply as {"query": ...}: Every')
            return ask(prompt)
        def passages():
            yield {"id": "a", "text": open("docs/mug.md").read()}
    """
    flag = model(studio, code)
    corpus = flag.replace("--model", "--corpus").replace(":write", ":passages")
    assert draft(flag, corpus, "-n1", "--prompt=prompt.txt") == 0
    assert rag_cases(["check", "rag"]) == 0


def test_errors_of_the_model_lose_nothing_and_their_passages_are_asked_again(studio, capsys):
    code = """
        def write(prompt):
            query = ask(prompt)
            if calls in (2, 4, 5, 6):
                raise ConnectionError("over quota")
            return query
    """
    flag = model(studio, code)
    assert draft(flag, "-n8") == 1
    out = capsys.readouterr().out
    assert "4 calls met an error; the last: ConnectionError: over quota" in out
    assert "6 short of 8: the model failed 3 times in a row; another run with -n 6" in out
    assert draft(flag, "-n6") == 0
    assert len(drafted(studio)) == 8


def test_ctrl_c_waits_until_the_reply_is_saved(studio, capsys, monkeypatch):
    add_case = DraftFolder.add_case

    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        add_case(*arguments)

    monkeypatch.setattr(DraftFolder, "add_case", interrupted)
    # A shell starts a job in the background with Ctrl-C ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert draft(model(studio), "-n5") == 130
    finally:
        signal.signal(signal.SIGINT, before)
    assert "4 short of 5: interrupted" in capsys.readouterr().out
    assert len(drafted(studio)) == len(studio.calls()) == 1


@pytest.mark.slow
def test_a_kill_loses_only_the_call_under_way(studio):
    code = "def write(prompt):\n    if calls == 3:\n        os._exit(9)\n    return ask(prompt)"
    program = "from pytest_ragcheck.tools.main import main; main()"
    command = [sys.executable, "-c", program, "draft", "--corpus=docs", "--out=rag", model(studio, code)]
    assert subprocess.run(command, cwd=studio.path).returncode == 9
    with (studio.path / "rag/drafting.log").open("a") as log:
        log.write('{"call": "12')
    assert draft(model(studio), "-n5") == 0
    assert len(drafted(studio)) == len(studio.calls()) == 8


@pytest.mark.parametrize(
    ("code", "flag", "message"),
    [
        ("write = ask", "--model=gpt-4o", "must read module:name, and name your own function"),
        ("write = 3", "-n1", "is 3; name a function"),
        ("write = lambda prompt: {'said': 'Why?'}", "-n1", "returned {'said': 'Why?'}; return the text alone"),
        ("write = ask", "--prompt=docs/mug.md", "the prompt has no {passage}"),
        ("write = ask", "--out=docs/mug.md", "is a file; --out names the suite's folder"),
        ("write = ask", "--out=docs/mug.md/rag", "cannot write"),
        ("write = ask", "--corpus=stubs.jsonl", "nothing to ask about (passed over 1 stub)"),
    ],
)
def test_bad_input(studio, capsys, code, flag, message):
    studio.write("stubs.jsonl", [{"id": "a", "text": "Soon."}])
    assert draft(model(studio, code), flag) == 4
    assert message in capsys.readouterr().err
    assert studio.calls() == []


def test_the_old_words_of_a_reworded_case_are_a_repeat(studio, capsys):
    same = model(studio, "write = lambda prompt: 'Where does pottery dry?'")
    assert draft(same, "-n1") == 0
    (case,) = drafted(studio)
    studio.write("rag/cases-drafted.jsonl", [{"id": case.id, "query": "shelf for wet clay", "gold": {"doc": "mug.md"}}])
    assert draft(same, "-n1") == 1
    assert "3 repeated a query" in capsys.readouterr().out
