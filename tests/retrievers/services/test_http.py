import json
import os
import shutil
import ssl
import subprocess
import time
from urllib.parse import unquote

import pytest

from pytest_ragcheck.core import errors
from pytest_ragcheck.retrievers import retries

from project import NO_HEALTH, case
from serving import AWKWARD, refusing, searched, serving

KEY = "k3y/with+signs=AndMore"
MANY = [f"q{n}" for n in range(20)]


def found(request):
    return ["a"]


@pytest.fixture
def server():
    with serving(found) as server:
        yield server


@pytest.mark.parametrize("query", [AWKWARD, "..", "{scope}", "12", "null"])
def test_a_query_arrives_unchanged_wherever_it_is_put(server, query):
    table = {
        "url": f"{server.url}/in/{{query}}/path?own={{query}}&n={{k}}",
        "params": {"q": "{query}", "near": "title: {query}!"},
        "body": {"query": "{query}", "deep": [{"text": "query: {query}", "size": "{k}"}], "literal": "{{k}} { k }"},
    }
    server.answer = lambda request: [{"id": "a", "params": request.params}]
    (result,) = searched(table, query, k=3).cases
    method, path, headers, body, _ = server.seen[0]
    assert (method, headers["Content-Type"], unquote(path.split("/")[2])) == ("POST", "application/json", query)
    assert result.hits[0].metadata["params"] == {"own": [query], "n": ["3"], "q": [query], "near": [f"title: {query}!"]}
    assert body == {"query": query, "deep": [{"text": f"query: {query}", "size": 3}], "literal": "{k} { k }"}


def test_scope_fields_and_options_keep_their_types_and_are_left_out_where_a_search_has_none(server):
    table = {
        "url": f"{server.url}/?q={{query}}&in={{scope}}&fast={{fast}}",
        "headers": {"X-Tenant": "t-{tenant}"},
        "body": {"filter": {"terms": {"collection": "{scope}"}}, "tenant": "{tenant}", "fast": "{fast}", "none": []},
    }
    scoped = {"query": "one", "scope": ["x", "y"], "tenant": 7}
    searched(table, scoped, "two", pass_=["tenant"], options={"fast": False})
    (_, path, headers, body, _), (_, other_path, other_headers, other_body, _) = server.seen[:2]
    assert (path, headers["X-Tenant"]) == ("/?q=one&in=x&in=y&fast=false", "t-7")
    assert body == {"filter": {"terms": {"collection": ["x", "y"]}}, "tenant": 7, "fast": False, "none": []}
    assert (other_path, other_headers["X-Tenant"]) == ("/?q=two&fast=false", None)
    assert other_body == {"fast": False, "none": []}


@pytest.mark.parametrize(
    ("table", "settings", "error", "evidence"),
    [
        ("URL/search", {}, errors.MissingError, "{query}"),
        ("URL/?q={{query}}", {}, errors.MissingError, "{query}"),
        ("URL/?q={query}&n={limit}", {}, errors.UnknownNameError, "{limit}"),
        ("URL/?q={query}&in={scopes}", {}, errors.UnknownNameError, "did you mean {scope}"),
        ("URL/?q={query}", {"options": {"boost": 1}}, errors.UnknownNameError, "write {boost}"),
        ("URL/?q={query}#top", {}, errors.BadValueError, "%23"),
        ("${NO_SUCH_URL}/?q={query}", {}, errors.MissingError, "${NO_SUCH_URL}"),
        ("${EMPTY}/?q={query}", {}, errors.MissingError, "${EMPTY}"),
        ("${NO_SCHEME}/?q={query}", {}, errors.BadValueError, "${NO_SCHEME}"),
        ("${ input:key }/?q={query}", {}, errors.FormatError, "${NAME}"),
        ("localhost:1/search?q={query}", {}, errors.BadValueError, "http://"),
        ({"url": "search/?q={query}"}, {}, errors.BadValueError, "http://"),
        ({"url": "URL/", "body": '{"q": "{query}"}'}, {}, errors.BadValueError, "table"),
        ({"url": "URL/{query}", "method": "DELETE"}, {}, errors.BadValueError, "DELETE"),
        ({"url": "URL/{query}", "header": {}}, {}, errors.UnknownNameError, "'headers'"),
        ({"url": "URL/{query}", "command": ["x"]}, {}, errors.ConflictError, "url and command"),
        ({"headers": {}}, {}, errors.MissingError, "url, command, mcp"),
    ],
)
def test_settings_that_cannot_be_right_are_refused_before_any_request(
    server, monkeypatch, table, settings, error, evidence
):
    monkeypatch.setenv("EMPTY", "")
    monkeypatch.setenv("NO_SCHEME", "search.invalid")
    with pytest.raises(error) as raised:
        searched(json.loads(json.dumps(table).replace('"URL', f'"{server.url}')), "q", **settings)
    assert evidence in str(raised.value)
    assert not server.seen


def dies_midway(request):
    request.reply('["a", ', Content_Length=100)
    request.close_connection = True


FAULTS = {
    "500": (lambda request: request.reply("index is gone", 500), "500 Internal Server Error: index is gone"),
    "404 with hits": (lambda request: request.reply('["a"]', 404), "404 Not Found"),
    "rate limit": (lambda request: request.reply("slow down", 429), "429 Too Many Requests: slow down"),
    "a page": (lambda request: request.reply("<h1>Sign in</h1>"), "no JSON: <h1>Sign in</h1>"),
    "no body": (lambda request: request.reply("", 204), "no JSON: it is empty"),
    "null": (lambda request: request.reply("null"), "returned None"),
    "too deep": (lambda request: request.reply("[" * 100_000), "no JSON"),
    "an error in a 200": (lambda request: {"hits": ["a"], "timed_out": True}, "timed_out"),
    "hangs": (lambda request: time.sleep(2), "no answer in 0.3 s"),
    "drips": (lambda request: request.stream(b" ", 0.05), "no answer in 0.3 s"),
    "dies midway": (dies_midway, "the connection broke"),
    "redirects for ever": (lambda request: request.reply("", 307, Location=request.path), "not followed"),
}


@pytest.mark.parametrize(("answer", "evidence"), FAULTS.values(), ids=FAULTS)
def test_a_fault_fails_its_case_whatever_the_gates_say(server, answer, evidence):
    server.answer = lambda request: answer(request) if "bad" in request.path else ["a"]
    report = searched(f"{server.url}/?q={{query}}", "good", "bad", "fine", gates=["R@1 >= 0.5"], timeout=0.3)
    assert (report.passed, [each.rank for each in report.cases]) == (False, [1, None, 1])
    assert evidence in report.cases[1].fails
    assert report.cases[1].fails.endswith(f"\ncurl '{server.url}/?q=bad'")


def test_a_body_with_no_end_is_cut_off(server):
    server.answer = lambda request: request.stream(b" " * 2**20)
    report = searched(f"{server.url}/?q={{query}}", "q")
    assert (report.passed, "more than 64 MiB" in report.cases[0].error) == (False, True)


def test_a_service_that_hangs_has_a_limit_by_default(server, monkeypatch):
    monkeypatch.setattr("pytest_ragcheck.retrievers.services.base.DEFAULT_TIMEOUT", 0.2)
    server.answer = lambda request: request.stream(b" ", 0.05) if "drips" in request.path else time.sleep(2)
    report = searched(f"{server.url}/?q={{query}}", "hangs", "drips")
    assert [each.error.split("\n")[0] for each in report.cases] == ["no answer in 0.2 s (--rag-timeout)"] * 2


def test_a_service_that_refuses_stops_the_run_with_one_message_and_a_whole_command(project, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    project.write("cases.jsonl", [case(f"{query} {'long ' * 10}".strip()) for query in MANY])
    with refusing() as url:
        outcome = project.run(f"--rag-retriever={url}/search?q={{query}}&n={{k}}")
    assert (outcome.code, outcome.text.count("cannot connect")) == (1, 1)
    assert f"curl '{url}/search?q=q0{'%20long' * 10}&n=10'" in outcome.text


def test_a_service_that_goes_away_fails_the_remaining_cases_with_one_cause(project, server):
    server.answer = lambda request: ["a"] if len(server.seen) <= 15 else dies_midway(request)
    project.write("cases.jsonl", list(map(case, MANY)))
    outcome = project.run(f"--rag-retriever={server.url}/?q={{query}}", "--rag-gate=R@1 >= 0.5", *NO_HEALTH)
    assert (outcome.code, outcome.report["cohorts"]["all"]["errors"]) == (1, 5)
    assert outcome.text.partition("ragcheck: ")[2].count("the connection broke") == 1


@pytest.mark.parametrize(
    ("first", "waits"),
    [(lambda request: request.reply("", 429, Retry_After=7), [7]), (dies_midway, [1]), (FAULTS["500"][0], [])],
    ids=["rate limit", "broken connection", "500"],
)
def test_only_an_error_that_may_pass_is_retried(server, monkeypatch, first, waits):
    waited = []
    monkeypatch.setattr(retries, "sleep", waited.append)
    server.answer = lambda request: first(request) if len(server.seen) == 1 else ["a"]
    report = searched(f"{server.url}/?q={{query}}", "q", retries=2)
    assert (report.cases[0].rank, list(map(round, waited))) == (1 if waits else None, waits)


def test_connections_are_kept_and_cookies_are_not(server):
    server.answer = lambda request: time.sleep(0.01) or request.reply('["a"]', Set_Cookie="session=1")
    assert searched(f"{server.url}/?q={{query}}", *MANY, concurrency=4).mean("R@1") == 1
    assert 2 <= len({port for *_, port in server.seen}) <= 4
    assert not any(headers["Cookie"] for _, _, headers, *_ in server.seen)


def test_a_redirect_is_followed_only_within_the_service_and_with_its_method(server):
    table = {"url": f"{server.url}/search", "headers": {"X-Key": "k"}, "body": {"q": "{query}"}}
    with serving(found) as other:
        targets = {"near": (307, "/search/"), "far": (307, f"{other.url}/search/"), "as a GET": (302, "/search/")}

        def answer(request):
            if request.path == "/search/":
                return ["a"] if request.headers["X-Key"] else []
            status, location = targets[request.body["q"]]
            return request.reply("", status, Location=location)

        server.answer = answer
        near, far, as_a_get = searched(table, *targets).cases
    assert (near.rank, other.seen) == (1, [])
    assert f"to {other.url}/search/, which is not followed" in far.error
    assert "302 Found" in as_a_get.error


@pytest.mark.extras
def test_a_certificate_is_verified(tmp_path, monkeypatch):
    import trustme

    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with serving(found, context) as server:
        report = searched(f"{server.url}/?q={{query}}", "q", retries=5)
        assert ("certificate is not trusted" in report.cases[0].error, server.seen) == (True, [])
        authority.cert_pem.write_to_path(tmp_path / "ours.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ours.pem"))
        assert searched(f"{server.url}/?q={{query}}", "q").cases[0].rank == 1


def test_an_unknown_reply_is_shown_with_a_table_that_reads_it(project, server):
    server.answer = lambda request: {"data": {"matches": [{"uuid": "a", "fields": {"body": "Some words of a text."}}]}}
    project.write("cases.jsonl", list(map(case, MANY)))
    url = f"--rag-retriever={server.url}/?q={{query}}"
    text = project.run(url, *NO_HEALTH).text
    project.write("ragcheck.toml", text[text.index("[hits]") : text.index("if that is right")])
    assert project.run(url, *NO_HEALTH).code == 0


SECRET_SETTINGS = """
    [retriever]
    url = "${SEARCH_URL}/search?api_key=${SEARCH_KEY}&q={query}"
    headers = { Authorization = "Bearer ${SEARCH_KEY}", X-Api-Key = "typed1nTheFile" }
    body = { query = "{query}", index = "${INDEX}", password = "${SEARCH_KEY}" }
"""


@pytest.fixture
def with_secrets(project, server, monkeypatch):
    for name, value in {"SEARCH_URL": server.url, "SEARCH_KEY": KEY, "INDEX": "payroll"}.items():
        monkeypatch.setenv(name, value)
    project.write("ragcheck.toml", SECRET_SETTINGS)


@pytest.mark.usefixtures("with_secrets")
def test_no_output_has_a_value_from_the_environment(project, server):
    def repeats_the_request(request):
        if request.body["query"] == "fails":
            return request.reply(f"{request.headers}{request.path} {request.body}"[:290], 500)
        return [{"id": "b", "title": KEY, "text": f"{KEY} {'word ' * 500}{KEY}", "doc": f"{server.url}/b"}]

    server.answer = repeats_the_request
    project.write("cases.jsonl", [case("misses"), case("fails")])
    reports = [f"--rag-report=out.{kind}" for kind in ("md", "html", "jsonl")]
    outcome = project.run("-vv", "--log-level=INFO", "--showlocals", *reports, *NO_HEALTH)
    assert "500 Internal Server Error: Host: ${SEARCH_URL}" in outcome.text
    files = [path.read_text() for path in project.path.iterdir() if path.stem in ("out", "report", "junit")]
    assert len(files) == 5
    for text in (outcome.text, *files):
        for value in ("AndMore", "payroll", "typed1nTheFile", str(server.server_port)):
            assert value not in text


@pytest.mark.slow
@pytest.mark.usefixtures("with_secrets")
def test_the_curl_line_repeats_the_request(project, server, missing):
    if not shutil.which("curl"):
        missing("curl is not on PATH")
    project.write("ragcheck.toml", SECRET_SETTINGS.replace("api_key=${SEARCH_KEY}", "in=${INDEX}"))
    server.answer = lambda request: request.reply("", 500)
    project.write("cases.jsonl", [{"query": AWKWARD, "gold": "a"}])
    line = project.run(*NO_HEALTH).report["cases"][0]["error"].split("\n")[-1]
    assert '-H "Authorization: Bearer ${SEARCH_KEY}"' in line
    subprocess.run(["bash", "-c", line], check=True, capture_output=True, env=os.environ | {"no_proxy": "*"})
    ours, curls = ((method, path, headers["Authorization"], body) for method, path, headers, body, _ in server.seen)
    assert ours == curls


def test_hidden_passages_are_in_no_error(project, server):
    server.answer = lambda request: request.reply(f"cannot parse {request.params['q']}", 400)
    project.write("corpus.jsonl", [{"id": n, "text": f"Zebras number {n} graze quietly here."} for n in range(30)])
    flags = (f"--rag-retriever={server.url}/?q={{query}}", "--rag-corpus=corpus.jsonl", "--rag-no-passages")
    outcome = project.run(*flags, cases=None)
    assert (outcome.code, "400 Bad Request" in outcome.text, "ebras" in outcome.text) == (1, True, False)


def test_a_url_in_a_flag_gets_none_of_the_settings_headers(project, server):
    project.write("ragcheck.toml", '[retriever]\nurl = "${UNSET}/{query}"\nheaders = { X-Key = "k" }')
    project.write("cases.jsonl", [case("q")])
    assert project.run(f"--rag-retriever={server.url}/{{query}}", *NO_HEALTH).code == 0
    assert server.seen[0][2]["X-Key"] is None
