"""No output shows a credential and, under --rag-no-passages, none shows a passage."""

import json

import pytest

from pytest_ragcheck import Report, Verdict, evaluate
from pytest_ragcheck.core.errors import ConflictError
from pytest_ragcheck.core.redaction import redact, redact_options, redact_urls
from pytest_ragcheck.tools.main import main as rag_cases

from library import CORPUS, passage_words_in
from plain import evaluate_alone
from project import XDIST, case

REPORTS = [f"--rag-report=report.{kind}" for kind in ("md", "html", "trec")]


def everything(project, outcome):
    """All that a run printed and wrote."""
    names = ["junit.xml", *(path.name for path in project.path.glob("report.*"))]
    return "\n".join([outcome.text, *((project.path / name).read_text() for name in names)])


@pytest.mark.parametrize(
    "message",
    [
        "could not connect to postgresql://app:SECRET@db.test:5432/shop",
        "redis://:p@ss/SECRET@cache.test refused",
        "https://SECRET@git.test/repo",
        "postgresql://bob:2024/SECRET@db/shop",
        "postgresql://bob:12345#SECRET@db.test:5432/shop",
        "403 for url: https://api.test/search?q=kiln&token=SECRET",
        "Max retries exceeded with url: /v1/embed?key=1SECRETSECRETSECRET (Caused by",
        "https://files.test/a.pdf?X-Amz-Credential=SECRET%2F2024&X-Amz-Signature=SECRET",
        "https://files.test/a.pdf?sv=2022&sig=SECRET%3D",
        "https://app.test/#access_token=SECRET",
        "host=db.test user=app password=SECRET dbname=shop",
        "host=db.test password='two SECRET'",
        "Server=db.test;Uid=app;Pwd=SECRET;",
        "Endpoint=sb://bus.test/;SharedAccessKey=SECRET=",
        "headers: {'Authorization': 'Basic SECRET', 'Accept': '*/*'}",
        '{"apiKey": "SECRET", "limit": 5}',
        r'body: "{\"client_secret\": \"SECRET\"}"',
        "[(b'authorization', b'Bearer SECRET.SECRET')]",
        "X-Api-Key: 12SECRET",
        "Client(api_key='SECRET ...",
        "Client(basic_auth=('elastic', 'SECRET'), timeout=5)",
        "https://app:SECRET@wiki.test:8443/@team",
    ],
)
def test_a_credential_is_hidden(message):
    assert "SECRET" not in redact(message)
    assert redact(redact(message)) == redact(message)


@pytest.mark.parametrize(
    "message",
    [
        "max_tokens=500, tokenizer=bert, sort_key=price, model=paraphrase-multilingual-MiniLM-L12-v2",
        "404 for http://127.0.0.1:8000/users/ada@shop.test?q=reset+password&key=SHOP-12&code=404",
        'lost q1: "Reset password: how?"',
        'lost reset-password: "How do I reset it?"',
        "Unexpected token: <",
        "https://wiki.test:8443/@team/returns",
        "model_key=bge-base-v1, index_key=docs_2024",
        "gold: https://wiki.test/view?pageKey=how-we-handle-refunds-2024&id=9e107d9d372bb6826bd81d3542a419d6",
        '{"url": "http://search.test:8000", "mail": "ada@shop.test"}',
        "abfss://container@account.test/a.pdf",
        "Tokens@5 = 486, over 400",
        "http://[::1]:9200/a@b",
    ],
)
def test_other_text_is_unchanged(message):
    assert redact(message) == message


def test_a_passage_and_an_id_lose_only_the_credentials_of_urls():
    text = "Set password=hunter2, and see https://drive.test/open?id=1A2b3C4d5E6f7G8h9I0j1K2l"
    assert redact_urls(text) == text
    assert redact_urls("https://files.test/a.pdf?page=2&sig=abc") == "https://files.test/a.pdf?page=2&sig=***"


def test_options_keep_all_but_their_secrets():
    options = {"mode": "fts", "max_tokens": 5, "use_token": True, "headers": {"X-Api-Key": "abc", "Accept": "json"}}
    options |= {"revision": "9e107d9d372bb6826bd81d3542a419d6", "group_key": "metadata.source", "first_pass": "bm25"}
    secrets = dict.fromkeys(["db_pass", "api_keys", "secret_key_base", "bearer", "openai_key", "auth"], "Zq9dummyX7")
    assert set(redact_options(secrets).values()) == {"***"}
    assert redact_options({"api_keys": {"openai": "abc"}}) == {"api_keys": {"openai": "***"}}
    options |= {"basic_auth": ["elastic", "abc"], "hosts": ["https://u:p@a.test"], "dsn": "app/pw@db"}
    assert redact_options(options) == options | {
        "headers": {"X-Api-Key": "***", "Accept": "json"},
        "basic_auth": ["***", "***"],
        "hosts": ["https://u:***@a.test"],
        "dsn": "***",
    }


LEAKY = """
import logging, os, warnings
os.environ["SHOP_API_KEY"] = "ENVSECRET-1"

def search(query, k, api_key, url, mode="a"):
    logging.warning("GET https://api.test/search?token=LOGSECRET")
    warnings.warn("insecure request to https://app:WARNSECRET@api.test")
    if query == "broken":
        password = url.split(":")[2].split("@")[0]
        raise PermissionError(f"{api_key}, {password} and {os.environ['SHOP_API_KEY']} fail at /v1?token=URLSECRET")
    return [{"id": f"{mode}{api_key[-1]}", "doc": "https://files.test/a.pdf?X-Amz-Signature=DOCSECRET", "text": "x"},
            {"id": "z", "doc": f"https://files.test/z.pdf?k={api_key}", "collection": "https://u:SECRET@files.test"}]
"""


@pytest.mark.parametrize("how", [(), ("-v", "--showlocals", "--log-cli-level=INFO"), XDIST])
def test_no_output_of_a_run_has_a_credential(project, monkeypatch, how):
    monkeypatch.setenv("SHOP_API_KEY", "")
    settings = """
        [options]
        api_key = "OPTSECRET"
        url = "postgresql://app:DSNSECRET@db.test/shop"
        [ablations.other]
        set = { api_key = "ABLSECRET1" }
        [systems.rival]
        set = { api_key = "RIVALSECRET2" }
        [sweeps]
        api_key = ["SWEEPSECRET3", "SWEEPSECRET4"]
    """
    cases = [case("broken", origin="one"), case("missed", {"doc": "b.pdf"}, origin="two", forbidden=["a.pdf"])]
    project.suite(cases, code=LEAKY, settings=settings)
    project.write("test_mine.py", "def test(rag_ablate): rag_ablate(mode='b').mean('R@1')")
    outcome = project.run("test_mine.py", "-o", "junit_logging=all", *REPORTS, *how)
    assert outcome.failed >= {"test_case[broken]", "test_case[missed]", "test"}
    assert "SECRET" not in everything(project, outcome)
    assert outcome.report["options"] == {"api_key": "***", "url": "postgresql://app:***@db.test/shop"}
    assert {"api_key=*** (1)", "api_key=*** (2)"} <= outcome.report["variants"].keys()
    assert "PermissionError: ***, *** and *** fail at /v1?token=***" in outcome.messages["test_case[broken]"]


def test_nor_has_a_usage_error_or_a_fixtures_traceback(project):
    project.suite([case("q")], code="raise OSError('cannot reach mysql://app:SECRET@db.test')")
    project.run().assert_usage_error("mysql://app:***@db.test")
    project.write("ragcheck.toml", "")
    project.write("conftest.py", "import pytest\n@pytest.fixture\ndef rag_retriever(): import app")
    outcome = project.run()
    assert "mysql://app:***@db.test" in outcome.text
    assert "SECRET" not in everything(project, outcome)


def test_a_report_that_was_stored_with_a_credential_is_drawn_without(tmp_path):
    path = tmp_path / "report.json"
    evaluate_alone([case("q")], lambda query, k, api_key: ["a"], options={"api_key": "x"}).write(path)
    path.write_text(path.read_text().replace("***", "SECRET"))
    stored = Report.read(path)
    stored.write(tmp_path / "again.json")
    assert stored.options == {"api_key": "SECRET"}
    assert "SECRET" not in f"{stored} {stored._repr_html_()} {(tmp_path / 'again.json').read_text()}"


def test_a_trec_report_is_refused_if_its_ids_would_not_match_the_gold(tmp_path):
    id = "https://files.test/a.pdf?token=abc"
    with pytest.raises(ConflictError, match=r"a\.pdf\?token=\*\*\*"):
        evaluate_alone([case("q", id)], lambda query, k: [id]).write(tmp_path / "run.trec")


CHATTY = """
import json, logging, pathlib, warnings
PASSAGES = [json.loads(line) for line in pathlib.Path(__file__).with_name("corpus.jsonl").open()]

def search(query, k):
    first = PASSAGES[0]["text"]
    print(first), logging.warning(first), warnings.warn(first)
    if query == "raises" or len(query) > 300:
        raise ValueError(f"cannot rerank {first} for {query}")
    if query == "unreadable":
        return [(first, first, first)]
    if query == "says so":
        return {"error": first}
    return [each | {"text": each["text"][:200]} for each in PASSAGES[:k]]
"""


@pytest.mark.parametrize(
    "how", [("--rag-no-passages",), ("--rag-no-passages", "-v", "--rag-gates-only", "--log-cli-level=INFO")]
)
def test_no_output_has_a_passage_when_they_are_hidden(project, how):
    corpus = [{"id": each["id"], "title": each["text"][-40:], "text": each["text"]} for each in CORPUS[:40]]
    project.write("corpus.jsonl", corpus)
    quotes = {"cut": corpus[0]["text"][153:260], "stale": corpus[5]["text"][:40] + " other words"}
    cases = [case(name, {"quote": quote}, tags=["quoted"]) for name, quote in quotes.items()]
    cases += [case("missed", "p30"), *(case(name, "p0") for name in ("found", "raises", "unreadable", "says so"))]
    project.suite(cases, code=CHATTY, settings='corpus = "corpus.jsonl"\nwhy = true\nadvisory = ["quoted: R@1 >= 1"]')
    project.write("test_mine.py", "def test(rag_run): assert 'x' == rag_run['found'].hits[0].text")
    flags = ("test_mine.py", "-o", "junit_logging=all", *REPORTS)
    shown = project.run(*flags, *how[1:])
    assert len(passage_words_in(everything(project, shown))) > 100
    hidden = project.run(*flags, *how)
    assert not passage_words_in(everything(project, hidden))
    assert (hidden.items, hidden.report["cohorts"]) == (shown.items, shown.report["cohorts"])
    assert (hidden.report["texts"], hidden.report["coverage"]["by"]) == ([], "title")
    assert "none has one" not in everything(project, hidden)


def test_a_passage_that_is_returned_in_place_of_its_id_is_not_shown():
    report = evaluate_alone([case("q")], lambda query, k: [CORPUS[0]["text"]], passages_in_reports=False)
    assert (report.cases[0].ids, "has a text as its id" in report.cases[0].error) == ([], True)


def test_the_setting_hides_a_users_check_and_ends_with_its_run(tmp_path):
    def mine(context):
        text = context.results[0].hits[0].text
        return Verdict("failed", text, {"n": 1, "example": text})

    def reported(**settings):
        report = evaluate([case("q", "p0")], lambda query, k: CORPUS[:1], health={"extra": [mine]}, **settings)
        report.write(tmp_path / "report.json")
        return (tmp_path / "report.json").read_text()

    hidden = reported(passages_in_reports=False)
    assert not passage_words_in(hidden)
    assert json.loads(hidden)["checks"][-1]["n"] == 1
    assert passage_words_in(reported())


def test_check_hides_passages_if_the_settings_do(project, capsys):
    project.write("corpus.jsonl", CORPUS[:20])
    project.write("cases.jsonl", [case("q", {"quote": CORPUS[0]["text"][:60] + " other words"}), case("r", "gone")])
    for setting, is_shown in [("true", True), ("false", False)]:
        project.write("ragcheck.toml", f'corpus = "corpus.jsonl"\npassages_in_reports = {setting}')
        assert rag_cases(["check", "."]) == 1
        assert bool(passage_words_in(capsys.readouterr().out)) == is_shown
