"""Servers on the official SDK, on stdio and on streamable HTTP."""

import json
import subprocess
import sys
import time
import tomllib

import pytest

from pytest_ragcheck.core import errors
from pytest_ragcheck.retrievers import retries

from project import NO_HEALTH, case
from serving import AWKWARD, SERVED, free_port, is_listening, is_running, refusing, searched, serving, wait_until

pytestmark = pytest.mark.extras

COMMAND = [sys.executable, str(SERVED / "mcp_forms.py")]
ARGUMENTS = {"query": "{query}", "limit": "{k}"}
OBEY = {"tool": "obey", "arguments": {"query": "{query}"}}
SHIPPING = {"query": "both", "gold": [{"quote": "on the next working day"}]}
RETURNS = {"query": "one", "gold": [{"quote": "within thirty days"}]}
NOTHING = {"query": "nothing", "gold": [], "unanswerable": True}


@pytest.fixture(scope="module")
def remote():
    port = free_port()
    with subprocess.Popen([*COMMAND, str(port)], stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: is_listening(port))
            yield {"mcp": {"url": f"http://127.0.0.1:{port}/mcp"}}
        finally:
            server.kill()


@pytest.mark.parametrize(
    "tool",
    [
        *("structured_list", "structured_object", "wrapped_json", "json_list", "json_object"),
        *("json_blocks", "text_blocks", "resources"),
    ],
)
def test_each_form_of_result_is_read_with_two_hits_one_or_none(remote, tool):
    hits = {"text": "."} if tool == "text_blocks" else {}
    report = searched(remote | {"tool": tool, "arguments": ARGUMENTS}, SHIPPING, RETURNS, NOTHING, hits=hits)
    assert [(each.error, each.rank, len(each.hits)) for each in report.cases] == [
        (None, 2, 2),
        (None, 1, 1),
        (None, None, 0),
    ]


def test_an_unknown_reply_is_not_taken_for_a_hit(remote):
    table = remote | {"tool": "own_shape", "arguments": ARGUMENTS}
    several, none = searched(table, SHIPPING, NOTHING).cases
    assert ('list = "matches"' in several.error, none.error is None) == (True, False)
    assert searched(table, SHIPPING, hits={"list": "matches"}).cases[0].rank == 2


@pytest.mark.parametrize(("tool", "k"), [("one_text", 1), ("one_text", 5), ("text_blocks", 5)])
def test_plain_text_is_not_taken_for_one_hit_unasked(remote, tool, k):
    (result,) = searched(remote | {"tool": tool, "arguments": ARGUMENTS}, SHIPPING, k=k).cases
    assert (result.rank, "one hit or all of them" in result.error) == (None, True)


def test_the_map_may_name_the_sdks_wrapper(remote):
    table = remote | {"tool": "structured_list", "arguments": ARGUMENTS}
    assert searched(table, SHIPPING, hits={"list": "result"}).cases[0].rank == 2


@pytest.mark.parametrize(
    ("named", "error"),
    [
        ({}, errors.MissingError),
        ({"tool": "search"}, errors.UnknownNameError),
        ({"tool": "structured_list"}, errors.MissingError),
        ({"tool": "structured_list", "arguments": {"query": "{query}", "top_k": "{k}"}}, errors.UnknownNameError),
        ({"tool": "structured_list", "arguments": {"limit": "{query}"}}, errors.MissingError),
    ],
)
def test_what_the_server_offers_is_listed_with_the_lines_to_paste(remote, named, error):
    with pytest.raises(error) as raised:
        searched(remote | named, "q")
    offer = str(raised.value).split("\n\n")[1]
    assert offer.startswith("# structured_list(query, limit): Search the handbook.")
    assert tomllib.loads(offer) == {"tool": "structured_list", "arguments": ARGUMENTS}


def test_faults_on_stdio_fail_their_cases_and_the_server_is_started_again(monkeypatch):
    monkeypatch.setenv("OUR_KEY", "opensesame")
    table = {"mcp": {"command": COMMAND, "env": {"SEARCH_KEY": "${OUR_KEY}"}}, **OBEY}
    report = searched(table, AWKWARD, "fail", "b", "crash", "c", "hang", "d", "huge", "e", timeout=4)
    first, fail, b, crash, c, hang, d, huge, e = report.cases
    assert (report.passed, first.hits[0].text) == (False, AWKWARD)
    assert "no index for ${OUR_KEY}" in fail.error
    assert "exited with code 3" in crash.error
    assert "| out of memory" in crash.error
    assert "no answer in 4 s" in hang.error
    assert "more than 64 MiB" in huge.error
    pids = [each.hits[0].metadata["pid"] for each in (first, b, c, d, e)]
    assert (pids[0], len(set(pids))) == (pids[1], 4)
    assert not any(map(is_running, pids))


def test_a_server_that_cannot_start_is_refused_with_its_stderr():
    with pytest.raises(errors.UnavailableError, match=r"(?s)exited with code 1.*No module named 'gone'"):
        searched({"mcp": {"command": [sys.executable, "-c", "import gone"]}, **OBEY}, "q")


def test_a_server_that_is_not_there_is_refused():
    with refusing() as url, pytest.raises(errors.UnavailableError, match="cannot connect"):
        searched({"mcp": {"url": url}, **OBEY}, "q")


def test_a_wrong_path_is_named_as_the_likely_cause(remote):
    with pytest.raises(errors.UnavailableError, match="ends in /mcp"):
        searched({"mcp": {"url": remote["mcp"]["url"] + "x"}, **OBEY}, "q")


def test_an_editors_workspace_is_the_folder_above_its_own(project):
    project.write("server.py", (SERVED / "mcp_forms.py").read_bytes())
    for script in ("server.py", "${workspaceFolder}/server.py"):
        project.write(".vscode/mcp.json", json.dumps({"servers": {"docs": {"command": COMMAND[0], "args": [script]}}}))
        assert searched({"mcp": {"config": ".vscode/mcp.json"}, **OBEY}, "q").cases[0].rank == 1


def behind_a_proxy(remote, fault):
    """A server that passes requests on, but for those in which `fault` answers."""
    import httpx

    def answer(request):
        if request.body and fault(request, request.body.get("params", {}).get("arguments", {}).get("query")):
            return
        headers = {
            name: value for name, value in request.headers.items() if name.lower() not in ("host", "content-length")
        }
        reply = httpx.post(remote["mcp"]["url"], json=request.body, headers=headers)
        request.reply(reply.text, reply.status_code, Content_Type=reply.headers.get("content-type", "text/plain"))

    return serving(answer)


def test_faults_over_http_fail_their_cases(remote, monkeypatch):
    waited = []
    monkeypatch.setattr(retries, "sleep", waited.append)
    monkeypatch.setenv("OUR_KEY", "opensesame")

    def fault(request, query):
        if query == "limited" and not waited:
            request.reply("", 429, Retry_After=7)
        elif query == "forbidden":
            request.reply("", 403)
        elif query == "endless":
            request.stream(b" " * 2**20)
        elif query == "hangs":
            time.sleep(5)
        else:
            return False
        return True

    with behind_a_proxy(remote, fault) as proxy:
        table = {"mcp": {"url": proxy.url, "headers": {"X-Key": "${OUR_KEY}"}}, **OBEY}
        report = searched(table, "limited", "forbidden", "endless", "hangs", "after", retries=1, timeout=3)
    limited, forbidden, endless, hangs, after = report.cases
    assert (limited.rank, after.rank, waited) == (1, 1, [7])
    assert "403 Forbidden" in forbidden.error
    assert "more than 64 MiB" in endless.error
    assert "no answer in 3 s" in hangs.error
    assert {headers["X-Key"] for _, _, headers, *_ in proxy.seen} == {"opensesame"}


def test_a_redirect_takes_no_headers_to_another_server():
    with (
        serving(lambda request: {}) as other,
        serving(lambda request: request.reply("", 307, Location=other.url)) as server,
        pytest.raises(errors.UnavailableError, match="not followed"),
    ):
        searched({"mcp": {"url": server.url, "headers": {"X-Key": "k"}}, **OBEY}, "q")
    assert other.seen == []


def test_a_server_of_an_editors_file(project, remote):
    local = {
        "type": "stdio",
        "command": COMMAND[0],
        "args": COMMAND[1:],
        "env": {"SEARCH_KEY": "typed1nTheFile", "PYTHONPATH": "${env:UNSET:-.}"},
    }
    servers = {"docs": local, "far": {"type": "http", **remote["mcp"]}, "other": {"command": "${input:key}"}}
    project.write(".mcp.json", json.dumps({"mcpServers": servers}))
    project.write("cases.jsonl", [case("q"), case("fail")])
    for name in ("docs", "far", "doc", None):
        server = f', server = "{name}"' if name else ""
        settings = f'mcp = {{ config = ".mcp.json"{server} }}\ntool = "obey"\narguments = {{ query = "{{query}}" }}'
        project.write("ragcheck.toml", f"[retriever]\n{settings}")
        outcome = project.run(*NO_HEALTH, apart=True)
        if name in servers:
            assert (outcome.report["retriever"], outcome.report["cases"][0]["rank"]) == (f"obey of {name}", 1)
            assert "the tool failed" in outcome.text
            assert "typed1nTheFile" not in outcome.text
        else:
            outcome.assert_usage_error(".mcp.json", "docs")
